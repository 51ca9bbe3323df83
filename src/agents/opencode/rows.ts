// opencode's database also holds credentials. It is opened read-only, and only its sessions, messages and parts are read.
import { messageOf, QuicksaveError } from '../../model/errors.js';
import { Database } from '../../store/database.js';
import { type Fields, parseRecord } from '../records.js';
import { keptOfMessage, keptOfSession, type NativeMessage } from './document.js';
import { databasePath } from './layout.js';

const PATIENCE_MS = 2000;

export interface SessionRow {
  id: string;
  directory: string;
  modifiedMs: number;
}

const ROW = 'SELECT id, directory, time_updated AS modifiedMs FROM session';

/** Its columns hold JSON, or nothing. */
function parsed(column: unknown): unknown {
  return parseRecord(Buffer.from(`{"value":${column}}`))?.value;
}

export class Rows {
  constructor(private readonly database: Database) {}

  /** The user's own sessions that have begun, in folders whose path starts like this, the latest first. */
  sessionsUnder(folder: string): SessionRow[] {
    return this.database.all(
      `${ROW} WHERE parent_id IS NULL AND instr(replace(directory, '\\', '/'), ?) = 1
         AND EXISTS (SELECT 1 FROM message WHERE session_id = session.id) ORDER BY time_updated DESC`,
      folder.replaceAll('\\', '/'),
    );
  }

  session(id: string): SessionRow | null {
    return this.database.get<SessionRow>(`${ROW} WHERE id = ?`, id) ?? null;
  }

  subagentsOf(id: string): SessionRow[] {
    const children = this.database.all<SessionRow>(`${ROW} WHERE parent_id = ? ORDER BY time_created`, id);
    return children.flatMap((child) => [child, ...this.subagentsOf(child.id)]);
  }

  /** The models that the latest sessions here were last run on. */
  lastModels(): unknown[] {
    const sql = 'SELECT model FROM session WHERE model IS NOT NULL ORDER BY time_updated DESC LIMIT 50';
    return this.database.all<Fields>(sql).map(({ model }) => parsed(model));
  }

  info(id: string): Fields | null {
    const row = this.database.get<Fields>('SELECT * FROM session WHERE id = ?', id);
    if (!row) return null;
    const [model, revert, permission] = [row.model, row.revert, row.permission].map(parsed);
    const time = { created: row.time_created, updated: row.time_created };
    return keptOfSession({ ...row, parentID: row.parent_id, model, revert, permission, time });
  }

  /** In opencode's order. They come as one value, since the driver is slow to give thousands of rows. */
  messageIds(sessionId: string): string[] {
    const ordered = 'SELECT id FROM message WHERE session_id = ? ORDER BY time_created, id';
    const row = this.database.get<{ ids: string }>(`SELECT json_group_array(id) AS ids FROM (${ordered})`, sessionId);
    return JSON.parse(row?.ids ?? '[]') as string[];
  }

  /** Changes whenever the message or one of its parts does, but for the diffs that opencode keeps adding to a prompt. */
  stampOf(messageId: string): string {
    const sql = `SELECT iif(data LIKE '{"role":"user"%', '', time_updated || ' ' || octet_length(data)) || ' ' || (
        SELECT total(time_updated % 1000000007) || ' ' || total(octet_length(data)) FROM part WHERE message_id = message.id
      ) AS stamp FROM message WHERE id = ?`;
    return this.database.get<{ stamp: string }>(sql, messageId)?.stamp ?? '';
  }

  message(sessionID: string, messageID: string): NativeMessage {
    const read = (sql: string): Fields[] =>
      this.database
        .all<{ id: string; data: string }>(sql, messageID)
        .map(({ id, data }) => ({ ...parseRecord(Buffer.from(data)), id, sessionID }));
    const [info = {}] = read('SELECT id, data FROM message WHERE id = ?');
    const parts = read('SELECT id, data FROM part WHERE message_id = ? ORDER BY id');
    return keptOfMessage({ info, parts: parts.map((part) => ({ ...part, messageID })) });
  }
}

/** Null where opencode has no database. `use` sees it as it stood at one moment. */
export function withRows<Result>(use: (rows: Rows) => Result): Result | null {
  const path = databasePath();
  if (path === null) return null;
  let database: Database | undefined;
  try {
    database = new Database(path, PATIENCE_MS, { isReadOnly: true });
    // Fails on a layout that is not known, so that no session is listed that could not be read.
    database.exec('BEGIN; SELECT message.data, part.data, message_id FROM session, message, part LIMIT 0');
    return use(new Rows(database));
  } catch (error) {
    if (!(error instanceof QuicksaveError) || !error.message.includes(path)) throw error;
    // The usual advice is for a store of ours.
    const cause = messageOf(error).replace(/^The store .*?: /, '');
    throw new UnreadableDatabase(
      'agent-failed',
      `opencode's database ${path} could not be read: ${cause}`,
      'Check that opencode starts. If it has been upgraded, upgrade Quicksave too.',
    );
  } finally {
    database?.close();
  }
}

class UnreadableDatabase extends QuicksaveError {}

/** For looking around, where a fault of opencode's must not get in the way of the other agents. */
export function lookUp<Result>(use: (rows: Rows) => Result): Result | null {
  try {
    return withRows(use);
  } catch (error) {
    if (error instanceof UnreadableDatabase) return null;
    throw error;
  }
}
