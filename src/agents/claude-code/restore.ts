import { existsSync, lstatSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { type Placement, type SavedSession, TRANSCRIPT } from '../../model/agent.js';
import { untrusted } from '../../model/errors.js';
import { parentsOf, relativeTo } from '../../model/paths.js';
import { gathered, readBlocks, sha256 } from '../../store/blocks.js';
import { writeNewFile } from '../../store/new-file.js';
import { candidateId, holdsSameConversation, inside, pathsFor, touch, transcriptIn } from '../placing.js';
import { mapPaths, type RecordRules } from '../rewrite.js';
import { autonomyIn, outOfWorktree, withoutAutonomy } from './autonomy.js';
import { findById } from './find.js';
import { configFolder, folderNameFor, pathOf, projectsFolder, resumeCommand } from './layout.js';
import { readerOf } from './reader.js';
import { rechained } from './rewinds.js';

interface PlacedFile {
  name: string;
  path: string;
  read(): Iterable<Buffer>;
}

export const RECORD_RULES: RecordRules = {
  toolData: ['input', 'toolUseResult'],
  isSigned: ({ type, key }) => (type === 'thinking' || type === 'redacted_thinking') && key === 'content',
  isOpaque: ({ key, container }) =>
    key === 'base64' || key === 'encrypted_content' || (key === 'data' && container?.type === 'base64'),
  isPlainText: (name) => name.startsWith('session/tool-results/'),
};

/** The session's files under a given id. Plans are shared by name, so a new id renames them too. */
function filesUnderId(session: SavedSession, root: string, id: string): PlacedFile[] {
  const { roots, subfolder } = session.origin;
  const launchFolder = join(root, subfolder);
  const slugs = id === session.id ? [] : session.facts.sidecarKeys.filter((slug) => /^[\w-]+$/.test(slug));
  const renamed = slugs.map((slug): [string, string] => [
    slug,
    `${slug.replace(/-[0-9a-f]{8}$/, '')}-${id.slice(0, 8)}`,
  ]);
  const paths = pathsFor(
    session,
    { root, agent: { folder: configFolder(), usual: '.claude' } },
    {
      folderNames: roots.flatMap((from): [string, string][] => [
        [folderNameFor(from), folderNameFor(root)],
        [folderNameFor(inside(from, subfolder)), folderNameFor(launchFolder)],
      ]),
      names: [[session.id, id], ...renamed],
    },
  );
  const folder = join(projectsFolder(), folderNameFor(launchFolder));
  return session.files.map(({ name, read }) => {
    let placedName = name.startsWith('plans/') ? paths.apply(name) : name;
    // Files that lie beside the transcript are shared by name too. Newer versions look for them in the session's folder.
    if (id !== session.id) placedName = placedName.replace(/^beside\//, 'session/subagents/');
    const tamed = (): Iterable<Buffer> => outOfWorktree(session.isUntrusted ? withoutAutonomy(read()) : read(), root);
    const fitted = name === TRANSCRIPT ? (): Iterable<Buffer> => gathered(tamed()) : read;
    return { name, path: pathOf(placedName, folder, id), read: () => mapPaths(RECORD_RULES, name, fitted(), paths) };
  });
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

export function place(saved: SavedSession, root: string, seed: string): Placement {
  const mended = rechained(() => transcriptIn(saved));
  const session = {
    ...saved,
    files: saved.files.map((file) => (mended && file.name === TRANSCRIPT ? { ...file, read: mended } : file)),
  };
  const launchFolder = join(root, session.origin.subfolder);
  const autonomy = autonomyIn(transcriptIn(session));
  for (let attempt = 0; ; attempt++) {
    const id = candidateId(session, launchFolder, seed, attempt);
    const files = filesUnderId(session, root, id);
    const transcript = files.find(({ name }) => name === TRANSCRIPT);
    if (!transcript) throw untrusted('its session has no transcript');
    const sidecars = files.filter((file) => file !== transcript);
    const isNew = !existsSync(transcript.path);
    const isFit = isNew
      ? findById(id) === null && !sidecars.some(isTaken)
      : holdsSameConversation({ reader: readerOf }, readBlocks(transcript.path), session) &&
        !(mended && rechained(() => readBlocks(transcript.path)));
    if (!isFit) continue;
    const kept = isNew
      ? session.isUntrusted
        ? []
        : autonomy
      : autonomyIn(autonomy.length > 0 ? readBlocks(transcript.path) : []);
    const leftOut = kept.length === 0 ? autonomy : [];
    // An earlier load left it out, and now the user asks for it.
    if (leftOut.length > 0 && !session.isUntrusted) continue;
    requireNoLinks(sidecars, transcript.path.slice(0, -'.jsonl'.length));

    const write = (): void => {
      // The transcript goes last: once the agent can find the session, all of it is there.
      for (const { path, read } of [...sidecars, transcript])
        if (!lstatSync(path, { throwIfNoEntry: false })) writeNewFile(path, read());
      touch(transcript.path);
    };
    return { id, isNew, launchFolder, resume: resumeCommand(id), leftOut, write };
  }
}
