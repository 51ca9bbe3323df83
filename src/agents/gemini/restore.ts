import { appendFileSync, existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Placement, type SavedSession, TRANSCRIPT } from '../../model/agent.js';
import { gathered, readBlocks, sha256 } from '../../store/blocks.js';
import { splitLines } from '../../store/lines.js';
import { writeNewFile } from '../../store/new-file.js';
import type { PathMap } from '../path-map.js';
import { type FileLayout, pathsFor, placeFile, transcriptIn } from '../placing.js';
import { asLines, parseRecord, recordsIn } from '../records.js';
import { mapPaths, type RecordRules } from '../rewrite.js';
import { UUID } from '../session-files.js';
import { readingBy } from '../step-reader.js';
import { decoder } from './decoder.js';
import { findById, sessionsIn, sidecarFolders, transcriptOf } from './find.js';
import { geminiFolder, resumeCommand } from './layout.js';
import { textIn } from './messages.js';
import { claimProjectFolder, projectFolderFor } from './project-folders.js';

export const RECORD_RULES: RecordRules = {
  toolData: ['args', 'response', 'resultDisplay'],
  isOpaque: ({ key, container }) =>
    key === 'thoughtSignature' || key === 'projectHash' || (key === 'data' && container?.key === 'inlineData'),
  isPlainText: (name) => name.startsWith('tool-outputs/'),
};

export const LAYOUT: FileLayout = {
  reader: readingBy(decoder).reader,
  resumeCommand,
  findById,
  pathFor(id, launchFolder) {
    const minute = new Date().toISOString().slice(0, 16).replace(':', '-');
    return join(projectFolderFor(launchFolder), 'chats', `session-${minute}-${id.slice(0, 8)}.jsonl`);
  },
  readAt(id, launchFolder) {
    const session = [...sessionsIn([projectFolderFor(launchFolder)], id)].find((found) => found.id === id);
    return session ? { path: session.path, blocks: readBlocks(transcriptOf(session) ?? session.path) } : null;
  },
};

/** Gemini CLI deletes a session whose last update, by its own records, is over 30 days old. */
export function justUpdated(): unknown {
  return { $set: { lastUpdated: new Date().toISOString() } };
}

/** Its first message names the folder that the session's other files were in. */
function earlierProjectFolder(session: SavedSession): string | undefined {
  for (const { type, content } of recordsIn(transcriptIn(session)))
    if (type !== undefined) return /^The project's temporary directory is: (.+)$/m.exec(textIn(content))?.[1];
  return undefined;
}

function pathsUnder(session: SavedSession, root: string, id: string): PathMap {
  const [from, to] = [earlierProjectFolder(session), projectFolderFor(join(root, session.origin.subfolder))];
  // An id that a person chose could be any word.
  const ids: [string, string][] = UUID.test(session.id) ? [[session.id, id]] : [];
  return pathsFor(
    session,
    { root, agent: { folder: geminiFolder(), usual: '.gemini' } },
    {
      folders: from ? [[from, to]] : [],
      folderNames: ids.map(([old]) => [`session-${old}`, `session-${id}`]),
      names: ids,
    },
  );
}

function* transcriptUnder(session: SavedSession, root: string, id: string, launchFolder: string): Generator<Buffer> {
  const mapped = mapPaths(RECORD_RULES, TRANSCRIPT, transcriptIn(session), pathsUnder(session, root, id));
  let [isFirst, isEnded] = [true, true];
  for (const { bytes, ended } of splitLines(mapped)) {
    const header = isFirst ? parseRecord(bytes) : null;
    yield* header ? asLines([{ ...header, sessionId: id, projectHash: sha256([launchFolder]) }]) : [bytes];
    [isFirst, isEnded] = [false, ended || header !== null];
  }
  if (!isEnded) yield Buffer.from('\n');
  yield* asLines([{ $set: { sessionId: id } }, justUpdated()]);
}

export function place(session: SavedSession, root: string, seed: string): Placement {
  const placement = placeFile(LAYOUT, session, { root, seed }, (id, launchFolder) =>
    gathered(transcriptUnder(session, root, id, launchFolder)),
  );
  const { id, launchFolder } = placement;
  const write = (): void => {
    claimProjectFolder(launchFolder);
    const [folders, paths] = [sidecarFolders(projectFolderFor(launchFolder), id), pathsUnder(session, root, id)];
    // The transcript goes last: once the agent can find the session, all of it is there.
    for (const { name, read } of session.files.filter((file) => dirname(file.name) !== '.')) {
      const [group = '', ...rest] = name.split('/');
      const path = join(folders[group] ?? '', ...rest);
      if (!existsSync(path)) writeNewFile(path, mapPaths(RECORD_RULES, name, read(), paths));
    }
    const present = LAYOUT.readAt(id, launchFolder)?.path;
    if (present?.endsWith('.jsonl')) appendFileSync(present, `\n${JSON.stringify(justUpdated())}\n`);
    placement.write();
  };
  return { ...placement, write };
}
