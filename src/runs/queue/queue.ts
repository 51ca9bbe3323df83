import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { QuicksaveError } from '../../model/errors.js';
import { MAX_KEY_LENGTH, MAX_PROMPT_LENGTH, type QueueItem } from '../../model/queue.js';
import { headOf, shortId } from '../../model/text.js';
import type { Database } from '../../store/database.js';
import { isRunning, processStamp } from '../../store/processes.js';
import { folderOfRun } from '../records/identity.js';
import { idAmong, idOfKey, isMadeByRun, isSamePrompt, rowsAkinTo } from './identity.js';
import { hasEnded, isListed, type Row, rowsOf, STRANDED, unheld, upsert } from './tables.js';

export interface NewItem {
  prompt: string;
  key?: string;
  priority?: number;
  maxAttempts?: number;
  /** A run's key. */
  run?: string;
}

const DEFAULT_MAX_ATTEMPTS = 5;
const MAX_RESULT_LENGTH = 2000;
const LIST_HINT = 'Run `quicksave queue list` to see the items.';
/** Work that has begun is finished before other work of its priority. */
const IN_ORDER = 'ORDER BY priority DESC, state, rowid';

export function toItem({ round: _r, revision: _v, worktree: _w, claim, run, ...rest }: Row): QueueItem {
  const holder = claim && { machine: claim.machine, pid: claim.pid, leaseUntil: claim.leaseUntil };
  return { ...rest, run: run && folderOfRun(run), holder };
}

function requireSound({ prompt, key, priority = 0, maxAttempts = 1 }: NewItem): void {
  const problem =
    (typeof prompt !== 'string' && 'The prompt must be a string.') ||
    (key !== undefined && typeof key !== 'string' && 'A key must be a string.') ||
    (prompt.trim() === '' && 'The prompt is empty.') ||
    (prompt.length > MAX_PROMPT_LENGTH && `A prompt may have ${MAX_PROMPT_LENGTH} characters at most.`) ||
    (key !== undefined &&
      (key === '' || key.length > MAX_KEY_LENGTH) &&
      `A key has 1 to ${MAX_KEY_LENGTH} characters.`) ||
    (!Number.isSafeInteger(priority) && 'The priority must be a whole number.') ||
    (!(Number.isSafeInteger(maxAttempts) && maxAttempts > 0) && 'The most attempts must be a whole number above 0.');
  if (problem) throw new QuicksaveError('bad-argument', problem, 'Correct that, and add it again.');
}

function isAbandoned({ claim, run }: Row): boolean {
  if (!claim) return false;
  const isHere = claim.machine === hostname();
  if (isHere && (!isRunning(claim.pid) || processStamp(claim.pid) !== claim.stamp)) return true;
  // A supervisor that is alive has only been asleep, with its machine.
  return !(isHere && run !== null) && Date.parse(claim.leaseUntil) < Date.now();
}

function afterFailure(row: Row, error: string): Row {
  const failed = { ...unheld(row), failures: row.failures + 1, result: headOf(error, MAX_RESULT_LENGTH) };
  return failed.failures >= row.maxAttempts ? { ...failed, state: 'failed' } : failed;
}

function afterHolderHasGone(row: Row): Row {
  return row.state === 'running' ? afterFailure(row, 'Its holder stopped in the middle of it.') : unheld(row);
}

/** Durable work items. Each change is one transaction, and a claim's token fences out whoever held the item before. */
export class Queue {
  constructor(
    private readonly store: Database,
    readonly worktree: string,
  ) {}

  /** In the order in which they were added. */
  list(): Row[] {
    const rows = rowsOf(this.store, `WHERE state != 'removed' ORDER BY rowid`);
    return rows.map((row) => (isAbandoned(row) ? afterHolderHasGone(row) : row));
  }

  /** A run's own items, and the open ones that were added in this worktree for no run in particular. */
  listFor(run: string): Row[] {
    const isForAny = (row: Row): boolean => row.run === null && row.worktree === this.worktree && !hasEnded(row);
    return this.list().filter((row) => row.run === run || isForAny(row));
  }

  add(given: NewItem): Row & { isNew: boolean } {
    requireSound(given);
    const { key = null, run = null, priority = 0, maxAttempts = DEFAULT_MAX_ATTEMPTS } = given;
    const prompt = given.prompt.replaceAll('\r\n', '\n').trim();
    // So that two machines which add the same key mean the same item.
    const id = key === null ? randomBytes(12).toString('hex') : idOfKey(run, key);
    return this.store.transaction(() => {
      const kin = key === null ? [] : rowsAkinTo(this.store, id);
      const listed = kin.filter(isListed);
      const earlier = listed.find((row) => isSamePrompt(row.prompt, prompt)) ?? listed[0];
      if (earlier) return { ...earlier, isNew: false };
      // A removed item stays beside its successor, to be removed on other machines too. Its time tells them apart.
      const addedAt = new Date(Math.max(Date.now(), ...kin.map((row) => Date.parse(row.addedAt) + 1))).toISOString();
      const fresh = { attempts: 0, failures: 0, startedAt: null, save: null, session: null, result: null, claim: null };
      const row: Row = {
        ...{ id, prompt, key, priority, run, state: 'queued', maxAttempts, addedAt },
        ...{ ...fresh, round: Math.max(0, ...kin.map(({ round }) => round + 1)), revision: 0, worktree: this.worktree },
      };
      return { ...this.put(kin.length > 0 ? { ...row, id: idAmong(kin, row) } : row), isNew: true };
    });
  }

  /**
   * Takes over the prompts that wait in worktrees which are gone: those for any run, and those for a run in this one's
   * folder that no worktree has now. One that was begun is left, since its work and effects were that worktree's.
   */
  adopt(run: string, worktrees: ReadonlySet<string>): Row[] {
    const isOrphan = `(run IS NULL OR run NOT IN (SELECT run FROM run_keys WHERE NOT ${STRANDED}))`;
    const clause = `WHERE ${STRANDED} AND state = 'queued' AND ${isOrphan} ORDER BY rowid`;
    return this.store.transaction(() =>
      rowsOf(this.store, clause, JSON.stringify([...worktrees]))
        .filter((row) => row.run === null || (folderOfRun(row.run) === folderOfRun(run) && !isMadeByRun(row)))
        .map((row) => this.put({ ...row, run: null, worktree: this.worktree })),
    );
  }

  /** Takes an id, the start of one, or a key. */
  remove(wanted: string): Row {
    return this.store.transaction(() => {
      const row = this.find(wanted);
      if (row.claim && !isAbandoned(row)) {
        const message = `Item ${shortId(row.id)} is being worked on by process ${row.claim.pid}.`;
        throw new QuicksaveError('busy', message, 'Stop that first, or wait for it to finish.');
      }
      return this.put({ ...row, state: 'removed', claim: null });
    });
  }

  /** Takes the item with this id or, without one, the first that belongs to no run. Null if there is none to be had. */
  claim(leaseMs: number, id?: string): Row | null {
    return this.store.transaction(() => {
      this.takeBack(isAbandoned);
      const waiting = `WHERE state IN ('queued', 'interrupted')`;
      const [row] = id
        ? rowsOf(this.store, `${waiting} AND id = ?`, id)
        : rowsOf(this.store, `${waiting} AND run IS NULL ${IN_ORDER} LIMIT 1`);
      const holder = { machine: hostname(), pid: process.pid, stamp: processStamp(process.pid) };
      const lease = {
        token: randomBytes(12).toString('hex'),
        leaseUntil: new Date(Date.now() + leaseMs).toISOString(),
      };
      return row ? this.put({ ...row, state: 'claimed', claim: { ...holder, ...lease } }) : null;
    });
  }

  /** Frees items whose holders are known to have gone, whatever their leases say. */
  free(hasGone: (row: Row) => boolean): void {
    this.store.transaction(() => this.takeBack(hasGone));
  }

  heartbeat(held: Row, leaseMs: number): Row {
    const leaseUntil = new Date(Date.now() + leaseMs).toISOString();
    return this.asHolder(held, (row) => ({ ...row, claim: row.claim && { ...row.claim, leaseUntil } }));
  }

  /** From here on, it is never again taken for work that has not begun. */
  start(held: Row, save: string | null): Row {
    return this.asHolder(held, (row) => {
      const startedAt = row.startedAt ?? new Date().toISOString();
      return { ...row, state: 'running', attempts: row.attempts + 1, startedAt, save, worktree: this.worktree };
    });
  }

  note(held: Row, news: Partial<Pick<Row, 'session' | 'result' | 'failures'>>): Row {
    return this.asHolder(held, (row) => ({ ...row, ...news }));
  }

  complete(held: Row, result: string | null, save: string | null): Row {
    const ending = { state: 'done', claim: null, save, result: result && headOf(result, MAX_RESULT_LENGTH) } as const;
    return this.asHolder(held, (row) => ({ ...row, ...ending }));
  }

  fail(held: Row, error: string, { isFinal = false } = {}): Row {
    return this.asHolder(held, (row) => ({ ...afterFailure(row, error), ...(isFinal && { state: 'failed' }) }));
  }

  /** Hands it back, if it is still held, at no cost in attempts. */
  release(held: Row): void {
    this.store.transaction(() => {
      for (const row of this.heldAs(held)) this.put(unheld(row));
    });
  }

  /** Sets right an item that nobody holds, where something else is the truth about it. */
  amend(id: string, change: Partial<Pick<Row, 'state' | 'prompt' | 'failures' | 'run'>>): void {
    this.store.transaction(() => {
      for (const row of rowsOf(this.store, 'WHERE id = ? AND claim IS NULL', id)) {
        const amended = { ...row, ...change };
        this.put({ ...amended, round: row.round + Number(hasEnded(row) && !hasEnded(amended)) });
      }
    });
  }

  private takeBack(hasGone: (row: Row) => boolean): void {
    for (const row of rowsOf(this.store, 'WHERE claim IS NOT NULL').filter(hasGone)) this.put(afterHolderHasGone(row));
  }

  /** By its token alone, since a load can give an item another id. */
  private heldAs({ claim }: Row): Row[] {
    return rowsOf(this.store, `WHERE claim IS NOT NULL AND claim ->> 'token' = ?`, claim?.token ?? null);
  }

  private asHolder(held: Row, change: (row: Row) => Row): Row {
    return this.store.transaction(() => {
      const [row] = this.heldAs(held);
      if (row) return this.put(change(row));
      const message = `The claim on item ${shortId(held.id)} has ended, and another worker may have it.`;
      throw new QuicksaveError(
        'lease-lost',
        message,
        'Stop work on it. Send heartbeats more often, or take a longer lease.',
      );
    });
  }

  private put(row: Row): Row {
    const next = { ...row, revision: row.revision + 1 };
    this.store.run(...upsert(next));
    return next;
  }

  private find(wanted: string): Row {
    if (typeof wanted !== 'string')
      throw new QuicksaveError('bad-argument', 'An item is named by its id or key, as a string.', LIST_HINT);
    const prefix = wanted.length < 4 ? null : wanted.toLowerCase();
    const clause = `WHERE state != 'removed' AND (key = ?1 OR (id >= ?2 AND id < ?2 || 'g')) LIMIT 2`;
    const [row, other] = rowsOf(this.store, clause, wanted, prefix);
    if (!row) throw new QuicksaveError('not-found', `There is no item "${wanted}" in the queue.`, LIST_HINT);
    if (other) throw new QuicksaveError('bad-argument', `More than one item goes by "${wanted}".`, LIST_HINT);
    return row;
  }
}
