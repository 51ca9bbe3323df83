// A project's databases are opened only by a helper process. File locks belong to a process, so here they would not
// keep out an application that uses the library, and a copy that waits for a lock could not be stopped.
import { type ChildProcessWithoutNullStreams, spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline';

export type Job = { do: 'copy'; file: string; to: string } | { do: 'lock'; file: string };

/** `unusable`: SQLite cannot make sense of the file, or may not open it. */
export type Outcome = 'done' | 'busy' | 'unusable';

const JOB_TIMEOUT_MS = 60_000;

interface LockHolder {
  child: ChildProcessWithoutNullStreams;
  lines: AsyncIterator<string, undefined>;
  ended: Promise<unknown>;
}

/** By file, the helper that keeps other writers out of it. */
const lockHolders = new Map<string, LockHolder>();

function argumentsFor(job: Job): string[] {
  const top = dirname(createRequire(import.meta.url).resolve('quicksave/package.json'));
  return [join(top, 'dist', 'sqlite-helper.cjs'), JSON.stringify(job)];
}

/** An application's own options, such as a loader or a debugger, are not for the helper. */
const options = () => ({ env: { ...process.env, NODE_OPTIONS: '' }, windowsHide: true });

function outcomeOf(said: string | undefined, file: string): Outcome {
  if (said === 'done' || said === 'busy' || said === 'unusable') return said;
  throw new Error(`SQLite failed on ${file}: ${said || 'its helper was stopped'}`);
}

/** Writes what the database holds at one moment, its logs included, as a single file. */
export function copyDatabase(file: string, to: string): Outcome {
  const { stdout, stderr, signal } = spawnSync(process.execPath, argumentsFor({ do: 'copy', file, to }), {
    ...options(),
    encoding: 'utf8',
    timeout: JOB_TIMEOUT_MS,
    killSignal: 'SIGKILL',
  });
  return signal === 'SIGKILL' ? 'busy' : outcomeOf(stdout.trim() || stderr, file);
}

/** Keeps other writers waiting until `restoreDatabase` or `unlockDatabase`, or until this process ends. */
export async function lockDatabase(file: string): Promise<Outcome> {
  if (isLocked(file)) return 'done';
  const child = spawn(process.execPath, argumentsFor({ do: 'lock', file }), options());
  child.stdin.on('error', () => undefined);
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  lockHolders.set(file, { child, lines, ended: once(child, 'exit') });
  const { value: said } = await lines.next();
  if (said !== 'done') await unlockDatabase(file);
  return outcomeOf(said, file);
}

export function isLocked(file: string): boolean {
  return lockHolders.has(file);
}

/** Gives what the helper says to `input`. */
async function release(file: string, input: string): Promise<string | undefined> {
  const holder = lockHolders.get(file);
  if (!holder) return undefined;
  lockHolders.delete(file);
  const timer = setTimeout(() => holder.child.kill('SIGKILL'), JOB_TIMEOUT_MS);
  holder.child.stdin.end(input);
  const [{ value: said }] = await Promise.all([holder.lines.next(), holder.ended]).finally(() => clearTimeout(timer));
  return said;
}

export async function unlockDatabase(file: string): Promise<void> {
  await release(file, '');
}

/** Replaces the database's content in one transaction, which programs that have it open see as any other. */
export async function restoreDatabase(file: string, from: string): Promise<Outcome> {
  const locked = await lockDatabase(file);
  return locked === 'done' ? outcomeOf(await release(file, from), file) : locked;
}
