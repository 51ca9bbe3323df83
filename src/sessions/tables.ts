import { feedReader } from '../agents/read-transcript.js';
import type { SessionFormat } from '../model/agent.js';
import type { Draft, ObjectRef, Schema } from '../model/storage.js';
import type { TranscriptFacts, Turn } from '../model/turn.js';

export const SESSION_SCHEMA: Schema = {
  owner: 'sessions',
  migrations: [
    `CREATE TABLE sessions (
       agent TEXT NOT NULL, id TEXT NOT NULL, title TEXT, turns INTEGER NOT NULL, updated_at TEXT NOT NULL,
       transcript TEXT NOT NULL, transcript_bytes INTEGER NOT NULL, reader_state TEXT NOT NULL, reader_bytes INTEGER NOT NULL,
       PRIMARY KEY (agent, id));
     CREATE TABLE session_labels (
       agent TEXT NOT NULL, id TEXT NOT NULL, name TEXT, removed_at TEXT, PRIMARY KEY (agent, id)) WITHOUT ROWID;
     CREATE TABLE turn_results (
       agent TEXT NOT NULL, session_id TEXT NOT NULL, turn INTEGER NOT NULL, prompt TEXT NOT NULL, reply TEXT NOT NULL,
       tool_calls TEXT NOT NULL, files TEXT NOT NULL, usage TEXT NOT NULL, status TEXT NOT NULL, started_at TEXT, ended_at TEXT,
       PRIMARY KEY (agent, session_id, turn));
     CREATE TABLE compaction_boundaries (
       agent TEXT NOT NULL, session_id TEXT NOT NULL, boundary INTEGER NOT NULL, after_turn INTEGER NOT NULL,
       trigger TEXT, summary TEXT NOT NULL, at TEXT, PRIMARY KEY (agent, session_id, boundary));`,
    // Readers start again, since they now take more from each record.
    `UPDATE sessions SET reader_state = '', reader_bytes = 0;
     ALTER TABLE sessions ADD COLUMN last_step TEXT;
     ALTER TABLE sessions ADD COLUMN save_id TEXT;
     ALTER TABLE sessions ADD COLUMN files TEXT;
     ALTER TABLE turn_results ADD COLUMN details TEXT NOT NULL DEFAULT '{}';
     ALTER TABLE turn_results ADD COLUMN save_id TEXT;
     ALTER TABLE compaction_boundaries ADD COLUMN previous INTEGER AS (nullif(boundary - 1, 0));
     CREATE TABLE briefings (
       agent TEXT NOT NULL, session_id TEXT NOT NULL, briefing INTEGER NOT NULL, after_turn INTEGER NOT NULL,
       after_boundary INTEGER NOT NULL, text TEXT NOT NULL, PRIMARY KEY (agent, session_id, briefing));
     CREATE TABLE request_snapshots (
       agent TEXT NOT NULL, session_id TEXT NOT NULL, at TEXT NOT NULL, occasion TEXT NOT NULL, save_id TEXT,
       sections TEXT NOT NULL, memory_ids TEXT NOT NULL, policy_fingerprint TEXT, plan_fingerprint TEXT, model TEXT,
       PRIMARY KEY (agent, session_id, at)) WITHOUT ROWID;`,
    // Readers start again, since they now keep each request to a model, and tell the user's words from what wraps them.
    `UPDATE sessions SET reader_state = '', reader_bytes = 0;`,
  ],
};

const PUT_TURN = `INSERT INTO turn_results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL) ON CONFLICT DO UPDATE SET
  prompt = ?4, reply = ?5, tool_calls = ?6, files = ?7, usage = ?8, status = ?9, started_at = ?10, ended_at = ?11, details = ?12`;
const PUT_SESSION = `INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, NULL) ON CONFLICT DO UPDATE SET
  title = ?3, turns = ?4, updated_at = ?5, transcript = ?6, transcript_bytes = ?7, reader_state = ?8, reader_bytes = ?9, last_step = ?10`;

export interface TranscriptSource {
  transcript: ObjectRef;
  /** The object that `transcript` extends, or is equal to. */
  previous: ObjectRef | null;
  modifiedAt: string;
  read(start: number, end: number): Iterable<Buffer>;
}

export interface Indexed {
  facts: TranscriptFacts;
  lastTurn: Turn | null;
  /** Where a later reader can pick up. */
  reader: { state: string; bytes: number };
}

/** Brings a session's turns up to date, reading only what the last pass has not. */
export function indexTranscript(draft: Draft, agent: SessionFormat, id: string, source: TranscriptSource): Indexed {
  const key = [agent.name, id];
  const row = draft.get<{ state: string; bytes: number }>(
    'SELECT reader_state AS state, reader_bytes AS bytes FROM sessions WHERE agent = ? AND id = ? AND transcript = ?',
    ...key,
    source.previous?.object ?? '',
  );
  if (!row?.state) draft.queue('DELETE FROM briefings WHERE agent = ? AND session_id = ?', ...key);
  let lastTurn: Turn | null = null;
  const reader = agent.reader(
    {
      turn(turn) {
        const { number, prompt, reply, toolCalls, files, usage, status, startedAt, endedAt, ...details } = turn;
        const lists = [toolCalls, files, usage].map((value) => JSON.stringify(value));
        const ending = [status, startedAt, endedAt, JSON.stringify(details)];
        draft.queue(PUT_TURN, ...key, number, prompt, reply, ...lists, ...ending);
        lastTurn = turn;
      },
      boundary({ number, afterTurn, trigger, summary, at }) {
        const values = [number, afterTurn, trigger, summary, at];
        draft.queue('INSERT OR REPLACE INTO compaction_boundaries VALUES (?, ?, ?, ?, ?, ?, ?)', ...key, ...values);
      },
      briefing({ number, afterTurn, afterBoundary, text }) {
        const values = [number, afterTurn, afterBoundary, text];
        draft.queue('INSERT OR REPLACE INTO briefings VALUES (?, ?, ?, ?, ?, ?)', ...key, ...values);
      },
    },
    row?.state,
  );
  const start = row?.bytes ?? 0;
  const { object, size } = source.transcript;
  const { facts, state, bytes } = feedReader(reader, source.read(start, size), () => source.read(0, start));
  draft.queue('DELETE FROM turn_results WHERE agent = ? AND session_id = ? AND turn > ?', ...key, facts.turns);
  draft.queue(
    'DELETE FROM compaction_boundaries WHERE agent = ? AND session_id = ? AND boundary > ?',
    ...key,
    facts.boundaries,
  );
  const values = [facts.title, facts.turns, source.modifiedAt, object, size, state, start + bytes];
  draft.queue(PUT_SESSION, ...key, ...values, facts.lastStepId ?? null);
  return { facts, lastTurn, reader: { state, bytes: start + bytes } };
}

/** The session's latest save, and the last step that it holds. */
export function lastSaved(draft: Draft, agent: string, id: string): { saveId: string | null; step: string | null } {
  const query = 'SELECT save_id AS saveId, last_step AS step FROM sessions WHERE agent = ? AND id = ?';
  return draft.get(query, agent, id) ?? { saveId: null, step: null };
}

/** Whether a save already holds the turn as it now stands, as one does when only a compaction has followed it. */
export function isTurnSaved(draft: Draft, agent: string, id: string, turn: Turn): boolean {
  const query = `SELECT 1 FROM turn_results WHERE agent = ? AND session_id = ? AND turn = ? AND save_id IS NOT NULL
    AND status = ? AND ended_at IS ? AND reply = ? AND tool_calls = ?`;
  const { number, status, endedAt, reply, toolCalls } = turn;
  return draft.get(query, agent, id, number, status, endedAt, reply, JSON.stringify(toolCalls)) !== undefined;
}

/** `turn` is the one that this save is the first to hold in its present state, if any. */
export function noteSave(
  draft: Draft,
  { agent, id, files }: { agent: string; id: string; files: unknown },
  saveId: string,
  turn: number | null,
): void {
  const key = [agent, id];
  draft.queue(
    'UPDATE sessions SET save_id = ?, files = ? WHERE agent = ? AND id = ?',
    saveId,
    JSON.stringify(files),
    ...key,
  );
  if (turn !== null)
    draft.queue(
      'UPDATE turn_results SET save_id = ? WHERE agent = ? AND session_id = ? AND turn = ?',
      saveId,
      ...key,
      turn,
    );
}

export function forgetSession(draft: Draft, agent: string, id: string): void {
  draft.queue('DELETE FROM sessions WHERE agent = ? AND id = ?', agent, id);
  for (const table of ['turn_results', 'compaction_boundaries', 'briefings', 'request_snapshots'])
    draft.queue(`DELETE FROM ${table} WHERE agent = ? AND session_id = ?`, agent, id);
}
