// What do the hooks cost the agent, against starting Node, and does that grow with the store?
import assert from 'node:assert/strict';
import { addManySaves, HISTORY_DAYS, MANY_SAVES, PAST_SESSIONS } from './many-saves.mjs';
import { formatBytes, formatMs, printFigure, printHeading, printRatio } from './report.mjs';
import { ALL_ROUNDS, median, ROUNDS, raceSteps, timed } from './timing.mjs';
import { Transcript } from './transcript.mjs';
import { FILE_COUNT, settle, WiredProject } from './wired-project.mjs';

export const MAX_CALL_RATIO = 1.5;
export const MAX_TURN_END_RATIO = 4;
const MAX_GROWTH_RATIO = 1.15;
export const EARLIER_TURNS = 10;
const COMMAND_RUNS = 3;
const CALL_HOOKS = ['PreToolUse', 'PostToolUse', 'PostToolBatch'];

/** An open session. Its methods give the times of the hooks that they fire. */
class Session {
  #calls = 0;

  constructor(wired) {
    this.wired = wired;
    this.transcript = new Transcript(wired.machine, 'open');
    wired.fire(this.transcript, 'SessionStart', { source: 'startup' });
    for (let turn = 0; turn < EARLIER_TURNS; turn++) this.turn();
  }

  #quietHook(event, fields) {
    return this.wired.fireQuietly(this.transcript, event, fields);
  }

  /** The hooks only hear of the command. Nothing runs it. */
  call(command) {
    const call = { tool_name: 'Bash', tool_input: { command }, tool_use_id: `toolu_${++this.#calls}` };
    const stdout = 'A line of output.\n'.repeat(100);
    return [
      this.#quietHook('PreToolUse', call),
      this.#quietHook('PostToolUse', { ...call, tool_response: { stdout, stderr: '' } }),
      this.#quietHook('PostToolBatch', { tool_calls: [{ ...call, tool_response: stdout }] }),
    ];
  }

  /** A new one each time. Before a repeat, the hook waits for the call to reach the transcript, which this does not write. */
  order() {
    return this.call(`curl -X POST -d n=${this.#calls} https://api.invalid/orders`);
  }

  callAfterEdit(command) {
    this.wired.edit();
    return this.call(command);
  }

  turn() {
    const promptMs = this.#quietHook('UserPromptSubmit', { prompt: 'Carry on.' });
    this.wired.edit();
    return [promptMs, this.#quietHook('Stop', { last_assistant_message: this.transcript.addTurn() })];
  }

  startAfterCompaction() {
    const { ms, said } = this.wired.fire(this.transcript, 'SessionStart', { source: 'compact' });
    assert.ok(JSON.parse(said).hookSpecificOutput.additionalContext, 'the hook gave a brief');
    return [ms];
  }
}

const onCall = (command) => CALL_HOOKS.map((hook) => `${hook}, \`${command}\``);
const ordinaryCall = (command) => ({
  steps: onCall(command),
  maxRatios: CALL_HOOKS.map(() => MAX_CALL_RATIO),
  play: (session) => session.call(command),
});

/** One with `maxRatios` is also raced on the large store. One that `saves` must leave a save with that trigger each round. */
const SCENARIOS = [
  ordinaryCall('npm test'),
  ordinaryCall('git status'),
  {
    steps: ['UserPromptSubmit, nothing changed', 'Stop, one changed file and one new turn'],
    maxRatios: [undefined, MAX_TURN_END_RATIO],
    play: (session) => session.turn(),
    saves: 'turn-end',
  },
  { steps: onCall('git checkout -b x'), play: (session) => session.call('git checkout -b x') },
  { steps: onCall('curl -X POST'), play: (session) => session.order() },
  { steps: onCall('rm -rf'), play: (session) => session.callAfterEdit('rm -rf src'), saves: 'before-destructive' },
  { steps: ['SessionStart, after a compaction'], play: (session) => session.startAfterCompaction() },
];

async function measureScenario({ steps, maxRatios, play, saves }, small, large) {
  const sessions = maxRatios ? [small, large] : [small];
  const countSaves = ({ wired }) => wired.autosaves().filter(({ trigger }) => trigger === saves).length;
  const savesBefore = new Map();
  for (const session of saves ? sessions : []) savesBefore.set(session, countSaves(session));

  const startNode = () => [small.wired.timeNode()];
  const [smallTimes, [nodeMs], largeTimes] = await raceSteps(
    () => undefined,
    sessions.map((session) => () => play(session)).toSpliced(1, 0, startNode),
  );
  for (const [session, before] of savesBefore)
    assert.equal(countSaves(session) - before, ALL_ROUNDS, 'every round made a save');

  for (const [index, step] of steps.entries()) {
    const maxRatio = maxRatios?.[index];
    printRatio(step, smallTimes[index], nodeMs, maxRatio);
    if (!largeTimes) continue;
    printRatio(`  at ${MANY_SAVES} saves`, largeTimes[index], nodeMs, maxRatio);
    printRatio('  large store against small', largeTimes[index], smallTimes[index], maxRatio && MAX_GROWTH_RATIO);
  }
}

function measureCommands(wired) {
  const { machine } = wired;
  const saves = wired.autosaves();
  assert.ok(saves.length >= MANY_SAVES, 'no hook has thinned the saves');
  printHeading(`Commands at ${saves.length} saves, in a store of ${formatBytes(machine.diskBytes(machine.store))}`);
  const oldSave = saves[saves.length >> 1].id;
  for (const args of [['list'], ['status'], ['load', '--dry-run', oldSave]]) {
    const times = Array.from({ length: COMMAND_RUNS }, () => timed(() => machine.quicksaveText(...args)).ms);
    printFigure(`${args.slice(0, 2).join(' ')}, median of ${COMMAND_RUNS}`, formatMs(median(times)));
  }
  const { ms, result } = timed(() => machine.quicksave('gc'));
  printFigure(`gc, thinning ${HISTORY_DAYS} days of saves to ${result.kept}`, formatMs(ms));
}

export async function benchHooks(root) {
  console.log(`\nPreparing a store of ${MANY_SAVES} saves from ${PAST_SESSIONS} sessions.`);
  const projects = ['small', 'large'].map((name) => new WiredProject(root, name));
  addManySaves(projects[1].machine);
  assert.deepEqual(projects[1].machine.quicksave('verify'), { ok: true, problems: [], saves: MANY_SAVES });
  await settle(projects);
  const [small, large] = projects.map((wired) => new Session(wired));
  small.wired.machine.flushDisk();

  printHeading(`Hooks against \`node -e 0\` in a repository of ${FILE_COUNT} files, median of ${ROUNDS}`);
  for (const scenario of SCENARIOS) await measureScenario(scenario, small, large);
  assert.equal(small.wired.machine.quicksave('effects').length, ALL_ROUNDS, 'every POST is in the ledger');
  for (const wired of projects) wired.assertNoHookFailed();
  measureCommands(large.wired);
}
