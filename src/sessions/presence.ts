// Which sessions are open in a worktree, and what they are in the middle of. It is all small files,
// so that the hook of an ordinary tool call opens no database.
import { existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import type { CompactionWatch, HookReply, HookSession } from '../model/hook.js';
import { readCache } from '../store/cache-file.js';
import { isRunning, processStamp, screensOf } from '../store/processes.js';
import { replaceFile } from '../store/replace-file.js';

export interface OpenCall {
  id: string;
  isSubagent: boolean;
  hasEffects: boolean;
  /** It cleans the folder, and may sweep away the settings that hold our hooks. */
  mayUnwire: boolean;
}

/** Word for a session's next hook: of a load, or a brief that its model could not hear at once. */
type Notice = HookReply & { isBrief?: boolean };
type Marker = HookSession & { stamp: string | null; sinceMs?: number };
type Kind = 'session' | 'cleared' | 'call' | 'notice' | 'saved' | 'due' | 'rewound' | 'busy' | 'watch' | 'shown';

/** How long a session counts as open after its last hook, where the agent does not name its process. */
const QUIET_MS = 30 * 60_000;
/** A call still open after this long has been abandoned, or is a server. */
const LONGEST_CALL_MS = 10 * 60_000;

export class Presence {
  constructor(readonly folder: string) {}

  /** Notes that the session is open. Only at its start can it have moved to another process. */
  attend(session: HookSession, { isStart = false } = {}): void {
    const path = this.pathOf('session', session.id);
    if (!isStart && existsSync(path)) {
      utimesSync(path, new Date(), new Date());
      return;
    }
    const stamp = session.pid === null ? null : processStamp(session.pid);
    this.write(path, { ...session, stamp, sinceMs: Date.now() } satisfies Marker);
  }

  /** When the session was last started or resumed. */
  openSince({ id }: HookSession): number {
    return readCache<Marker>(this.pathOf('session', id))?.sinceMs ?? Date.now();
  }

  leave({ id, agent }: HookSession, { isCleared = false } = {}): void {
    this.write(join(this.folder, `left-${agent}`), true);
    if (isCleared && this.has('session', { id })) renameSync(this.pathOf('session', id), this.pathOf('cleared', id));
    for (const kind of ['session', 'saved', 'due', 'notice', 'rewound', 'busy', 'watch', 'shown'] as const)
      rmSync(this.pathOf(kind, id), { force: true });
  }

  /** The session that this agent has just cleared. */
  takeCleared({ pid }: HookSession): HookSession | null {
    const cleared = this.all<Marker>('cleared').find(({ value }) => value.pid === pid);
    if (cleared) rmSync(cleared.path, { force: true });
    return cleared?.value ?? null;
  }

  /** Ends the other sessions of this one's process, and gives whether there were any. */
  takeOver(session: HookSession): boolean {
    const others = this.all<Marker>('session').filter(
      ({ value }) => value.pid === session.pid && value.id !== session.id,
    );
    if (session.pid === null) return false;
    for (const { value } of others) {
      this.closeCalls(value, { subagentsToo: true });
      this.leave(value);
      this.write(this.pathOf('session', session.id), { ...value, ...session });
    }
    return others.length > 0;
  }

  /** Those whose process still runs, the latest first. */
  liveSessions(): HookSession[] {
    return this.sessionsThat(true);
  }

  /** No hook names the terminal that a prompt came from. It is the one last typed in, and stays the same if that is a tie. */
  noteScreen({ id, screen }: HookSession): void {
    const screens = screen ? screensOf(screen) : [];
    const latest = Math.max(...screens.map(({ typedAt }) => typedAt));
    const tied = screens.filter(({ typedAt }) => typedAt === latest).map(({ pid }) => pid);
    const [path, taken] = [this.pathOf('shown', id), this.all<number>('shown').map(({ value }) => value)];
    const [before, free] = [readCache<number>(path), tied.find((pid) => !taken.includes(pid))];
    this.write(path, tied.find((pid) => pid === before) ?? free ?? tied[0] ?? 0);
  }

  /** Less those that a daemon only keeps loaded: they are in no turn, and no screen shows them. */
  openSessions(): HookSession[] {
    const [live, prompted] = [this.liveSessions(), this.all<number>('shown')];
    const screens = [...new Set(live.flatMap(({ screen }) => screen ?? []))].flatMap(screensOf);
    const shown = screens.map(({ pid }) => prompted.find(({ value }) => value === pid)?.path);
    return live.filter(
      (session) => !session.screen || this.has('busy', session) || shown.includes(this.pathOf('shown', session.id)),
    );
  }

  /** Sessions that ended without saying so, the latest first. */
  lostSessions(): HookSession[] {
    return this.sessionsThat(false);
  }

  openCall({ id }: HookSession, call: OpenCall): void {
    this.write(this.pathOf('call', id, call.id), { ...call, session: id });
  }

  isCallOpen({ id }: HookSession, callId: string): boolean {
    return existsSync(this.pathOf('call', id, callId));
  }

  /** Null if it was not open. */
  closeCall({ id }: HookSession, callId: string): OpenCall | null {
    return this.take(this.pathOf('call', id, callId));
  }

  /** Closes the calls that a session has left open. Subagents may work on after a turn ends. */
  closeCalls({ id }: HookSession, { subagentsToo }: { subagentsToo: boolean }): OpenCall[] {
    return this.all<OpenCall & { session: string }>('call')
      .filter(({ value }) => value.session === id && (subagentsToo || !value.isSubagent))
      .flatMap(({ path }) => this.take<OpenCall>(path) ?? []);
  }

  hasOpenCall(): boolean {
    return this.sessionsInCall().length > 0;
  }

  /** The one whose call began last comes first. */
  sessionsInCall(): HookSession[] {
    const calls = this.all<{ session: string }>('call').filter(({ ageMs }) => ageMs < LONGEST_CALL_MS);
    const open = calls.length > 0 ? this.liveSessions() : [];
    return calls.flatMap(({ value }) => open.filter(({ id }) => id === value.session));
  }

  has(kind: 'session' | 'due' | 'rewound' | 'busy', { id }: Pick<HookSession, 'id'>): boolean {
    return existsSync(this.pathOf(kind, id));
  }

  /** A session is `rewound` from a load that left its conversation behind until its next prompt, and `busy` in a turn. */
  set(kind: 'rewound' | 'busy', { id }: HookSession, isSo: boolean): void {
    if (isSo) this.write(this.pathOf(kind, id), true);
    else rmSync(this.pathOf(kind, id), { force: true });
  }

  leaveNotice({ id }: HookSession, notice: Notice): void {
    this.write(this.pathOf('notice', id), notice);
  }

  takeNotice({ id }: HookSession): Notice | null {
    return this.take(this.pathOf('notice', id));
  }

  /** Gives `look` what it found the last time, and keeps what it finds now. */
  watch<Watch extends CompactionWatch>({ id }: HookSession, look: (last: CompactionWatch | null) => Watch): Watch {
    const found = look(readCache(this.pathOf('watch', id)));
    this.write(this.pathOf('watch', id), found);
    return found;
  }

  noteSaveAttempt({ id }: HookSession, { isStillDue }: { isStillDue: boolean }): void {
    this.write(this.pathOf('saved', id), true);
    if (isStillDue) this.write(this.pathOf('due', id), true);
    else rmSync(this.pathOf('due', id), { force: true });
  }

  /** Sessions whose last autosave had to wait for a calm point. */
  waitingSessions(): HookSession[] {
    const due = new Set(this.all('due').map(({ path }) => path));
    return due.size === 0 ? [] : this.liveSessions().filter(({ id }) => due.has(this.pathOf('due', id)));
  }

  msSinceSaveAttempt({ id }: HookSession): number {
    return Date.now() - (statSync(this.pathOf('saved', id), { throwIfNoEntry: false })?.mtimeMs ?? 0);
  }

  /** When the worktree was set up, and when a hook last fired in it: one of this agent's, or of any. */
  times(agent?: string): { preparedMs: number | null; lastHookMs: number | null } {
    const timeOf = (name: string): number | null =>
      statSync(join(this.folder, name), { throwIfNoEntry: false })?.mtimeMs ?? null;
    const open = this.all<Marker>('session').filter(({ value }) => (agent ?? value.agent) === value.agent);
    const left = this.names().filter((name) => (agent ? name === `left-${agent}` : name.startsWith('left-')));
    const moments = [...open.map(({ ageMs }) => Date.now() - ageMs), ...left.map((name) => timeOf(name) ?? 0)];
    return { preparedMs: timeOf('fault'), lastHookMs: Math.max(0, ...moments) || null };
  }

  private sessionsThat(areOpen: boolean): HookSession[] {
    return this.all<Marker>('session').flatMap(({ value: { stamp, sinceMs: _, ...session }, ageMs }) => {
      const isOpen =
        session.pid === null ? ageMs < QUIET_MS : isRunning(session.pid) && processStamp(session.pid) === stamp;
      return isOpen === areOpen ? [session] : [];
    });
  }

  private pathOf(kind: Kind, ...ids: string[]): string {
    return join(this.folder, `${ids.map((id) => encodeURIComponent(id.slice(-80))).join('+')}.${kind}`);
  }

  private names(): string[] {
    return statSync(this.folder, { throwIfNoEntry: false }) ? readdirSync(this.folder) : [];
  }

  /** The latest first. */
  private all<Value>(kind: Kind): { path: string; value: Value; ageMs: number }[] {
    return this.names()
      .filter((name) => name.endsWith(`.${kind}`))
      .flatMap((name) => {
        const path = join(this.folder, name);
        const [value, stats] = [readCache<Value>(path), statSync(path, { throwIfNoEntry: false })];
        return value && stats ? [{ path, value, ageMs: Date.now() - stats.mtimeMs }] : [];
      })
      .sort((a, b) => a.ageMs - b.ageMs);
  }

  private take<Value>(path: string): Value | null {
    const value = readCache<Value>(path);
    if (value) rmSync(path, { force: true });
    return value;
  }

  private write(path: string, value: unknown): void {
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    replaceFile(path, JSON.stringify(value), { mode: 0o600 });
  }
}
