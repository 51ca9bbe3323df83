import type { NativeSession } from '../../model/agent.js';
import { systemCode } from '../../model/errors.js';
import { readCache, writeCache } from '../../store/cache-file.js';
import { splitLines } from '../../store/lines.js';
import { type Fields, fieldsOf, parseRecord, textOf } from '../records.js';
import { isAboveProject, isInProject, newestFirst, sessionAt, UUID } from '../session-files.js';
import { copyPath, makeRoomFor } from '../transcript-copy.js';
import { presentForm, rolloutBlocks } from './compressed.js';
import { activeRollouts, allRollouts, codexHome, type Rollout } from './layout.js';

/** Fewer than this are read again sooner than the cache is written. */
const WORTH_CACHING = 20;
const NONE = '';

export function metaOf(path: string): Fields | null {
  try {
    const [line] = splitLines(rolloutBlocks(path));
    const { type, payload } = (line && !line.overlong && parseRecord(line.bytes)) || {};
    return type === 'session_meta' ? fieldsOf(payload) : null;
  } catch (error) {
    // Codex has just archived it, or `sudo codex` wrote it.
    if (systemCode(error)) return null;
    throw error;
  }
}

/** The file that each thread goes on in. Codex's ids sort by time. */
export function currentOf(rollouts: Rollout[]): Rollout[] {
  const rank = ({ threadId, fileId }: Rollout): string => (fileId === threadId ? '' : fileId);
  const current = new Map<string, Rollout>();
  for (const rollout of rollouts) {
    const rival = current.get(rollout.threadId);
    if (!rival || rank(rollout) > rank(rival)) current.set(rollout.threadId, rollout);
  }
  return [...current.values()];
}

function launchFolderIn(meta: Fields): string {
  return 'subagent' in fieldsOf(meta.source) ? NONE : (textOf(meta.cwd) ?? NONE);
}

/** Codex files all projects' rollouts together, and only the first line of each says whose it is. That line never changes. */
export function fromFirstLines(
  topic: string,
  rollouts: Rollout[],
  pick: (meta: Fields) => string,
): Map<string, string | undefined> {
  const cache = copyPath('codex', `${topic} in ${codexHome()}`);
  const known = new Map(rollouts.length < WORTH_CACHING ? [] : readCache<[string, string][]>(cache));
  const read = ({ path }: Rollout): string | undefined => {
    const meta = metaOf(path);
    return meta ? pick(meta) : undefined;
  };
  const values = new Map(rollouts.map((one) => [one.fileId, known.get(one.fileId) ?? read(one)]));
  const found = [...values].filter(([, value]) => value !== undefined);
  if (found.filter(([id]) => !known.has(id)).length < WORTH_CACHING) return values;
  try {
    makeRoomFor(cache);
    writeCache(cache, found);
  } catch (error) {
    if (!systemCode(error)) throw error;
  }
  return values;
}

export function projectSessions(root: string): NativeSession[] {
  const rollouts = currentOf(activeRollouts());
  const folders = fromFirstLines('launch folders', rollouts, launchFolderIn);
  const ours = new Set([...new Set(folders.values())].filter((folder) => folder && isInProject(root, folder)));
  return newestFirst(
    rollouts
      .filter(({ fileId }) => ours.has(folders.get(fileId)))
      .map(({ path, threadId }) => sessionAt(path, threadId)),
  );
}

export function findById(id: string): NativeSession | null {
  const [rollout] = UUID.test(id) ? currentOf(allRollouts().filter(({ threadId }) => threadId === id)) : [];
  return rollout ? sessionAt(rollout.path, id) : null;
}

export function callingSession(root: string): NativeSession | null {
  // In a subagent's shell the two differ, and the first is the user's thread.
  const session = findById(process.env.CODEX_SESSION_ID || process.env.CODEX_THREAD_ID || '');
  const folder = session && textOf(metaOf(session.path)?.cwd);
  return folder && (isInProject(root, folder) || isAboveProject(root, folder)) ? session : null;
}

export function openFile(given: string): NativeSession | null {
  const path = presentForm(given);
  const id = sessionAt(path, '') && textOf(metaOf(path)?.id);
  return id && UUID.test(id) ? sessionAt(path, id) : null;
}
