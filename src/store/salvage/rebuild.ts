// Puts a new database in a damaged one's place. The damaged one is copied first, and that copy is kept.
import {
  closeSync,
  copyFileSync,
  createReadStream,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  renameSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { QuicksaveError } from '../../model/errors.js';
import type { Schema } from '../../model/storage.js';
import { stampAt } from '../cache-file.js';
import { Database } from '../database.js';
import { STORE_FILE } from '../folder.js';
import { syncFolder } from '../new-file.js';
import { openStore } from '../open-store.js';
import { Pages } from './pages.js';

const LOGS = ['-wal', '-journal'];

/** Null if SQLite cannot so much as lock the file. The last connection to close moves the log into it. */
function connect(path: string): Database | null {
  const database = new Database(path, 0);
  try {
    database.exec('PRAGMA schema_version');
    return database;
  } catch (error) {
    database.close();
    if (error instanceof QuicksaveError && error.kind === 'damaged') return null;
    throw error;
  }
}

async function keepCopy(live: string, folder: string): Promise<string> {
  const copy = join(folder, STORE_FILE);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  // It is never closed, since closing any descriptor of a file lets go of all of this process's locks on it.
  await writeFile(copy, createReadStream(live, { autoClose: false }), { mode: 0o600 });
  for (const log of LOGS) if (existsSync(live + log)) copyFileSync(live + log, copy + log);
  connect(copy)?.close();
  return copy;
}

/** For a file that no process can have in use. */
async function replace(live: string, into: Database): Promise<void> {
  const whole = `${into.path}.whole`;
  writeFileSync(whole, '', { mode: 0o600 });
  await into.copyOver(whole);
  for (const end of [...LOGS, '-shm']) rmSync(live + end, { force: true });
  renameSync(whole, live);
  syncFolder(dirname(live));
}

/** `fill` copies from the damaged pages into the new database. Gives the path of the copy. */
export async function rebuildStore(
  folder: string,
  schemas: readonly Schema[],
  fill: (pages: Pages, into: Database) => void,
): Promise<string> {
  const live = join(folder, STORE_FILE);
  const kept = join(folder, 'damaged', new Date().toISOString().replaceAll(':', '-'));
  const fresh = join(folder, 'cache', 'rebuilt');
  rmSync(fresh, { recursive: true, force: true });
  const into = openStore(fresh, schemas, 0);
  let isReplacing = false;
  let held: Database | null = null;
  try {
    // While it is open, only a write changes the files.
    held = connect(live);
    const stamp = (): string => ['', ...LOGS].map((end) => stampAt(live + end)).join();
    const before = stamp();
    const copy = await keepCopy(live, kept);
    const fd = openSync(copy, 'r+');
    try {
      fsyncSync(fd);
      for (const place of [kept, dirname(kept), folder]) syncFolder(place);
      into.transaction(() => fill(Pages.ofStore(fd), into));
    } finally {
      closeSync(fd);
    }
    if (stamp() !== before) {
      const hint = 'Nothing was changed. Stop the agents that work here, and try again.';
      throw new QuicksaveError('busy', 'Another process wrote to the store during the repair.', hint);
    }
    isReplacing = true;
    // In place where it can be, since a process that has the file open would go on writing to a renamed one.
    await (held ? into.copyOver(live) : replace(live, into));
    return copy;
  } finally {
    held?.close();
    into.close();
    for (const leftover of isReplacing ? [fresh] : [fresh, kept]) rmSync(leftover, { recursive: true, force: true });
  }
}
