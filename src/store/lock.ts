import { truncateSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { QuicksaveError } from '../model/errors.js';
import { stopIfAborted } from './call.js';
import { Database } from './database.js';

const RETRY_MS = 20;

export type Unlock = () => void;

/** Takes the lock, or gives null if it is held. It is SQLite's file lock, so it goes when its owner dies. */
export function tryLock(path: string): Unlock | null {
  const database = new Database(path, 0);
  try {
    database.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE');
    return () => database.close();
  } catch (error) {
    database.close();
    if (!(error instanceof QuicksaveError) || (error.code !== 'busy' && error.code !== 'damaged')) throw error;
    // The file holds nothing, so whatever has got into it can go.
    if (error.code === 'damaged') truncateSync(path);
    return null;
  }
}

export async function lock(path: string, patienceMs: number): Promise<Unlock> {
  for (const giveUpAt = performance.now() + patienceMs; performance.now() < giveUpAt; ) {
    const unlock = tryLock(path);
    if (unlock) return unlock;
    await sleep(RETRY_MS);
    stopIfAborted();
  }
  throw new QuicksaveError(
    'busy',
    'Another Quicksave command is still working in this folder.',
    'Try again when it has finished.',
  );
}
