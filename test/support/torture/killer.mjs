// Sends SIGKILL to a command and its children: half of the time at a numbered step, and half after a random delay.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { fileURLToPath } from 'node:url';
import { expect } from 'vitest';
import { CLI, processesOf } from '../machine.mjs';

const KILL_AT = fileURLToPath(new URL('../kill-at.cjs', import.meta.url));

export class Killer {
  /** By the kind of command and of kill, about how many steps or milliseconds it takes. */
  #lengths = new Map();
  kills = 0;

  constructor(cli = CLI) {
    this.cli = cli;
  }

  /** Whether it was killed. If not, it has succeeded. */
  async run(project, args, random) {
    const variable = random.pick(['KILL_AT_STEP', 'KILL_AFTER_MS']);
    const kind = `${args[0]} ${variable}`;
    const length = this.#lengths.get(kind) ?? (variable === 'KILL_AT_STEP' ? 40 : 200);
    const at = random.integer(1, length);
    const child = spawn(process.execPath, ['--require', KILL_AT, this.cli, ...args], {
      cwd: project.path,
      env: { ...project.machine.env, KILL_AT_STEP: variable === 'KILL_AT_STEP' ? at : 0, KILL_TELLS_START: 'true' },
      detached: true,
      stdio: ['ignore', 'ignore', 'pipe', 'pipe'],
    });
    let [complaint, timer] = ['', undefined];
    child.stderr.on('data', (bytes) => {
      complaint += bytes;
    });
    // The delay counts from its first step, or most kills would fall in Node's start-up.
    child.stdio[3].once('data', () => {
      if (variable === 'KILL_AFTER_MS' && child.exitCode === null)
        timer = setTimeout(() => process.kill(-child.pid, 'SIGKILL'), at);
    });
    const [code, signal] = await once(child, 'exit');
    clearTimeout(timer);
    const isKilled = signal === 'SIGKILL';
    if (!isKilled) expect(code, `${args.join(' ')}: ${complaint}`).toBe(0);
    // The range grows until commands begin to outlive it, so that their last moments are hit too.
    this.#lengths.set(kind, Math.max(Math.ceil(length * (isKilled ? 1.06 : 0.8)), 4));
    // A git command that holds one of git's locks is in a group of its own, and is left to finish.
    await expect.poll(() => processesOf(project), { timeout: 60_000, interval: 10 }).toEqual([]);
    this.kills += Number(isKilled);
    return isKilled;
  }
}
