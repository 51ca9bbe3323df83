// The process that does one job of `jobs.ts`, and prints its outcome.
import { chmodSync, copyFileSync, lstatSync, readFileSync, rmSync, writeSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { nativePath } from '../../model/byte-names.js';
import { messageOf, QuicksaveError } from '../../model/errors.js';
import { readBlocks } from '../../store/blocks.js';
import { stampOf } from '../../store/cache-file.js';
import { Database, type Driver } from '../../store/database.js';
import { createScratchFolder } from '../../store/scratch.js';
import { logsOf, removeSidecars, stampOfLogs } from './files.js';
import type { Job, Outcome } from './jobs.js';

const PAGE_SIZE_AT = 16;
const FIRST_WAIT_MS = 300;
const SECOND_WAIT_MS = 2000;
const LOCK_WAIT_MS = 5000;
/** Longer than a tick of the clock that gives files their times. */
const QUIET_MS = 20;
/** A journal that ends in this names another file, which SQLite would delete on reading it. */
const SUPER_JOURNAL_MARK = Buffer.from('d9d505f920a163d7', 'hex');

function say(outcome: string): void {
  writeSync(1, `${outcome.replaceAll('\n', ' ')}\n`);
}

/** Asks every millisecond, since SQLite's own waits grow long enough to miss each gap that a busy writer leaves. */
async function begin(database: Database, script: string, waitMs: number): Promise<Outcome> {
  for (const end = performance.now() + waitMs; performance.now() < end; await sleep(1)) {
    try {
      database.exec(script);
      return 'done';
    } catch (error) {
      database.rollBack();
      if (!(error instanceof QuicksaveError && error.code === 'busy')) return 'unusable';
    }
  }
  return 'busy';
}

async function withDatabase(
  file: string,
  options: { isReadOnly?: boolean; Driver?: Driver },
  use: (database: Database) => Promise<Outcome>,
): Promise<Outcome> {
  let database: Database;
  try {
    lstatSync(file);
    database = new Database(file, 0, options);
  } catch {
    return 'unusable';
  }
  try {
    return await use(database);
  } finally {
    database.close();
  }
}

/** Under a read lock, which no writer can tear. */
function copyLive(file: string, to: string, waitMs: number, isReadOnly = true): Promise<Outcome> {
  return withDatabase(file, { isReadOnly }, async (database) => {
    // This starts the read without parsing the schema, which may need the application's own extensions.
    const outcome = await begin(database, 'BEGIN; PRAGMA schema_version', waitMs);
    if (outcome !== 'done') return outcome;
    if (logsOf(file).some(({ suffix }) => suffix === '-wal')) await database.copyOver(to);
    else copyFileSync(file, to);
    return 'done';
  });
}

/** For a database that is locked for good, or needs recovery, which is then done on the copy. */
async function copyAtRest(file: string, to: string): Promise<Outcome> {
  const stamp = (): string => stampOf(lstatSync(nativePath(file))) + stampOfLogs(file);
  const [before, twin] = [stamp(), `${to}.twin`];
  await sleep(QUIET_MS);
  removeSidecars(twin);
  for (const suffix of ['', ...logsOf(file).map((log) => log.suffix)]) {
    copyFileSync(nativePath(file + suffix), twin + suffix);
    chmodSync(twin + suffix, 0o600);
    if (
      suffix === '-journal' &&
      readFileSync(twin + suffix)
        .subarray(-8)
        .equals(SUPER_JOURNAL_MARK)
    )
      return 'unusable';
  }
  return stamp() === before ? copyLive(twin, to, FIRST_WAIT_MS, false) : 'busy';
}

async function copy(file: string, to: string): Promise<Outcome> {
  if ((await copyLive(file, to, FIRST_WAIT_MS)) === 'done') return 'done';
  rmSync(to, { force: true });
  const outcome = await copyAtRest(file, to).catch((error: NodeJS.ErrnoException) => {
    if (error.code === 'EACCES') return 'unusable' as const;
    if (error.code === 'ENOENT') return 'busy' as const;
    throw error;
  });
  if (outcome !== 'busy') return outcome;
  return (await copyLive(file, to, SECOND_WAIT_MS)) === 'done' ? 'done' : 'busy';
}

/** Call it before taking any lock, since closing a file drops them. */
function pageSizeOf(file: string): number {
  const [header] = readBlocks(nativePath(file), PAGE_SIZE_AT + 2);
  const size = header?.readUInt16BE(PAGE_SIZE_AT) ?? 0;
  return size === 1 ? 65_536 : size;
}

/**
 * SQLite copies into a database only through a connection of the copy's own, which has to take the lock itself. Passing
 * the lock to it would let a server commit in between, and that commit would be in no save. But POSIX locks belong to
 * the process, so a lock that a second instance of SQLite holds here keeps out every program, and not the first instance.
 */
function secondInstance(): Driver | undefined {
  const addon = Object.keys(createRequire(import.meta.url).cache).find((path) => path.endsWith('.node'));
  if (addon === undefined || process.platform === 'win32') return undefined;
  const scratch = createScratchFolder();
  try {
    const loaded: { exports: { DatabaseSync?: Driver } } = { exports: {} };
    copyFileSync(addon, join(scratch, 'sqlite.node'));
    process.dlopen(loaded, join(scratch, 'sqlite.node'));
    return loaded.exports.DatabaseSync;
  } catch {
    // Programs may not be run from the temporary folder.
    return undefined;
  } finally {
    rmSync(scratch, { recursive: true, force: true });
  }
}

/** Holds the write lock until its input ends. If a path comes first, the database gets that file's content. */
function lock(file: string): Promise<Outcome> {
  const [pageSize, Driver] = [pageSizeOf(file), secondInstance()];
  return withDatabase(file, { Driver }, async (holder) => {
    const locked = await begin(holder, 'BEGIN IMMEDIATE', LOCK_WAIT_MS);
    if (locked !== 'done') return locked;
    say(locked);
    const from = await text(process.stdin);
    if (from === '') return locked;
    const needsResizing = pageSizeOf(from) !== pageSize;
    const outcome = await withDatabase(from, {}, async (source) => {
      if ((await begin(source, 'PRAGMA schema_version', LOCK_WAIT_MS)) !== 'done') return 'unusable';
      // A database with a write-ahead log cannot change its page size.
      if (needsResizing) source.exec(`PRAGMA journal_mode = DELETE; PRAGMA page_size = ${pageSize}; VACUUM`);
      const copying = source.copyOver(file);
      // The copy asks for the lock without a pause, so it is next in line.
      if (!Driver) await sleep(QUIET_MS).then(() => holder.rollBack());
      await copying;
      return 'done';
    }).catch(messageOf);
    say(outcome);
    // The second instance no longer has the locks that it believes it has, so it must not tidy up.
    if (Driver) process.kill(process.pid, 'SIGKILL');
    return locked;
  });
}

const job = JSON.parse(process.argv[2] ?? '') as Job;
void (job.do === 'copy' ? copy(job.file, job.to) : lock(job.file)).catch(messageOf).then(say);
