import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Price } from '../../../model/spend.js';
import type { Project } from '../../../project/project.js';
import type { RunEvaluateOptions, RunStartOptions } from '../../../project/runs/api.js';
import type { RunStatus } from '../../../runs/status.js';
import { addCommand, EXIT_CODES, invocationOf, ownFlags, perform, repeatable } from '../../command.js';
import { isConfirmed } from '../../confirm.js';
import { parseDuration, parseNumber } from '../../parse.js';
import { canAsk, styled, Terminal } from '../../terminal.js';
import { detach, starter } from './detach.js';
import { printStatus } from './print-status.js';

const EXIT_PARTIAL = 5;

type Watching = Pick<RunStartOptions, 'signal' | 'onEvent'>;
type Durations = { timeBox?: number; watchdog?: number; retryWait?: number };
type StartFlags = RunStartOptions & Durations & { detach?: boolean; readOnly?: boolean };

function parsePrice(text: string): Price {
  const [input, output, more] = text.split(',');
  if (input === undefined || output === undefined || more !== undefined)
    throw new InvalidArgumentError('Give two numbers, such as 1.25,10.');
  return { input: parseNumber(input), output: parseNumber(output) };
}

function parseScores(text: string, earlier: Record<string, number> = {}): Record<string, number> {
  const pairs = text.split(',').map((pair) => {
    const [, axis, score] = /^(.+)=(.+)$/.exec(pair) ?? [];
    if (axis === undefined || score === undefined)
      throw new InvalidArgumentError('Give AXIS=N, such as functionality=0.9.');
    return [axis, parseNumber(score)];
  });
  return { ...earlier, ...Object.fromEntries(pairs) };
}

/** Shows the run's events as they come, and has a signal end it in good order. */
function watch(
  command: Command,
  call: (project: Project, watching: Watching) => Promise<RunStatus>,
): Promise<RunStatus> {
  const stream = invocationOf(command).json ? process.stderr : process.stdout;
  // A closed terminal must not keep the agent from being stopped.
  stream.removeAllListeners('error').on('error', () => undefined);
  const [out, stop] = [new Terminal(stream), new AbortController()];
  for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => stop.abort());
  // Node undoes what `nohup` does about this signal, so a run that prints to no terminal ignores it here.
  process.on('SIGHUP', () => stream.isTTY && stop.abort());
  let hasShownLimits = false;
  const onEvent: Watching['onEvent'] = ({ kind, text }) => {
    if (kind === 'limits' && !hasShownLimits) out.line(styled('bold', 'Limits'));
    hasShownLimits ||= kind === 'limits';
    if (kind === 'limits') out.line('  ', text);
    else
      out.line(
        styled('dim', new Date().toTimeString().slice(0, 8)),
        ' ',
        styled(kind === 'failure' ? 'red' : 'bold', kind.padEnd(8)),
        ' ',
        text,
      );
  };
  return perform(command, (project) => call(project, { signal: stop.signal, onEvent }), printStatus);
}

const inMs = <Flags extends Durations>({ timeBox, watchdog, retryWait, ...others }: Flags) => ({
  ...others,
  timeBoxMs: timeBox,
  watchdogMs: watchdog,
  retryWaitMs: retryWait,
});

function withLimits(command: Command): Command {
  return command
    .option(
      '--time-box <time>',
      'how long a sitting may last, awake (default 8h overnight, or else 45m)',
      parseDuration,
    )
    .option('--model <name>', "the agent's model (default: your own)")
    .option('--budget-usd <n>', 'the most that the whole run may spend', (text: string) =>
      parseNumber(text.replace('$', '')),
    )
    .option('--budget-tokens <n>', 'the same in tokens, cached ones included', parseNumber)
    .option(
      '--price <in,out>',
      "dollars a million tokens, where the agent reports no cost (default: the model's list price)",
      parsePrice,
    )
    .option('--watchdog <time>', 'stop an agent that is silent for this long (default 10m)', parseDuration)
    .option('--take-over', 'with an authority: carry on without the save that another machine left the run at')
    .option('--retry-wait <time>', 'the first wait after a usage limit or an outage (default 15s)', parseDuration);
}

export function addSupervisorCommands(run: Command): void {
  withLimits(addCommand(run, 'start <dir>', "drive an agent through the run's items, or carry on where it stopped"))
    .option('--agent <name>', "the agent (default: the run's last, or the one in use here)")
    .option('--write <path>', "let it write one more folder besides the run's own (repeatable)", repeatable)
    .option('--allow-writes', 'let it write in all of the project, and run commands')
    .addOption(
      new Option('--read-only', 'take back an earlier --write or --allow-writes').conflicts(['write', 'allowWrites']),
    )
    .option('--allow-network', 'let its commands reach the network, as for installs or a database')
    .option('--detach', 'go on in the background')
    .option('--on-end <command>', 'a shell command to run when the sitting has ended')
    .option('--fallback <names>', 'the agents that take over, in order', (text: string) =>
      text.split(',').filter(Boolean),
    )
    .option('--evaluator <name>', 'the agent that scores the work, or "person"')
    .option('--max-reworks <n>', 'how often a failing verdict goes back to the agent (default 2)', parseNumber)
    .option('--if-interrupted', 'do nothing unless the last sitting was cut off, as by a reboot or a usage limit')
    .addHelpText(
      'after',
      `\nA run remembers these until you give others.\nExit codes: 0 completed, 1 failed, ${EXIT_PARTIAL} partial.`,
    )
    .action(async (dir: string, { detach: isToDetach, readOnly, ...flags }: StartFlags, command: Command) => {
      const parent = starter();
      const confirm = parent ? parent.confirm : canAsk() && !invocationOf(command).json ? isConfirmed : undefined;
      if (isToDetach && !parent) return detach(command, dir, confirm);
      let hasSat = false;
      const { status } = await watch(command, (project, { signal, onEvent }) =>
        project.runs.start(dir, {
          ...ownFlags(inMs(flags)),
          ...(readOnly && { allowWrites: false }),
          ...{ signal, confirm },
          onEvent(event) {
            hasSat = true;
            onEvent?.(event);
            if (['step', 'verify', 'review'].includes(event.kind)) parent?.letGo();
          },
        }),
      );
      if (hasSat && status !== 'completed') process.exitCode = status === 'failed' ? EXIT_CODES.failed : EXIT_PARTIAL;
    });

  type EvaluateFlags = RunEvaluateOptions & Durations & { score?: Record<string, number>; finding?: string[] };
  withLimits(addCommand(run, 'evaluate <dir>', "run the contract's verify commands, then have the rubric scored"))
    .option('--agent <name>', 'the agent whose new, read-only session scores it')
    .option('--score <axis=n>', 'your own score from 0 to 1, in place of an agent (repeatable)', parseScores)
    .option('--finding <text>', 'with --score: something to put right (repeatable)', repeatable)
    .action(async (dir: string, flags: EvaluateFlags, command: Command) => {
      const options = { ...inMs(flags), scores: flags.score, findings: flags.finding };
      const { verdict } = await watch(command, (project, watching) =>
        project.runs.evaluate(dir, { ...options, ...watching }),
      );
      if (!verdict?.passed) process.exitCode = EXIT_CODES.failed;
    });

  addCommand(run, 'status [dir]', "show a run's progress, spend and failures").action(
    async (dir: string | undefined, _options: unknown, command: Command) => {
      await perform(command, (project) => project.runs.status(dir), printStatus);
    },
  );

  addCommand(run, 'stop [dir]', "stop a run's agent, save, and end the sitting").action(
    async (dir: string | undefined, _options: unknown, command: Command) => {
      await perform(command, (project) => project.runs.stop(dir), printStatus);
    },
  );

  // For the process that outlives a killed supervisor, and not for people.
  run.command('stop-marked <marker>', { hidden: true }).action(async (marker: string) => {
    await (await import('../../../runs/agent/processes.js')).stopMarked(marker);
  });
}
