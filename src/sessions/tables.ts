import { feedReader } from '../agents/read-transcript.js';
import type { AgentAdapter } from '../model/agent.js';
import type { Draft, ObjectRef, Schema } from '../model/storage.js';
import type { TranscriptFacts } from '../model/turn.js';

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
  ],
};

export interface TranscriptSource {
  transcript: ObjectRef;
  /** The object that `transcript` extends, or is equal to. */
  previous: ObjectRef | null;
  modifiedAt: string;
  read(start: number, end: number): Iterable<Buffer>;
}

/** Brings a session's turns up to date, reading only what the last pass has not. */
export function indexTranscript(
  draft: Draft,
  agent: AgentAdapter,
  id: string,
  source: TranscriptSource,
): TranscriptFacts {
  const key = [agent.name, id];
  const row = draft.get<{ state: string; bytes: number }>(
    'SELECT reader_state AS state, reader_bytes AS bytes FROM sessions WHERE agent = ? AND id = ? AND transcript = ?',
    ...key,
    source.previous?.object ?? '',
  );
  const reader = agent.reader(
    {
      turn({ number, prompt, reply, toolCalls, files, usage, status, startedAt, endedAt }) {
        const lists = [toolCalls, files, usage].map((value) => JSON.stringify(value));
        draft.queue(
          'INSERT OR REPLACE INTO turn_results VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)',
          ...key,
          number,
          prompt,
          reply,
          ...lists,
          status,
          startedAt,
          endedAt,
        );
      },
      boundary({ number, afterTurn, trigger, summary, at }) {
        draft.queue(
          'INSERT OR REPLACE INTO compaction_boundaries VALUES (?, ?, ?, ?, ?, ?, ?)',
          ...key,
          number,
          afterTurn,
          trigger,
          summary,
          at,
        );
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
  draft.queue(
    'INSERT OR REPLACE INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)',
    ...key,
    facts.title,
    facts.turns,
    source.modifiedAt,
    object,
    size,
    state,
    start + bytes,
  );
  return facts;
}
