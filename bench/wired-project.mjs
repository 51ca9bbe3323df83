// A small repository after `quicksave init`, whose hooks are fired the way that its agent fires them.
import assert from 'node:assert/strict';
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Machine } from './machine.mjs';
import { sourceLine } from './made-up-text.mjs';
import { Random } from './random.mjs';
import { timed } from './timing.mjs';

export const FILE_COUNT = 50;

/** The agents whose hooks are shell commands: where `init` writes those, and the variables that the agent gives them. */
const SHELL_HOOKS = {
  'claude-code': {
    settings: '.claude/settings.local.json',
    variables: (project) => ({ CLAUDE_PROJECT_DIR: project, CLAUDE_PID: String(process.pid) }),
  },
  codex: { settings: '.codex/hooks.json', variables: () => ({}) },
  gemini: { settings: '.gemini/settings.json', variables: (project) => ({ GEMINI_PROJECT_DIR: project }) },
};

const sourceFile = ({ project }, index) => join(project, 'src', `module-${index}.ts`);

export function addLine(machine, fileIndex, random) {
  appendFileSync(sourceFile(machine, fileIndex), `${sourceLine(random)} // ${random.hex(4)}\n`);
}

/** Git rereads each file written in the same second as its index. A checkout in use is past that. */
export async function settle(projects) {
  await sleep(1100);
  for (const { machine } of projects) machine.git('status');
}

export class WiredProject {
  #random = new Random('wired');

  constructor(root, name, agent = 'claude-code') {
    this.agent = agent;
    this.machine = new Machine(root, name);
    const { project } = this.machine;
    mkdirSync(join(project, 'src'));
    for (let index = 0; index < FILE_COUNT; index++)
      writeFileSync(
        sourceFile(this.machine, index),
        this.#random.many(50, 200, () => `${sourceLine(this.#random)}\n`).join(''),
      );
    this.machine.commitEverything();
    this.machine.quicksave('init', '--agent', agent);
  }

  edit(index = 0) {
    addLine(this.machine, index, this.#random);
  }

  /** Gives the time that the hook took, and what it printed. This process stands in for the agent. */
  fire({ id, path }, event, fields) {
    const { machine } = this;
    const { settings, variables } = SHELL_HOOKS[this.agent];
    const groups = JSON.parse(readFileSync(join(machine.project, settings), 'utf8')).hooks[event];
    const [{ command }] = groups.flatMap(({ hooks }) => hooks);
    const common = { session_id: id, transcript_path: path, cwd: machine.project, hook_event_name: event };
    const options = {
      input: JSON.stringify({ ...common, ...fields }),
      env: variables(machine.project),
    };
    const { ms, result } = timed(() => machine.runWith(options, 'sh', '-c', command));
    assert.equal(result.stderr, '', `the ${event} hook ran`);
    return { ms, said: result.stdout };
  }

  /** The same, for a hook that must have nothing to say. Gives its time. */
  fireQuietly(session, event, fields) {
    const { ms, said } = this.fire(session, event, fields);
    assert.equal(said, '', `the ${event} hook had nothing to say`);
    return ms;
  }

  /** Started directly, so the shell and the launcher count against a hook. */
  timeNode() {
    return timed(() => this.machine.run(process.execPath, '-e', '0')).ms;
  }

  /** A hook exits 0 whatever happens, so a failed one could pass for a fast one. */
  assertNoHookFailed() {
    assert.equal(this.machine.quicksave('status').lastFailure, null);
  }

  /** Not through the library: a connection left in this process would spare each hook the work of opening the store cold. */
  autosaves() {
    return this.machine.quicksave('list', '--all').filter(({ kind }) => kind === 'auto');
  }
}
