// Putting a session among an agent's files, over nothing that is there.
import { existsSync, utimesSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { type NewSession, type Placement, type SavedSession, type SessionFormat, TRANSCRIPT } from '../model/agent.js';
import { untrusted } from '../model/errors.js';
import { unsafePathReason } from '../model/paths.js';
import { gathered } from '../store/blocks.js';
import { writeNewFile } from '../store/new-file.js';
import { isWindowsPath, type Moves, PathMap } from './path-map.js';
import { readTranscript } from './read-transcript.js';
import { asLines } from './records.js';
import { idFrom } from './session-files.js';

/** Where an agent keeps a session that is one file. */
export interface FileLayout extends Pick<SessionFormat, 'reader' | 'resumeCommand' | 'findById'> {
  /** The file for a new session. */
  pathFor(id: string, launchFolder: string): string;
  /** The session's records, if the agent has it and would resume it in this folder. */
  readAt(id: string, launchFolder: string): { path: string; blocks: Iterable<Buffer> } | null;
  /** Whether the agent still holds this id for a session whose file is gone. */
  isIndexed?(id: string): boolean;
}

export function unsafeSessionReason(
  { id, origin, files }: SavedSession,
  idPattern: RegExp,
  isFileName = (name: string): boolean => name === TRANSCRIPT,
): string | null {
  if (!idPattern.test(id)) return `"${id}" is not a session id`;
  if (origin.subfolder !== '' && unsafePathReason(origin.subfolder))
    return `the session's folder "${origin.subfolder}" ${unsafePathReason(origin.subfolder)}`;
  const stray = files.find(({ name }) => !isFileName(name));
  return stray ? `the path "${stray.name}" leaves the agent's session folder` : null;
}

export function transcriptIn({ files }: SavedSession): Iterable<Buffer> {
  const transcript = files.find(({ name }) => name === TRANSCRIPT);
  if (!transcript) throw untrusted('its session has no transcript');
  return transcript.read();
}

export function inside(folder: string, name: string): string {
  return name === '' ? folder : `${folder}${isWindowsPath(folder) ? '\\' : '/'}${name}`;
}

/** From the paths that a session was written under to this machine's. `usual` is the agent's folder within a home. */
export function pathsFor(
  { origin: { roots, home, agentFolder, earlierHome } }: SavedSession,
  { root, agent }: { root: string; agent?: { folder: string; usual: string } },
  { folders: own = [], folderNames = [], names = [] }: Partial<Moves> = {},
): PathMap {
  const folders: Moves['folders'] = [...roots.map((from): [string, string] => [from, root]), ...own];
  if (agent) folders.push([agentFolder, agent.folder]);
  if (agent && earlierHome) folders.push([inside(earlierHome, agent.usual), agent.folder]);
  for (const from of earlierHome ? [home, earlierHome] : [home]) folders.push([from, homedir()]);
  return new PathMap({ folders, folderNames, names });
}

export function holdsSameConversation(
  agent: Pick<SessionFormat, 'reader'>,
  blocks: Iterable<Buffer>,
  { facts, isUntrusted }: SavedSession,
): boolean {
  const found = readTranscript(agent, blocks);
  // An earlier load paused it, and now the user asks for it.
  if (facts.goal?.isActive && !isUntrusted && found.goal?.isActive === false) return false;
  return found.messages === facts.messages && found.lastMessageId === facts.lastMessageId;
}

/** At first the session's own id, and then others that depend only on what is given. */
export function candidateId({ id }: SavedSession, launchFolder: string, seed: string, attempt: number): string {
  return attempt === 0 ? id : idFrom(`${seed} ${id} ${launchFolder} ${attempt}`);
}

/** Agents delete old transcripts, and pick the one to continue, by this time. */
export function touch(path: string): void {
  utimesSync(path, new Date(), new Date());
}

/** Places a session that is one file. `rewrite` gives its bytes for this machine, under an id. */
export function placeFile(
  layout: FileLayout,
  session: SavedSession,
  { root, seed }: { root: string; seed: string },
  rewrite: (id: string, launchFolder: string) => Iterable<Buffer>,
): Placement {
  const launchFolder = join(root, session.origin.subfolder);
  for (let attempt = 0; ; attempt++) {
    const id = candidateId(session, launchFolder, seed, attempt);
    const present = layout.readAt(id, launchFolder);
    if (present && !holdsSameConversation(layout, present.blocks, session)) continue;
    if (!present && (layout.findById(id) || layout.isIndexed?.(id))) continue;
    const write = (): void =>
      present ? touch(present.path) : writeNewFile(layout.pathFor(id, launchFolder), rewrite(id, launchFolder));
    return { id, isNew: !present, launchFolder, resume: layout.resumeCommand(id), write };
  }
}

/** Places a new session that is one file of these records. */
export function placeRecords(
  layout: Pick<FileLayout, 'pathFor' | 'findById' | 'resumeCommand'>,
  { launchFolder, seed }: NewSession,
  records: (id: string) => Iterable<unknown>,
): Placement {
  const id = idFrom(`new ${seed}`);
  const write = (): void => {
    // A killed load may have got this far.
    if (layout.findById(id)) return;
    const path = layout.pathFor(id, launchFolder);
    if (!existsSync(path)) writeNewFile(path, gathered(asLines(records(id))));
  };
  return { id, isNew: true, launchFolder, resume: layout.resumeCommand(id), write };
}
