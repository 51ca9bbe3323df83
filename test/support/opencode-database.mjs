// The rows that opencode keeps, in the shape that it writes them, for tests that do not need the real program.
import { mkdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';

const SCHEMA = `
  PRAGMA journal_mode = WAL;
  CREATE TABLE session (id TEXT PRIMARY KEY, parent_id, slug, directory, title, version, share_url, revert, permission,
    agent, model, time_created, time_updated);
  CREATE TABLE message (id TEXT PRIMARY KEY, session_id, time_created, time_updated, data);
  CREATE TABLE part (id TEXT PRIMARY KEY, message_id, session_id, time_updated, data);
  CREATE INDEX session_parent_idx ON session (parent_id);
  CREATE INDEX message_session_time_created_id_idx ON message (session_id, time_created, id);
  CREATE INDEX part_message_id_id_idx ON part (message_id, id);
  CREATE TABLE credential (value);`;
const TOKENS = { input: 10, output: 2, reasoning: 1, cache: { read: 3, write: 4 } };

export const text = (words, more) => ({ type: 'text', text: words, ...more });
export const tool = (callID, name, input, state) => ({
  type: 'tool',
  tool: name,
  callID,
  state: { status: 'completed', input, output: 'ok', title: '', metadata: {}, time: { start: 1, end: 2 }, ...state },
});

export class RecordedSession {
  id = 'ses_0123456789abRecorded000000';
  clock = Date.now() - 60_000;
  #count = 0;

  constructor(project, { version = '1.19.5' } = {}) {
    this.project = project;
    this.path = project.machine.home.at('.local/share/opencode/opencode.db');
    mkdirSync(dirname(this.path), { recursive: true });
    this.database = new DatabaseSync(this.path);
    this.database.exec(SCHEMA);
    const columns = 'id, slug, directory, title, version, time_created, time_updated';
    const values = [this.id, 'calm-sea', project.path, 'Work', version, this.clock, this.clock];
    this.run(`INSERT INTO session (${columns}) VALUES (?, ?, ?, ?, ?, ?, ?)`, ...values);
  }

  run(sql, ...values) {
    this.database.prepare(sql).run(...values);
  }

  /** Writes a message, or writes it again under the `id` that it was given. */
  put({ id = `msg_${1000 + this.#count++}`, ...info }, parts) {
    const created = this.database.prepare('SELECT time_created AS ms FROM message WHERE id = ?').get(id)?.ms;
    const now = ++this.clock;
    const time = { created: created ?? now, completed: info.finish || info.error ? now : undefined };
    const data = JSON.stringify({ ...info, agent: 'build', time });
    this.run('REPLACE INTO message VALUES (?, ?, ?, ?, ?)', id, this.id, time.created, now, data);
    for (const [at, part] of parts.entries())
      this.run('REPLACE INTO part VALUES (?, ?, ?, ?, ?)', `prt_${id}${at}`, id, this.id, now, JSON.stringify(part));
    this.run('UPDATE session SET time_updated = ?', Date.now());
    return id;
  }

  user(...parts) {
    const given = parts.map((part) => (typeof part === 'string' ? text(part) : part));
    this.promptId = this.put({ role: 'user', model: { providerID: 'gone', modelID: 'old' } }, given);
    return this.promptId;
  }

  assistant(parts, info = { finish: 'stop' }) {
    const { path } = this.project;
    const usual = { providerID: 'gone', modelID: 'old', mode: 'build', path: { cwd: path, root: path }, cost: 0 };
    return this.put({ role: 'assistant', parentID: this.promptId, ...usual, tokens: TOKENS, ...info }, parts);
  }

  turn(prompt, reply = 'Done.') {
    const id = this.user(prompt);
    this.assistant([text(reply)]);
    return id;
  }
}
