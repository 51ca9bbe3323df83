import type { Effect } from '../model/effect.js';
import type { Schema, SqlValue, Tables } from '../model/storage.js';

export const EFFECT_SCHEMA: Schema = {
  owner: 'effects',
  migrations: [
    `CREATE TABLE effects (
       id TEXT NOT NULL UNIQUE, command TEXT NOT NULL, state TEXT NOT NULL, kind TEXT NOT NULL, target TEXT NOT NULL,
       fingerprint TEXT NOT NULL, intent TEXT NOT NULL, result TEXT, agent TEXT, session_id TEXT, key TEXT, exit_code INTEGER,
       started_at TEXT NOT NULL, ended_at TEXT, ran INTEGER NOT NULL DEFAULT 1, stdout TEXT, stderr TEXT,
       allowed INTEGER NOT NULL DEFAULT 0, worktree TEXT, save_id TEXT, call_id TEXT, action TEXT);
     CREATE INDEX effects_by_fingerprint ON effects (fingerprint);
     CREATE INDEX effects_by_intent ON effects (intent);
     CREATE INDEX effects_by_session ON effects (session_id, call_id);
     CREATE INDEX effects_unsaved ON effects (worktree) WHERE save_id IS NULL;
     CREATE TABLE abandoned_effects (holder TEXT NOT NULL, effect_id TEXT NOT NULL, PRIMARY KEY (holder, effect_id)) WITHOUT ROWID;`,
    `ALTER TABLE effects ADD COLUMN change INTEGER;
     CREATE INDEX effects_by_change ON effects (worktree, change);`,
  ],
  spared: ['effects', 'abandoned_effects'],
};

/** What travels of an effect, besides its output. */
export interface PortableEffect extends Effect {
  /**
   * The fingerprint as it stood before the call, which differs for a push of a commit that the same call makes.
   * For `once`, a hash of the key, which still matches after the key has been redacted.
   */
  intent: string;
  /** False for a call that was denied. */
  ran: boolean;
}

export interface Entry extends PortableEffect {
  /** For `once`: the objects that hold what it printed. */
  stdout: string | null;
  stderr: string | null;
  /** The user has said that it may be repeated. */
  allowed: boolean;
  /** Null for one that came from elsewhere. */
  worktree: string | null;
  /** The first save made after it ended. */
  saveId: string | null;
  callId: string | null;
  /** The JSON of what is needed to judge its outcome, until there is one. */
  action: string | null;
  /** Rises each time that one of a worktree's effects begins or gets an outcome. */
  change: number | null;
}

type Row = Omit<Entry, 'session' | 'ran' | 'allowed'> & {
  agent: string | null;
  sessionId: string | null;
  ran: number;
  allowed: number;
};

/** Oldest first. */
export function entriesWhere(tables: Tables, condition: string, ...values: SqlValue[]): Entry[] {
  const query = `SELECT id, command, state, kind, target, fingerprint, intent, result, agent, session_id AS sessionId, key,
    exit_code AS exitCode, started_at AS startedAt, ended_at AS endedAt, ran, stdout, stderr, allowed, worktree,
    save_id AS saveId, call_id AS callId, action, change FROM effects WHERE ${condition} ORDER BY started_at, rowid`;
  return tables.all<Row>(query, ...values).map(({ agent, sessionId, ran, allowed, ...rest }) => ({
    ...rest,
    session: agent !== null && sessionId !== null ? { agent, id: sessionId } : null,
    ran: ran === 1,
    allowed: allowed === 1,
  }));
}

/** It never falls behind the clock, so that no number is used again after a repair has lost rows. */
export const nextChange = (worktree: string): string =>
  `max(unixepoch() * 1000, (SELECT coalesce(max(change), 0) + 1 FROM effects AS others WHERE others.worktree = ${worktree}))`;

/** The statement that adds an entry, or takes its outcome where the ledger has the entry and no outcome. */
export function upsert(entry: PortableEffect & Partial<Entry>): [string, ...(string | number | null)[]] {
  const { id, command, state, kind, target, fingerprint, intent, result, session, key, exitCode } = entry;
  const {
    startedAt,
    endedAt,
    ran,
    stdout = null,
    stderr = null,
    worktree = null,
    callId = null,
    action = null,
  } = entry;
  return [
    `INSERT INTO effects VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, ?, NULL, ?, ?, ${nextChange('?18')})
     ON CONFLICT (id) DO UPDATE SET state = ?3, fingerprint = iif(?6 GLOB 'hidden-*', fingerprint, ?6), result = ?8, exit_code = ?12, ended_at = ?14, ran = ?15,
       stdout = ?16, stderr = ?17 WHERE state = 'in-doubt' AND ?3 != 'in-doubt'`,
    ...[id, command, state, kind, target, fingerprint, intent, result, session?.agent ?? null, session?.id ?? null],
    ...[key, exitCode, startedAt, endedAt, Number(ran), stdout, stderr, worktree, callId, action],
  ];
}

export function toEffect(entry: Effect): Effect {
  const { id, command, state, kind, target, fingerprint, result, session, key, exitCode, startedAt, endedAt } = entry;
  return { id, command, state, kind, target, fingerprint, result, session, key, exitCode, startedAt, endedAt };
}

/** Whose list of abandoned effects a row of `abandoned_effects` is on. */
export const HOLDERS = {
  session: (id: string): string => `session ${id}`,
  nextSession: (worktree: string): string => `next ${worktree}`,
  /** An unattended run, each of whose items gets a session of its own. */
  run: (key: string): string => `run ${key}`,
  /** A save that came in a file, with what its maker had done since. */
  save: (id: string): string => `save ${id}`,
  /** Not abandoned: what a session's conversation did under its earlier ids, before a load or a fork. */
  past: (id: string): string => `past ${id}`,
  /** The saves from this time on, whose conversation the agent's own rewind has taken the effect `out` of, or put it back `in`. */
  rewind: (at: string, way: 'out' | 'in'): string => `rewind ${at} ${way}`,
};
