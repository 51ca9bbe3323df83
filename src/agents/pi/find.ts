import { join } from 'node:path';
import type { NativeSession } from '../../model/agent.js';
import { textOf } from '../records.js';
import { isAboveProject, isInProject, listFolder, newestFirst, peek, sessionAt } from '../session-files.js';
import { chosenFolder, folderNameFor, SESSION_ID, sessionsFolder } from './layout.js';

function headerOf(path: string): { id: string; cwd: string } | null {
  const read = ({ type, id, cwd }: Record<string, unknown>) =>
    type === 'session' && SESSION_ID.test(textOf(id) ?? '') ? { id: String(id), cwd: textOf(cwd) ?? '' } : null;
  return sessionAt(path, '') && peek(path, read, 1);
}

function filesIn(folders: (string | null)[], ending = '.jsonl'): string[] {
  return [...new Set(folders)].flatMap((folder) =>
    folder === null ? [] : listFolder(folder).flatMap(({ name }) => (name.endsWith(ending) ? join(folder, name) : [])),
  );
}

function foldersStarting(prefix: string): string[] {
  const top = sessionsFolder();
  return listFolder(top).flatMap(({ name }) => (name.startsWith(prefix) ? join(top, name) : []));
}

/** Different paths can share a folder's name, so each file's header decides. */
export function* projectSessions(root: string): Generator<NativeSession> {
  const files = filesIn([...foldersStarting(folderNameFor(root).slice(0, -1)), chosenFolder(root)]);
  for (const file of newestFirst(files.map((path) => sessionAt(path, '')))) {
    const header = headerOf(file.path);
    if (header && isInProject(root, header.cwd)) yield { ...file, id: header.id };
  }
}

export function openFile(path: string): NativeSession | null {
  const header = headerOf(path);
  return header && sessionAt(path, header.id);
}

export function findById(id: string, launchFolder = process.cwd()): NativeSession | null {
  const files = SESSION_ID.test(id)
    ? filesIn([...foldersStarting(''), chosenFolder(launchFolder)], `_${id}.jsonl`)
    : [];
  return newestFirst(files.map(openFile))[0] ?? null;
}

/** The session, if it was started in exactly this folder. pi would run the tools of any other in that one's own. */
export function findAt(id: string, launchFolder: string): NativeSession | null {
  const folders = [join(sessionsFolder(), folderNameFor(launchFolder)), chosenFolder(launchFolder)];
  const path = filesIn(folders, `_${id}.jsonl`).find((file) => headerOf(file)?.cwd === launchFolder);
  return path === undefined ? null : openFile(path);
}

/** The renamed pi sets this variable, and our extension does so for the older one. */
export function callingSession(root: string): NativeSession | null {
  const path = process.env.PI_SESSION_FILE;
  const header = path ? headerOf(path) : null;
  const isOurs = header && (isInProject(root, header.cwd) || isAboveProject(root, header.cwd));
  return path && isOurs ? sessionAt(path, header.id) : null;
}
