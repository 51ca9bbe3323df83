// Any number of locks for one file handle. A key's file names its holder, who is alive while the lock of that name is held.
import { randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { systemCode } from '../model/errors.js';
import { stopIfAborted } from './call.js';
import { tryLock, type Unlock } from './lock.js';

const HOLDER = /^holder-[0-9a-f]{24}$/;
const LONGEST_WAIT_MS = 200;

/** This process, in each folder where it holds or awaits a key. */
const holders = new Map<string, { path: string; unlock: Unlock; keys: Set<string> }>();

function holderIn(folder: string) {
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const path = join(folder, `holder-${randomBytes(12).toString('hex')}`);
  const unlock = tryLock(path);
  if (!unlock) throw new Error(`The new lock ${path} is held.`);
  const holder = { path, unlock, keys: new Set<string>() };
  holders.set(folder, holder);
  return holder;
}

function isHeld(path: string): boolean {
  let name: string;
  try {
    name = readFileSync(path, 'latin1');
  } catch (error) {
    if (systemCode(error) === 'ENOENT') return false;
    throw error;
  }
  if (!HOLDER.test(name)) return false;
  const holder = join(dirname(path), name);
  const unlock = tryLock(holder);
  if (!unlock) return true;
  unlock();
  rmSync(holder, { force: true });
  return false;
}

function take(path: string, holder: string): boolean {
  const unlock = tryLock(join(dirname(path), 'gate'));
  try {
    if (!unlock || isHeld(path)) return false;
    writeFileSync(path, basename(holder), { mode: 0o600 });
    return true;
  } finally {
    unlock?.();
  }
}

async function until(isDone: () => boolean): Promise<void> {
  for (let waitMs = 5; !isDone(); waitMs = Math.min(waitMs * 1.5, LONGEST_WAIT_MS)) {
    await sleep(waitMs * (0.5 + Math.random()));
    stopIfAborted();
  }
}

/** Waits for as long as it takes. The lock goes when its holder dies. */
export async function lockKey(path: string): Promise<Unlock> {
  const folder = dirname(path);
  // Of the callers here that want one key, only one at a time asks the disk.
  while (holders.get(folder)?.keys.has(path)) await until(() => !holders.get(folder)?.keys.has(path));
  const holder = holders.get(folder) ?? holderIn(folder);
  holder.keys.add(path);
  const leave = (): void => {
    holder.keys.delete(path);
    if (holder.keys.size > 0) return;
    holders.delete(folder);
    holder.unlock();
    rmSync(holder.path, { force: true });
  };
  await until(() => take(path, holder.path)).catch((error: unknown) => {
    leave();
    throw error;
  });
  return () => {
    rmSync(path, { force: true });
    leave();
  };
}
