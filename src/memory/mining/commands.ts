// What the agent has had to find out about running things.
import { tailOf, wordsOf } from '../../model/text.js';
import type { ToolCall } from '../../model/turn.js';
import { readShell } from '../../shell/read-shell.js';
import { idFrom } from '../shelf.js';
import { type Evidence, evidenceIn, type PastTurn, type Proposal } from './proposal.js';

const MAX_COMMAND_LENGTH = 200;
/** How many commands later a working one still counts as the answer. */
const REACH = 4;
/** These look around, or fail for reasons of the moment. */
const PASSING =
  /^(ls|cat|grep|rg|find|which|test|head|tail|diff|echo|cd|sed|awk|wc|rm|mv|cp|mkdir|git|kill|pkill|sleep|command|curl|\[)( |$)/;
/** Then the command was right, whatever the tests found. */
const TESTS_RAN = /\b\d+ (tests? )?(failed|passed|failing|passing|deselected)\b|test result:/;
/** What follows the runner and picks some of the tests, or says how to show them. */
const NARROWING =
  / (--$|-- .*|-[kmt] ("[^"]*"|'[^']*'|\S+)|-[vqsx]+\b|(?!\.\/\.\.\.)[^\s=-]\S*(\/\S*|::\S+|[._](test|spec)\S*))/g;
const TELLING_LINE =
  /not found|no such|unknown|unrecogni[sz]ed|missing|cannot|can't|denied|refused|invalid|required|error/i;

interface Run {
  turn: PastTurn;
  call: ToolCall;
  command: string;
}

/** Without the `cd` to a path on one machine, and the trimming of its output. */
function bare({ fullTarget, target }: ToolCall): string {
  return (fullTarget ?? target)
    .trim()
    .replace(/^cd ["']?[/~][^&;]{0,500}&& */, '')
    .replace(/( 2>&1)?( \| (head|tail)( -n)?( -?\d+)?)?$/, '');
}

/** Shell calls in order, with null for each edit between them. */
function runsIn(turn: PastTurn): (Run | null)[] {
  return turn.toolCalls.flatMap((call) => {
    if (call.kind === 'edit' || call.kind === 'delegate') return [null];
    const command = call.kind === 'shell' && call.status !== 'open' && !call.denied && !call.stopped ? bare(call) : '';
    return command !== '' && command.length <= MAX_COMMAND_LENGTH && !command.includes('\n')
      ? [{ turn, call, command }]
      : [];
  });
}

/** The same job, asked for in another way. One that only runs less of it is no fix. */
function isRetryOf(failed: string, worked: string): boolean {
  const [before, after] = [new Set(failed.split(/\s+/)), new Set(worked.split(/\s+/))];
  const [ours, theirs] = [readShell(failed).check, readShell(worked).check];
  const added = [...after].filter((word) => !before.has(word));
  if (
    failed === worked ||
    added.some((word) => /^(--help|--version|-h|--list\S*|--dry-run|\|\|)$/.test(word)) ||
    (ours && !theirs)
  )
    return false;
  if (ours && theirs && ours.runner !== theirs.runner) return true;
  const changed = [...added, ...[...before].filter((word) => !after.has(word))];
  const isSameProgram = failed.split(' ')[0] === worked.split(' ')[0];
  if (isSameProgram && !changed.some((word) => /^-\w|^--\w|^run$/.test(word))) return false;
  return (after.size - added.length) / Math.max(before.size, 2) >= 0.5;
}

function reasonIn(output: string): string {
  const lines = output.split('\n').filter((line) => line.trim() !== '' && !line.startsWith('Exit code'));
  return wordsOf(lines.find((line) => TELLING_LINE.test(line)) ?? tailOf(lines.at(-1) ?? '', 160), 160);
}

export function fixedCommands(turns: readonly PastTurn[]): Proposal[] {
  const proposals = new Map<string, Proposal>();
  for (const runs of turns.map(runsIn)) {
    for (const [at, failed] of runs.entries()) {
      if (failed?.call.status !== 'failed' || PASSING.test(failed.command) || TESTS_RAN.test(failed.call.output ?? ''))
        continue;
      const later = runs.slice(at + 1, at + 1 + REACH);
      // After an edit, it may be the edit that helped.
      const worked = later
        .slice(0, later.includes(null) ? later.indexOf(null) : undefined)
        .find(
          (run) =>
            run?.call.status === 'done' &&
            !PASSING.test(run.command) &&
            (run.command === failed.command || isRetryOf(failed.command, run.command)),
        );
      if (!worked || worked.command === failed.command) continue;
      const [id, reason] = [idFrom('fix', failed.command, worked.command), reasonIn(failed.call.output ?? '')];
      const evidence: Evidence[] = [
        ...(proposals.get(id)?.evidence ?? []),
        evidenceIn(failed.turn, `\`${failed.command}\` failed${reason && `: ${reason}`}`),
        evidenceIn(worked.turn, `\`${worked.command}\` worked`),
      ];
      const body = `\`${failed.command}\` fails here${reason && ` (${reason})`}. Run \`${worked.command}\` instead.`;
      proposals.set(id, {
        id,
        kind: 'fix',
        title: `What to run in place of ${wordsOf(failed.command, 60)}`,
        type: 'procedure',
        body,
        evidence,
      });
    }
  }
  return [...proposals.values()];
}

/** The plainest command that has passed, of the runner that passes most often. */
export function testCommand(turns: readonly PastTurn[]): Proposal[] {
  const byRunner = new Map<string, Run[]>();
  for (const run of turns.flatMap(runsIn)) {
    const check = run?.call.status === 'done' ? readShell(run.command).check : null;
    if (!run || !check?.decidesExitCode || /not found|missing script/i.test(run.call.output ?? '')) continue;
    byRunner
      .set(check.runner, byRunner.get(check.runner) ?? [])
      .get(check.runner)
      ?.push(run);
  }
  const [runs = []] = [...byRunner.values()].reverse().sort((a, b) => b.length - a.length);
  const whole = ({ command: some }: Run): string => {
    const general = some.replace(NARROWING, '');
    return readShell(general).check ? general : some;
  };
  const [command] = runs.map(whole).sort((a, b) => a.length - b.length);
  if (command === undefined) return [];
  const evidence = runs
    .filter((run) => whole(run) === command)
    .map((run) => evidenceIn(run.turn, `\`${run.command}\` passed`));
  const body = `Run the tests with \`${command}\`.`;
  return [
    {
      id: idFrom('test-command', command),
      kind: 'test-command',
      title: 'Test command',
      type: 'procedure',
      body,
      evidence,
    },
  ];
}
