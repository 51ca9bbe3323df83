// Do the hooks of Codex, pi, Gemini CLI and opencode keep to the bounds of Claude Code's?
// Each file in `agents/` stands in for one: it writes its session, and gives the wait for what `init` wired.
import assert from 'node:assert/strict';
import { statSync } from 'node:fs';
import { Codex } from './agents/codex.mjs';
import { Gemini } from './agents/gemini.mjs';
import { Opencode } from './agents/opencode.mjs';
import { Pi } from './agents/pi.mjs';
import { EARLIER_TURNS, MAX_CALL_RATIO, MAX_TURN_END_RATIO } from './hooks-part.mjs';
import { Random } from './random.mjs';
import { formatBytes, formatMs, printFigure, printHeading, printRatio, printTarget } from './report.mjs';
import { ROUNDS, raceSteps } from './timing.mjs';
import { madeUpTurn } from './transcript.mjs';
import { FILE_COUNT, settle, WiredProject } from './wired-project.mjs';

const AGENTS = { codex: Codex, pi: Pi, gemini: Gemini, opencode: Opencode };
const LONG_SESSION_TURNS = 1000;
const MAX_LONG_SESSION_MS = 1000;
const STEPS = [
  ['a prompt, nothing changed'],
  ['before an ordinary call', MAX_CALL_RATIO],
  ['after an ordinary call', MAX_CALL_RATIO],
  ['turn end, one changed file and one new turn', MAX_TURN_END_RATIO],
];

class Conversation {
  #random = new Random('agents');
  #replies = 0;
  #pastTurns = 0;

  constructor(wired) {
    this.wired = wired;
    this.agent = new AGENTS[wired.agent](wired);
  }

  #nextTurn = () => madeUpTurn(this.#random, this.wired.machine.project);

  addPast(turns) {
    this.#pastTurns = turns;
    return this.agent.addPast(Array.from({ length: turns }, this.#nextTurn));
  }

  /** Gives a time for each of `STEPS`. Of the calls, it is the first that counts. */
  async turn() {
    const { prompt, calls, reply } = this.#nextTurn();
    const promptMs = await this.agent.prompt(prompt);
    const callTimes = [];
    for (const call of calls) callTimes.push(await this.agent.call(call));
    this.wired.edit();
    this.#replies++;
    return [promptMs, ...callTimes[0], await this.agent.end(reply)];
  }

  assertEveryTurnSaved() {
    this.wired.assertNoHookFailed();
    const saves = this.wired.autosaves().filter(({ trigger }) => trigger === 'turn-end');
    assert.deepEqual(
      saves
        .reverse()
        .map(({ session, workspace, marks }) => [session.agent, session.turns, workspace.changedFiles, marks]),
      Array.from({ length: this.#replies }, (_, index) => [this.wired.agent, this.#pastTurns + index + 1, 1, []]),
      'every turn made a save that holds it',
    );
  }

  /** Gives the times of the first turn, and then the medians. */
  async race() {
    const { wired, agent } = this;
    await agent.start?.();
    const first = await this.turn();
    for (let turn = 1; turn < EARLIER_TURNS; turn++) await this.turn();
    wired.machine.flushDisk();
    const [times, [nodeMs]] = await raceSteps(() => undefined, [() => this.turn(), () => [wired.timeNode()]]);
    agent.close?.();
    this.assertEveryTurnSaved();
    return { first, times, nodeMs };
  }
}

async function measureAgent(wired) {
  printHeading(`${wired.agent} against \`node -e 0\` in a repository of ${FILE_COUNT} files, median of ${ROUNDS}`);
  const { times, nodeMs } = await new Conversation(wired).race();
  for (const [index, [step, maxRatio]] of STEPS.entries()) printRatio(step, times[index], nodeMs, maxRatio);
}

async function measureLongSession(wired) {
  const conversation = new Conversation(wired);
  const messages = conversation.addPast(LONG_SESSION_TURNS);
  const { size } = statSync(conversation.agent.session.path);
  printHeading(`opencode after ${messages} messages, in a database of ${formatBytes(size)}, median of ${ROUNDS}`);
  const { first, times, nodeMs } = await conversation.race();
  for (const [index, [step]] of STEPS.entries()) printRatio(step, times[index], nodeMs);
  const waitMs = times[0] + times.at(-1);
  printTarget({
    name: 'the prompt and the turn end together',
    measured: formatMs(waitMs),
    target: `under ${formatMs(MAX_LONG_SESSION_MS)}`,
    met: waitMs < MAX_LONG_SESSION_MS,
  });
  printFigure('the first prompt, when none of the session has been saved', formatMs(first[0]));
}

export async function benchAgents(root) {
  const projects = Object.keys(AGENTS).map((agent) => new WiredProject(root, agent, agent));
  const long = new WiredProject(root, 'long', 'opencode');
  await settle([...projects, long]);
  // The modules of pi and opencode run in this process, and pass its variables on to their hooks.
  for (const wired of projects) await wired.machine.withVariables(() => measureAgent(wired));
  await long.machine.withVariables(() => measureLongSession(long));
}
