import { randomBytes } from 'node:crypto';
import type { Effect, EffectState } from '../model/effect.js';
import { QuicksaveError } from '../model/errors.js';
import { headOf } from '../model/text.js';
import type { Database } from '../store/database.js';
import { gistOfResult, methodAndHost } from './gist.js';
import { isHiddenRunOf } from './keys.js';
import { abandonedBy, OF_CONVERSATION, takenBackAt } from './since.js';
import { type Entry, entriesWhere, HOLDERS, nextChange, toEffect, upsert } from './tables.js';

export type Intent = Pick<Entry, 'command' | 'kind' | 'target' | 'fingerprint'> &
  Partial<Pick<Entry, 'intent' | 'session' | 'key' | 'callId' | 'action'>>;

export type Outcome = Pick<Entry, 'state' | 'result'> &
  Partial<Pick<Entry, 'exitCode' | 'ran' | 'fingerprint' | 'stdout' | 'stderr'>>;

const ABANDONED_BY = (holder: string): string =>
  `EXISTS (SELECT 1 FROM abandoned_effects WHERE holder = ${holder} AND effect_id = id)`;
const MAX_COMMAND_LENGTH = 4000;
const LIST_HINT = 'Run `quicksave effects` to list them.';
export const ALLOW_HINT = 'To let it be repeated, run `quicksave effects allow` with its id.';

/** Starts the call id of an effect that was typed into a running program. */
export const TYPED = 'typed ';

/** Any other state would make the whole ledger unreadable to the machines that it travels to. */
export function requireOutcome(state: Exclude<EffectState, 'in-doubt'>): void {
  if (state !== 'done' && state !== 'failed')
    throw new QuicksaveError('bad-argument', 'An effect comes out as `done` or `failed`.', 'Nothing was changed.');
}

/** What was done to the outside world. Each write is durable on return, and none is ever taken back. */
export class Ledger {
  constructor(
    readonly store: Database,
    private readonly worktree: string,
  ) {}

  /** Newest first. */
  list(): Effect[] {
    return entriesWhere(this.store, 'true').map(toEffect).reverse();
  }

  /** Those begun since then in this worktree, or that came in a save. Oldest first. */
  since(at: string, { wereDenied = false } = {}): Effect[] {
    const condition = `started_at >= ? AND coalesce(worktree, ?2) = ?2 AND ${wereDenied ? 'NOT ran' : `state != 'failed'`}`;
    return entriesWhere(this.store, condition, at, this.worktree).map(toEffect);
  }

  /** Has the guard stop repeats of these in a session or, with null, in the next one to start. */
  guardAgainst(effects: readonly Effect[], sessionId: string | null): void {
    this.abandon(effects, sessionId === null ? HOLDERS.nextSession(this.worktree) : HOLDERS.session(sessionId));
  }

  lastChange(): number {
    const query = 'SELECT max(change) AS last FROM effects WHERE worktree = ?';
    return this.store.get<{ last: number | null }>(query, this.worktree)?.last ?? 0;
  }

  /** The first of this worktree's to have changed, in the order that they did. */
  changedSince(change: number, most: number): Entry[] {
    const first = `id IN (SELECT id FROM effects WHERE worktree = ? AND change > ? ORDER BY change LIMIT ${most})`;
    return entriesWhere(this.store, first, this.worktree, change).sort((a, b) => (a.change ?? 0) - (b.change ?? 0));
  }

  takenBack(): Set<string> {
    return takenBackAt(this.store, new Date().toISOString());
  }

  /** So that a load of a later save of their session guards against these too or, once they are back `in`, does not. */
  noteRewind(effects: readonly Effect[], way: 'out' | 'in'): void {
    this.abandon(effects, HOLDERS.rewind(new Date().toISOString(), way));
  }

  /** What a session's conversation has done that matters if it is done again. */
  doneIn(sessionId: string): Entry[] {
    const condition = `${OF_CONVERSATION} AND state != 'failed' AND NOT allowed`;
    return entriesWhere(this.store, condition, sessionId, HOLDERS.past(sessionId));
  }

  /** Those that the guard would let a session do again. */
  unguarded(effects: readonly Entry[], sessionId: string): Entry[] {
    const guarded = abandonedBy(this.store, HOLDERS.session(sessionId));
    return effects.filter(({ id }) => !guarded.has(id));
  }

  /** A fork has its elder's past, and so its own rewind can leave that behind. */
  passOn(elder: string, fork: string): void {
    this.abandon(this.doneIn(elder), HOLDERS.past(fork));
  }

  typedAndAbandoned(sessionId: string): Entry[] {
    const condition = `call_id GLOB '${TYPED}*' AND state != 'failed' AND ${ABANDONED_BY('?')}`;
    return entriesWhere(this.store, condition, HOLDERS.session(sessionId));
  }

  hasCall(callId: string): boolean {
    return this.store.get('SELECT 1 FROM effects WHERE call_id = ?', callId) !== undefined;
  }

  /** For a call that goes on in the background under another id. */
  moveTo(entry: Entry, callId: string): void {
    this.store.run('UPDATE effects SET call_id = ? WHERE id = ?', callId, entry.id);
  }

  /** Records that something is about to be done. It is in doubt until `end`. */
  begin(intent: Intent): Entry {
    return this.add(this.prepare(intent));
  }

  /** The entry that `begin` would record. */
  prepare(intent: Intent): Entry {
    const id = randomBytes(12).toString('hex');
    const { command, kind, fingerprint } = intent;
    const isLongUrl = kind === 'http' && intent.target.length > MAX_COMMAND_LENGTH;
    const target = isLongUrl ? methodAndHost(intent.target) : intent.target;
    const unknown = {
      state: 'in-doubt',
      result: null,
      session: null,
      key: null,
      exitCode: null,
      endedAt: null,
      stdout: null,
      stderr: null,
      allowed: false,
      saveId: null,
      callId: null,
      action: null,
      change: null,
    } as const;
    const known = {
      id,
      intent: intent.intent ?? fingerprint,
      ran: true,
      worktree: this.worktree,
      startedAt: new Date().toISOString(),
    };
    const shortened = { command: headOf(command, MAX_COMMAND_LENGTH), target: headOf(target, MAX_COMMAND_LENGTH) };
    return { ...unknown, ...intent, ...known, ...shortened };
  }

  add(entry: Entry): Entry {
    this.store.run(...upsert(entry));
    return this.find(entry.id);
  }

  end(entry: Entry, outcome: Outcome): Entry {
    const { state, result, exitCode, ran, fingerprint, stdout, stderr } = { ...entry, ...outcome };
    this.store.run(
      `UPDATE effects SET state = ?, result = ?, exit_code = ?, ran = ?, fingerprint = ?, stdout = ?, stderr = ?,
       ended_at = coalesce(ended_at, ?), action = NULL, change = ${nextChange('effects.worktree')} WHERE id = ?`,
      ...[state, result ? gistOfResult(result) : null, exitCode, Number(ran), fingerprint],
      ...[stdout, stderr, new Date().toISOString(), entry.id],
    );
    return this.find(entry.id);
  }

  /** A session's effects that have no outcome yet; with `callId`, those of one call. */
  running(sessionId: string, callId?: string): Entry[] {
    const condition = `session_id = ? AND ended_at IS NULL ${callId === undefined ? '' : 'AND call_id = ?'}`;
    return entriesWhere(this.store, condition, sessionId, ...(callId === undefined ? [] : [callId]));
  }

  /**
   * The earlier occurrences that this session may not repeat without asking. One in doubt from a call
   * that succeeded counts only if a load has left it behind.
   */
  blocking(
    { fingerprint, command, kind }: Pick<Entry, 'fingerprint' | 'command' | 'kind'>,
    sessionId: string,
    callId: string,
  ): Entry[] {
    return entriesWhere(
      this.store,
      `(fingerprint = ?1 OR intent = ?1 OR fingerprint GLOB 'hidden-*') AND NOT (call_id IS ?2 AND session_id IS ?4 AND ended_at IS NULL)
       AND ((state = 'in-doubt' AND NOT allowed AND exit_code IS NOT 0)
       OR (state != 'failed' AND ${ABANDONED_BY('?3')}))`,
      ...[fingerprint, callId, HOLDERS.session(sessionId), sessionId],
    ).filter(
      (entry) =>
        [entry.fingerprint, entry.intent].includes(fingerprint) ||
        (entry.kind === kind && isHiddenRunOf(entry, headOf(command, MAX_COMMAND_LENGTH))),
    );
  }

  /** Gives a session the abandoned effects of another holder, as when it carries on from one that was cleared. */
  inherit(holder: string, sessionId: string): void {
    const copy = 'INSERT OR IGNORE INTO abandoned_effects SELECT ?, effect_id FROM abandoned_effects WHERE holder = ?';
    if (this.holdsAny(holder)) this.store.run(copy, HOLDERS.session(sessionId), holder);
  }

  /** Gives a run, for all of its sessions, what the last load left behind and what these others did. */
  passToRun(key: string, sessions: readonly string[]): void {
    const left = entriesWhere(this.store, ABANDONED_BY('?'), HOLDERS.nextSession(this.worktree));
    this.abandon([...left, ...this.ofSessions(sessions)], HOLDERS.run(key));
  }

  leftBehindBy(run: string): Set<string> {
    return abandonedBy(this.store, HOLDERS.run(run));
  }

  ofSessions(ids: readonly (string | null)[]): Entry[] {
    return entriesWhere(this.store, 'session_id IN (SELECT value FROM json_each(?))', JSON.stringify(ids));
  }

  withIds(ids: readonly string[]): Entry[] {
    return entriesWhere(this.store, 'id IN (SELECT value FROM json_each(?))', JSON.stringify(ids));
  }

  /** Work on what was loaded has begun, so a session that starts from now on is not the load's. */
  stopWaitingForSession(): void {
    const holder = HOLDERS.nextSession(this.worktree);
    if (this.holdsAny(holder)) this.store.run('DELETE FROM abandoned_effects WHERE holder = ?', holder);
  }

  /** Lets the effect be repeated, and with it every earlier occurrence of the same thing. */
  allow(wanted: string): Effect {
    const entry = this.find(wanted);
    const same = entry.key === null ? 'key IS NULL AND (fingerprint IN (?1, ?2) OR intent IN (?1, ?2))' : 'intent = ?2';
    this.store.transaction(() => this.waive(entriesWhere(this.store, same, entry.fingerprint, entry.intent)));
    return toEffect(entry);
  }

  /** With a session, the other sessions that have abandoned these effects still ask. */
  waive(entries: readonly Entry[], sessionId?: string): void {
    for (const { id } of entries) {
      this.store.run('UPDATE effects SET allowed = 1 WHERE id = ?', id);
      const holder = sessionId === undefined ? null : HOLDERS.session(sessionId);
      this.store.run('DELETE FROM abandoned_effects WHERE effect_id = ? AND holder = coalesce(?, holder)', id, holder);
    }
  }

  /** Takes the user's word for how an effect in doubt came out. */
  resolve(wanted: string, state: Exclude<EffectState, 'in-doubt'>): Effect {
    requireOutcome(state);
    const entry = this.find(wanted);
    if (entry.state === state) return toEffect(entry);
    if (entry.state !== 'in-doubt') {
      throw new QuicksaveError('bad-argument', `Effect ${wanted} is not in doubt: it is ${entry.state}.`, ALLOW_HINT);
    }
    const result = entry.result ?? `The user resolved it as ${state}.`;
    return toEffect(this.end(entry, { state, result, exitCode: null }));
  }

  private abandon(effects: readonly Effect[], holder: string): void {
    const insert = 'INSERT OR IGNORE INTO abandoned_effects SELECT ?, id FROM effects WHERE id = ? AND NOT allowed';
    for (const { id } of effects) this.store.run(insert, holder, id);
  }

  /** Asked before a write, so that the usual case takes no lock. */
  private holdsAny(holder: string): boolean {
    return this.store.get('SELECT 1 FROM abandoned_effects WHERE holder = ?', holder) !== undefined;
  }

  private find(wanted: string): Entry {
    const prefix = wanted.toLowerCase();
    const [entry, other] =
      prefix.length < 4 ? [] : entriesWhere(this.store, 'id >= ? AND id < ?', prefix, `${prefix}g`);
    if (!entry) throw new QuicksaveError('not-found', `There is no effect "${wanted}".`, LIST_HINT);
    if (other) throw new QuicksaveError('bad-argument', `More than one effect starts with "${wanted}".`, LIST_HINT);
    return entry;
  }
}
