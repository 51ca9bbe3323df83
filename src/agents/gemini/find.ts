import { existsSync, readFileSync, renameSync, rmSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import type { NativeSession } from '../../model/agent.js';
import { readBlocks, writeBlocks } from '../../store/blocks.js';
import { asLines, listOf, parseRecord } from '../records.js';
import { filesUnder, isInProject, listFolder, newestFirst, peek, sessionAt } from '../session-files.js';
import { copyPath, makeRoomFor } from '../transcript-copy.js';
import { isSessionContext } from './messages.js';
import { projectFolders } from './project-folders.js';

/** The name in a save of a session that an older version kept as one JSON document. */
export const ORIGINAL = 'original.json';
const HEAD_BYTES = 2048;

const isDocument = (path: string): boolean => path.endsWith('.json');

/** Both formats start with these keys, so neither has to be read through. */
function idIn(path: string): string | null {
  const [head = ''] = readBlocks(path, HEAD_BYTES);
  const text = head.toString();
  return /^\W*"sessionId"|"projectHash"\s*:/.test(text) && !/^[^\n]*"uuid":/.test(text)
    ? (/"sessionId"\s*:\s*"([\w-]+)"/.exec(text)?.[1] ?? null)
    : null;
}

export function openFile(path: string): NativeSession | null {
  const file = sessionAt(path, '');
  const id = file && idIn(path);
  return file && id ? { ...file, id } : null;
}

/** A resume leaves a file with the session's id and nothing said in it, and an older document beside its successor. */
function isLive(path: string): boolean {
  if (isDocument(path)) return !existsSync(`${path}l`);
  const isTalk = (record: Record<string, unknown>): true | null =>
    ('type' in record && !isSessionContext(record)) || listOf(record.messages).length > 0 || null;
  return peek(path, isTalk) !== null;
}

export function* sessionsIn(folders: readonly string[], idStart = ''): Generator<NativeSession> {
  const files = folders.flatMap((folder) =>
    listFolder(join(folder, 'chats'))
      .filter(({ name }) => /^session-.*\.jsonl?$/.test(name) && name.includes(`${idStart.slice(0, 8)}.json`))
      .map(({ name }) => sessionAt(join(folder, 'chats', name), '')),
  );
  const seen = new Set<string>();
  for (const { path } of newestFirst(files)) {
    const session = openFile(path);
    if (!session?.id.startsWith(idStart) || seen.has(session.id) || !isLive(path)) continue;
    seen.add(session.id);
    yield session;
  }
}

export function projectSessions(root: string): Iterable<NativeSession> {
  const folders = projectFolders(root).filter(({ owner }) => owner !== null && isInProject(root, owner));
  return sessionsIn(folders.map(({ path }) => path));
}

export function findById(id: string): NativeSession | null {
  const all = projectFolders().map(({ path }) => path);
  return [...sessionsIn(all, id)].find((session) => session.id === id) ?? null;
}

/** Its shell is told no session, but the one that has just made a call is the one last written to. */
export function callingSession(root: string): NativeSession | null {
  const [latest = null] = process.env.GEMINI_CLI === '1' ? projectSessions(root) : [];
  return latest;
}

/** A document is rewritten whole at each change, and so is its copy. One that cannot be read is saved as it is. */
export function transcriptOf({ path }: Pick<NativeSession, 'path'>): string | null {
  const stats = isDocument(path) ? statSync(path, { throwIfNoEntry: false }) : undefined;
  if (!stats) return null;
  const copy = copyPath('gemini', `${path} ${stats.size} ${stats.mtimeMs}`);
  if (existsSync(copy)) return copy;
  const { messages, ...header } = parseRecord(readFileSync(path)) ?? {};
  if (!Array.isArray(messages)) return null;
  const partial = `${copy}.${process.pid}`;
  makeRoomFor(copy);
  rmSync(partial, { force: true });
  writeBlocks(partial, asLines([header, ...messages, { $set: { lastUpdated: header.lastUpdated } }]));
  renameSync(partial, copy);
  return copy;
}

/** Where each group of files that belong with a session lies, in its project's folder. */
export function sidecarFolders(folder: string, id: string): Record<string, string> {
  return {
    subagents: join(folder, 'chats', id),
    'tool-outputs': join(folder, 'tool-outputs', `session-${id}`),
    session: join(folder, id),
  };
}

export function sidecars({ id, path }: NativeSession): { name: string; path: string }[] {
  const groups =
    basename(dirname(path)) === 'chats'
      ? sidecarFolders(dirname(dirname(path)), id)
      : { subagents: path.replace(/\.jsonl?$/, '') };
  return [
    ...(isDocument(path) ? [{ name: ORIGINAL, path }] : []),
    ...Object.entries(groups).flatMap(([name, folder]) => filesUnder(folder, name)),
  ];
}
