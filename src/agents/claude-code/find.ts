import { readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, dirname, isAbsolute, join } from 'node:path';
import type { NativeSession, SessionOrigin } from '../../model/agent.js';
import { parentsOf, relativeTo } from '../../model/paths.js';
import type { TranscriptFacts } from '../../model/turn.js';
import { readBlocks } from '../../store/blocks.js';
import { splitLines } from '../../store/lines.js';
import {
  configFolder,
  encodePath,
  folderNameFor,
  idFrom,
  isSessionFileName,
  listFolder,
  MAX_FOLDER_NAME,
  projectsFolder,
  SESSION_ID,
} from './layout.js';
import { readUserText } from './prompts.js';
import { blocksOf, type Fields, parseRecord, textOf } from './records.js';

const PEEK_BLOCK_BYTES = 16 * 1024;
const PEEK_LINES = 500;
const HOME_IN_PATH = /^(\/(home|Users)\/[^/]+|\/root(?=\/)|[a-z]:[\\/]Users[\\/][^\\/]+)/i;

/** The first value that `pick` finds near the top of a transcript. */
function peek(path: string, pick: (record: Fields) => string | null): string | null {
  let lines = 0;
  for (const { bytes, overlong } of splitLines(readBlocks(path, PEEK_BLOCK_BYTES))) {
    const value = overlong ? null : pick(parseRecord(bytes) ?? {});
    if (value !== null || ++lines === PEEK_LINES) return value;
  }
  return null;
}

function sessionAt(path: string, id = basename(path, '.jsonl')): NativeSession | null {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats?.isFile() ? { id, path, modifiedMs: stats.mtimeMs } : null;
}

function newestFirst(sessions: (NativeSession | null)[]): NativeSession[] {
  return sessions.filter((session) => session !== null).sort((a, b) => b.modifiedMs - a.modifiedMs);
}

/** A worktree that lies inside the project is a project of its own. */
function isInOtherWorktree(root: string, subfolder: string): boolean {
  return [...parentsOf(subfolder), subfolder].some((folder) => {
    const pointer = join(root, folder, '.git');
    return (
      folder !== '' &&
      statSync(pointer, { throwIfNoEntry: false })?.isFile() &&
      /[\\/]worktrees[\\/][^\\/]+\s*$/.test(readFileSync(pointer, 'utf8'))
    );
  });
}

/** A session that only ran `/exit` or `/clear` has no such record. */
function beginsTurn(record: Fields): boolean {
  return (
    record.type === 'assistant' ||
    (record.type === 'user' && !record.isMeta && readUserText(blocksOf(record)).kind === 'prompt')
  );
}

export function* projectSessions(root: string): Generator<NativeSession> {
  const prefix = encodePath(root).slice(0, MAX_FOLDER_NAME);
  const folders = listFolder(projectsFolder()).filter(({ name }) => name.startsWith(prefix));
  const candidates = folders.flatMap(({ name: folder }) =>
    listFolder(join(projectsFolder(), folder))
      .filter(({ name }) => name.endsWith('.jsonl') && SESSION_ID.test(basename(name, '.jsonl')))
      .map(({ name }) => sessionAt(join(projectsFolder(), folder, name))),
  );
  const withoutTurns: NativeSession[] = [];
  for (const session of newestFirst(candidates)) {
    const folder = basename(dirname(session.path));
    const launchFolder = peek(session.path, (record) => textOf(record.cwd));
    const subfolder =
      launchFolder !== null && folderNameFor(launchFolder) === folder ? relativeTo(root, launchFolder) : undefined;
    // Folder names can collide, so the records decide. But a transcript that was moved here by hand still names its old path.
    if (
      subfolder === undefined
        ? folder !== folderNameFor(root)
        : subfolder === null || isInOtherWorktree(root, subfolder)
    )
      continue;
    if (peek(session.path, (record) => (beginsTurn(record) ? 'yes' : null))) yield session;
    else withoutTurns.push(session);
  }
  yield* withoutTurns;
}

export function findById(id: string): NativeSession | null {
  if (!SESSION_ID.test(id)) return null;
  return (
    newestFirst(
      listFolder(projectsFolder())
        .filter((entry) => entry.isDirectory())
        .map(({ name }) => sessionAt(join(projectsFolder(), name, `${id}.jsonl`))),
    )[0] ?? null
  );
}

export function callingSession(root: string): NativeSession | null {
  const id = process.env.CLAUDE_CODE_SESSION_ID;
  if (!id) return null;
  for (const session of projectSessions(root)) if (session.id === id) return session;
  // An agent started in a folder of several projects works on each of them.
  const session = findById(id);
  const launchFolder = session && peek(session.path, (record) => textOf(record.cwd));
  return launchFolder && isAbsolute(launchFolder) && relativeTo(launchFolder, root) !== null ? session : null;
}

export function openFile(path: string): NativeSession | null {
  const named = sessionAt(path);
  const isRecord = (record: Fields): boolean =>
    typeof record.type === 'string' && ['sessionId', 'uuid', 'leafUuid'].some((key) => key in record);
  if (!named || peek(path, (record) => (isRecord(record) ? 'yes' : null)) === null) return null;
  if (SESSION_ID.test(named.id)) return named;
  const recorded = peek(path, ({ sessionId }) =>
    typeof sessionId === 'string' && SESSION_ID.test(sessionId) ? sessionId : null,
  );
  return { ...named, id: recorded ?? idFrom(path) };
}

function filesUnder(folder: string, name: string): { name: string; path: string }[] {
  return listFolder(folder).flatMap((entry) => {
    const file = { name: `${name}/${entry.name}`, path: join(folder, entry.name) };
    // `model-calls` is a debugging log that a resume never reads.
    if (entry.isDirectory() && entry.name !== 'model-calls') return filesUnder(file.path, file.name);
    return entry.isFile() ? [file] : [];
  });
}

export function sidecars(
  { id, path }: NativeSession,
  { sidecarKeys }: Pick<TranscriptFacts, 'sidecarKeys'>,
): { name: string; path: string }[] {
  const folder = dirname(path);
  const config = basename(dirname(folder)) === 'projects' ? dirname(dirname(folder)) : configFolder();
  const isOurPlan = (name: string): boolean =>
    sidecarKeys.some((slug) => name === `plans/${slug}.md` || name.startsWith(`plans/${slug}-agent-`));
  const beside = listFolder(folder)
    .filter((entry) => entry.isFile() && /^agent-.*\.jsonl$/.test(entry.name))
    .map(({ name }) => ({ name: `beside/${name}`, path: join(folder, name) }))
    .filter((file) => file.path !== path && peek(file.path, (record) => textOf(record.sessionId)) === id);
  return [
    ...filesUnder(join(folder, id), 'session'),
    ...filesUnder(join(config, 'tasks', id), 'tasks'),
    ...(sidecarKeys.length > 0 ? filesUnder(join(config, 'plans'), 'plans').filter(({ name }) => isOurPlan(name)) : []),
    ...beside,
  ].filter(({ name }) => isSessionFileName(name));
}

export function originOf(root: string, { launchFolder }: TranscriptFacts): SessionOrigin {
  const here = { roots: [root], home: homedir(), agentFolder: configFolder(), subfolder: '' };
  if (launchFolder === null) return here;
  const isLocalPath = isAbsolute(launchFolder);
  const subfolder = isLocalPath ? relativeTo(root, launchFolder) : null;
  if (subfolder !== null) return { ...here, subfolder };
  // Started above the project, its records name the project by its own path.
  if (isLocalPath && relativeTo(launchFolder, root) !== null) return here;
  // It was recorded somewhere else, so that place stands for the project.
  const isUnderHome = isLocalPath && relativeTo(here.home, launchFolder) !== null;
  const home = isUnderHome ? undefined : HOME_IN_PATH.exec(launchFolder)?.[0];
  return { ...here, roots: [launchFolder, root], earlierHome: home };
}
