import { basename, dirname, join } from 'node:path';
import type { NativeSession } from '../../model/agent.js';
import type { TranscriptFacts } from '../../model/turn.js';
import { type Fields, textOf } from '../records.js';
import {
  filesUnder,
  idFrom,
  isAboveProject,
  isInProject,
  listFolder,
  newestFirst,
  peek,
  sessionAt,
  UUID,
} from '../session-files.js';
import {
  configFolder,
  encodePath,
  folderNameFor,
  isSessionFileName,
  MAX_FOLDER_NAME,
  projectsFolder,
} from './layout.js';
import { readUserText } from './prompts.js';
import { blocksOf } from './records.js';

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
      .filter(({ name }) => name.endsWith('.jsonl') && UUID.test(basename(name, '.jsonl')))
      .map(({ name }) => sessionAt(join(projectsFolder(), folder, name), basename(name, '.jsonl'))),
  );
  const withoutTurns: NativeSession[] = [];
  for (const session of newestFirst(candidates)) {
    const folder = basename(dirname(session.path));
    const launchFolder = peek(session.path, (record) => textOf(record.cwd));
    // Folder names can collide, so the records decide. But a transcript that was moved here by hand still names its old path.
    const isInPlace = launchFolder !== null && folderNameFor(launchFolder) === folder;
    if (isInPlace ? !isInProject(root, launchFolder) : folder !== folderNameFor(root)) continue;
    if (peek(session.path, (record) => (beginsTurn(record) ? 'yes' : null))) yield session;
    else withoutTurns.push(session);
  }
  yield* withoutTurns;
}

export function findById(id: string): NativeSession | null {
  if (!UUID.test(id)) return null;
  return (
    newestFirst(
      listFolder(projectsFolder())
        .filter((entry) => entry.isDirectory())
        .map(({ name }) => sessionAt(join(projectsFolder(), name, `${id}.jsonl`), id)),
    )[0] ?? null
  );
}

export function callingSession(root: string): NativeSession | null {
  const id = process.env.CLAUDE_CODE_SESSION_ID;
  if (!id) return null;
  for (const session of projectSessions(root)) if (session.id === id) return session;
  const session = findById(id);
  const launchFolder = session && peek(session.path, (record) => textOf(record.cwd));
  return isAboveProject(root, launchFolder) ? session : null;
}

export function openFile(path: string): NativeSession | null {
  const named = sessionAt(path, basename(path, '.jsonl'));
  const isRecord = (record: Fields): boolean =>
    typeof record.type === 'string' && ['sessionId', 'uuid', 'leafUuid'].some((key) => key in record);
  if (!named || peek(path, (record) => (isRecord(record) ? 'yes' : null)) === null) return null;
  if (UUID.test(named.id)) return named;
  const recorded = peek(path, ({ sessionId }) =>
    typeof sessionId === 'string' && UUID.test(sessionId) ? sessionId : null,
  );
  return { ...named, id: recorded ?? idFrom(path) };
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
    // The rest of that folder is debugging logs, which a resume never reads.
    ...['subagents', 'tool-results', 'workflows'].flatMap((name) =>
      filesUnder(join(folder, id, name), `session/${name}`),
    ),
    ...filesUnder(join(config, 'tasks', id), 'tasks'),
    ...(sidecarKeys.length > 0 ? filesUnder(join(config, 'plans'), 'plans').filter(({ name }) => isOurPlan(name)) : []),
    ...beside,
  ].filter(({ name }) => isSessionFileName(name));
}
