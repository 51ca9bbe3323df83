import { type ChildProcess, type ChildProcessByStdio, spawn } from 'node:child_process';
import { once } from 'node:events';
import { constants } from 'node:os';
import type { Readable } from 'node:stream';
import { messageOf, QuicksaveError } from '../model/errors.js';

/** A promise returned holds up the next bytes until it settles. */
export type OnOutput = (stream: 'stdout' | 'stderr', bytes: Buffer) => unknown;

const FORWARDED_SIGNALS = ['SIGTERM', 'SIGINT', 'SIGHUP'] as const;

export function notStarted(message: string): QuicksaveError {
  return new QuicksaveError('not-found', message, 'Nothing ran, so the key is still free.');
}

/** Node reports some failures to start by throwing, and others by an event. */
async function start(
  [program = '', ...args]: readonly string[],
  folder: string,
  variables?: NodeJS.ProcessEnv,
): Promise<ChildProcessByStdio<null, Readable, Readable>> {
  try {
    const child = spawn(program, args, {
      cwd: folder,
      env: { ...process.env, ...variables },
      stdio: ['inherit', 'pipe', 'pipe'],
    });
    await once(child, 'spawn');
    return child;
  } catch (error) {
    throw notStarted(`${program} could not be started: ${messageOf(error)}.`);
  }
}

const running = new Set<ChildProcess>();

function forward(signal: NodeJS.Signals): void {
  for (const child of running) child.kill(signal);
}

/** Gives the exit code as a shell would. */
export async function runCommand(
  argv: readonly string[],
  folder: string,
  onOutput: OnOutput,
  variables?: NodeJS.ProcessEnv,
): Promise<number> {
  const child = await start(argv, folder, variables);
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].on('data', (bytes: Buffer) => {
      child[stream].pause();
      void Promise.resolve(onOutput(stream, bytes)).finally(() => child[stream].resume());
    });
  }
  if (running.add(child).size === 1) for (const signal of FORWARDED_SIGNALS) process.on(signal, forward);
  const ended = once(child, 'close') as Promise<[number | null, NodeJS.Signals | null]>;
  const [code, signal] = await ended.finally(() => {
    running.delete(child);
    if (running.size === 0) for (const name of FORWARDED_SIGNALS) process.off(name, forward);
  });
  return code ?? 128 + constants.signals[signal ?? 'SIGKILL'];
}
