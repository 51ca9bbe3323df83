// A small repository after `quicksave init`, whose hooks are fired the way that Claude Code fires them.
import assert from 'node:assert/strict';
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Machine } from './machine.mjs';
import { sourceLine } from './made-up-text.mjs';
import { Random } from './random.mjs';
import { timed } from './timing.mjs';

export const FILE_COUNT = 50;

export class WiredProject {
  #random = new Random('wired');
  #hooks;

  constructor(root, name) {
    this.machine = new Machine(root, name);
    const { project } = this.machine;
    mkdirSync(join(project, 'src'));
    for (let index = 0; index < FILE_COUNT; index++)
      writeFileSync(this.#file(index), this.#random.many(50, 200, () => `${sourceLine(this.#random)}\n`).join(''));
    this.machine.commitEverything();
    this.machine.quicksave('init');
    this.#hooks = JSON.parse(readFileSync(join(project, '.claude', 'settings.local.json'), 'utf8')).hooks;
  }

  #file(index) {
    return join(this.machine.project, 'src', `module-${index}.ts`);
  }

  /** Adds a line to one file. */
  edit(index = 0) {
    appendFileSync(this.#file(index), `${sourceLine(this.#random)} // ${this.#random.hex(4)}\n`);
  }

  /** Gives the time that the hook took, and what it printed. This process stands in for the agent. */
  fire({ id, path }, event, fields) {
    const { machine } = this;
    const [{ command }] = this.#hooks[event].flatMap(({ hooks }) => hooks);
    const common = { session_id: id, transcript_path: path, cwd: machine.project, hook_event_name: event };
    const options = {
      input: JSON.stringify({ ...common, ...fields }),
      env: { CLAUDE_PROJECT_DIR: machine.project, CLAUDE_PID: String(process.pid) },
    };
    const { ms, result } = timed(() => machine.runWith(options, 'sh', '-c', command));
    assert.equal(result.stderr, '', `the ${event} hook ran`);
    return { ms, said: result.stdout };
  }

  /** A hook exits 0 whatever happens, so a failed one could pass for a fast one. */
  assertNoHookFailed() {
    assert.equal(this.machine.quicksave('status').lastFailure, null);
  }

  autosaves() {
    return this.machine.withLibrary(async (project) => (await project.list()).filter(({ kind }) => kind === 'auto'));
  }
}
