// A small repository after `quicksave init`, whose hooks are fired the way that Claude Code fires them.
import assert from 'node:assert/strict';
import { appendFileSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Machine } from './machine.mjs';
import { sourceLine } from './made-up-text.mjs';
import { Random } from './random.mjs';
import { timed } from './timing.mjs';

export const FILE_COUNT = 50;

const sourceFile = ({ project }, index) => join(project, 'src', `module-${index}.ts`);

export function addLine(machine, fileIndex, random) {
  appendFileSync(sourceFile(machine, fileIndex), `${sourceLine(random)} // ${random.hex(4)}\n`);
}

export class WiredProject {
  #random = new Random('wired');
  #hooks;

  constructor(root, name) {
    this.machine = new Machine(root, name);
    const { project } = this.machine;
    mkdirSync(join(project, 'src'));
    for (let index = 0; index < FILE_COUNT; index++)
      writeFileSync(
        sourceFile(this.machine, index),
        this.#random.many(50, 200, () => `${sourceLine(this.#random)}\n`).join(''),
      );
    this.machine.commitEverything();
    this.machine.quicksave('init');
    this.#hooks = JSON.parse(readFileSync(join(project, '.claude', 'settings.local.json'), 'utf8')).hooks;
  }

  edit(index = 0) {
    addLine(this.machine, index, this.#random);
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

  /** Not through the library: a connection left in this process would spare each hook the work of opening the store cold. */
  autosaves() {
    return this.machine.quicksave('list', '--all').filter(({ kind }) => kind === 'auto');
  }
}
