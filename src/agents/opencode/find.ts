// A session's path is that of our copy of it, or of a file that `opencode export` wrote.
import { existsSync, readFileSync } from 'node:fs';
import type { NativeSession } from '../../model/agent.js';
import { readBlocks } from '../../store/blocks.js';
import { stampAt } from '../../store/cache-file.js';
import { fieldsOf, listOf, parseRecord, textOf } from '../records.js';
import { isAboveProject, isInProject, peek, sessionAt } from '../session-files.js';
import { copyPath } from '../transcript-copy.js';
import { type Source, updateCopy } from './copy.js';
import { keptOfMessage, keptOfSession, messageIn } from './document.js';
import { copyOf } from './hooks.js';
import { SESSION_ID } from './layout.js';
import { lookUp, type SessionRow, withRows } from './rows.js';

const EXPORT_START = /^\ufeff?\s*\{\s*"info"\s*:\s*\{[^{]*?"id"\s*:\s*"(ses_[A-Za-z0-9]{1,64})"/;

const located = ({ id, modifiedMs }: SessionRow): NativeSession => ({ id, path: copyOf(id), modifiedMs });

export function* projectSessions(root: string): Generator<NativeSession> {
  for (const row of lookUp((rows) => rows.sessionsUnder(root)) ?? [])
    if (isInProject(root, row.directory)) yield located(row);
}

function rowOf(id = ''): SessionRow | null {
  return SESSION_ID.test(id) ? lookUp((rows) => rows.session(id)) : null;
}

export function findById(id: string): NativeSession | null {
  const row = rowOf(id);
  return row && located(row);
}

/** Our plugin sets this variable. opencode itself does not tell its shell which session it serves. */
export function callingSession(root: string): NativeSession | null {
  const row = rowOf(process.env.QUICKSAVE_OPENCODE_SESSION);
  return row && (isInProject(root, row.directory) || isAboveProject(root, row.directory)) ? located(row) : null;
}

function exportedId(path: string): string | null {
  const [start] = sessionAt(path, '') ? readBlocks(path, 4096) : [];
  return EXPORT_START.exec(String(start))?.[1] ?? null;
}

function readExport(path: string): Source | null {
  const document = parseRecord(readFileSync(path));
  if (!document) return null;
  const messages = listOf(document.messages).map((message) => keptOfMessage(messageIn(fieldsOf(message))));
  const byId = new Map(messages.map((message) => [String(message.info.id), message]));
  const message: Source['message'] = (id) => byId.get(id) ?? messageIn({});
  return { info: keptOfSession(fieldsOf(document.info)), ids: [...byId.keys()], stampOf: () => '', message };
}

export function openFile(path: string): NativeSession | null {
  const copied = /opencode-(ses_\w+)\.jsonl$/.exec(path)?.[1];
  if (copied && path === copyOf(copied)) return findById(copied);
  const exported = exportedId(path);
  // One that was written through a pipe may be cut short.
  if (exported) return readExport(path) && sessionAt(path, exported);
  const id = sessionAt(path, '') && peek(path, ({ session }) => textOf(fieldsOf(session).id), 1);
  return id && SESSION_ID.test(id) ? sessionAt(path, id) : null;
}

function copyFromDatabase(id: string): string {
  updateCopy(copyOf(id), (copy) =>
    withRows((rows) => {
      const info = rows.info(id);
      if (!info) return;
      copy({
        info,
        ids: rows.messageIds(id),
        stampOf: (one) => rows.stampOf(one),
        message: (one) => rows.message(id, one),
      });
    }),
  );
  return copyOf(id);
}

function isInDatabase({ id, path }: Pick<NativeSession, 'id' | 'path'>): boolean {
  return path === copyOf(id);
}

export function transcriptOf(session: Pick<NativeSession, 'id' | 'path'>): string | null {
  if (isInDatabase(session)) return copyFromDatabase(session.id);
  const source = exportedId(session.path) && readExport(session.path);
  if (!source) return null;
  const path = copyPath('opencode', `${session.path} ${stampAt(session.path)}`);
  updateCopy(path, (copy) => copy(source));
  return path;
}

export function sidecars(session: NativeSession): { name: string; path: string }[] {
  const subagents = isInDatabase(session) ? lookUp((rows) => rows.subagentsOf(session.id)) : null;
  return (subagents ?? [])
    .filter(({ id }) => SESSION_ID.test(id))
    .map(({ id }) => ({ name: `subagents/${id}.jsonl`, path: copyFromDatabase(id) }))
    .filter(({ path }) => existsSync(path));
}
