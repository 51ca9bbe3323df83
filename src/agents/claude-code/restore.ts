import { existsSync, lstatSync, utimesSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { type Placement, type SavedSession, TRANSCRIPT } from '../../model/agent.js';
import { untrusted } from '../../model/errors.js';
import { parentsOf, relativeTo, unsafePathReason } from '../../model/paths.js';
import { readBlocks, sha256 } from '../../store/blocks.js';
import { writeNewFile } from '../../store/new-file.js';
import { isWindowsPath, PathMap } from '../path-map.js';
import { readTranscript } from '../read-transcript.js';
import { findById } from './find.js';
import {
  configFolder,
  folderNameFor,
  idFrom,
  isSessionFileName,
  pathOf,
  projectsFolder,
  resumeCommand,
  SESSION_ID,
} from './layout.js';
import { ClaudeCodeReader } from './reader.js';
import { mapPaths } from './rewrite.js';

interface PlacedFile {
  name: string;
  path: string;
  read(): Iterable<Buffer>;
}

export function unsafeReason({ id, origin, files }: SavedSession): string | null {
  if (!SESSION_ID.test(id)) return `"${id}" is not a session id`;
  if (origin.subfolder !== '' && unsafePathReason(origin.subfolder))
    return `the session's folder "${origin.subfolder}" ${unsafePathReason(origin.subfolder)}`;
  const stray = files.find(({ name }) => !isSessionFileName(name));
  return stray ? `the path "${stray.name}" leaves the agent's session folder` : null;
}

/** The session's files under a given id. Plans are shared by name, so a new id renames them too. */
function filesUnderId(session: SavedSession, root: string, id: string): PlacedFile[] {
  const { roots, home, agentFolder, earlierHome, subfolder } = session.origin;
  const launchFolder = join(root, subfolder);
  const slugs = id === session.id ? [] : session.facts.sidecarKeys.filter((slug) => /^[\w-]+$/.test(slug));
  const renamed = slugs.map((slug): [string, string] => [
    slug,
    `${slug.replace(/-[0-9a-f]{8}$/, '')}-${id.slice(0, 8)}`,
  ]);
  const inside = (folder: string, name: string): string =>
    name === '' ? folder : `${folder}${isWindowsPath(folder) ? '\\' : '/'}${name}`;
  const paths = new PathMap({
    folders: [
      ...roots.map((from): [string, string] => [from, root]),
      [agentFolder, configFolder()],
      [home, homedir()],
      ...(earlierHome
        ? ([
            [inside(earlierHome, '.claude'), configFolder()],
            [earlierHome, homedir()],
          ] as [string, string][])
        : []),
    ],
    folderNames: roots.flatMap((from): [string, string][] => [
      [folderNameFor(from), folderNameFor(root)],
      [folderNameFor(inside(from, subfolder)), folderNameFor(launchFolder)],
    ]),
    names: [[session.id, id], ...renamed],
  });
  const folder = join(projectsFolder(), folderNameFor(launchFolder));
  return session.files.map(({ name, read }) => {
    let placedName = name.startsWith('plans/') ? paths.apply(name) : name;
    // Files that lie beside the transcript are shared by name too. Newer versions look for them in the session's folder.
    if (id !== session.id) placedName = placedName.replace(/^beside\//, 'session/subagents/');
    return { name, path: pathOf(placedName, folder, id), read: () => mapPaths(name, read(), paths) };
  });
}

function holdsSameConversation(path: string, { facts }: SavedSession): boolean {
  const found = readTranscript({ reader: (sink) => new ClaudeCodeReader(sink) }, readBlocks(path));
  return found.messages === facts.messages && found.lastMessageId === facts.lastMessageId;
}

function isTaken({ path, read }: PlacedFile): boolean {
  const stats = lstatSync(path, { throwIfNoEntry: false });
  return stats !== undefined && (!stats.isFile() || sha256(readBlocks(path)) !== sha256(read()));
}

/** People may link the agent's top folders elsewhere. Below the session's own folder, a link could lead anywhere. */
function requireNoLinks(files: PlacedFile[], sessionFolder: string): void {
  for (const { name, path } of files) {
    const inner = relativeTo(dirname(sessionFolder), path);
    const link = parentsOf(inner ?? '').find((parent) =>
      lstatSync(join(dirname(sessionFolder), parent), { throwIfNoEntry: false })?.isSymbolicLink(),
    );
    if (link !== undefined) throw untrusted(`the path "${name}" would be written through the link "${link}"`);
  }
}

export function place(session: SavedSession, root: string, seed: string): Placement {
  const launchFolder = join(root, session.origin.subfolder);
  for (let attempt = 0; ; attempt++) {
    const id = attempt === 0 ? session.id : idFrom(`${seed} ${session.id} ${launchFolder} ${attempt}`);
    const files = filesUnderId(session, root, id);
    const transcript = files.find(({ name }) => name === TRANSCRIPT);
    if (!transcript) throw untrusted('its session has no transcript');
    const sidecars = files.filter((file) => file !== transcript);
    const isNew = !existsSync(transcript.path);
    if (isNew ? findById(id) !== null || sidecars.some(isTaken) : !holdsSameConversation(transcript.path, session))
      continue;
    requireNoLinks(sidecars, transcript.path.slice(0, -'.jsonl'.length));

    const write = (): void => {
      // The transcript goes last: once the agent can find the session, all of it is there.
      for (const { path, read } of [...sidecars, transcript])
        if (!lstatSync(path, { throwIfNoEntry: false })) writeNewFile(path, read());
      // Claude Code deletes old transcripts, and picks the one to continue, by this time.
      utimesSync(transcript.path, new Date(), new Date());
    };
    return { id, isNew, launchFolder, resume: resumeCommand(id), write };
  }
}
