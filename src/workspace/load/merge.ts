import { rmSync } from 'node:fs';
import { join } from 'node:path';
import type { LoadContext } from '../../model/bucket.js';
import { covers } from '../../model/paths.js';
import type { Objects } from '../../model/storage.js';
import { shortId } from '../../model/text.js';
import { readBlocks, writeBlocks } from '../../store/blocks.js';
import { resolveCommit } from '../git/commits.js';
import { Git } from '../git/git.js';
import { type Content, objectOf, repositoryIn, type SavedRepository, type WorkspaceManifest } from '../manifest.js';
import { SavedTree } from '../saved-tree.js';
import type { Destination } from './destinations.js';
import type { Sides } from './file-steps.js';

type Context = LoadContext<WorkspaceManifest>;
type File = Extract<Content, { type: 'file' }>;

/** The last state that both sides had: their nearest common save, or failing that their common commits. */
export async function findMergeBase(
  destinations: Destination[],
  saved: SavedTree,
  ancestor: WorkspaceManifest | undefined,
  context: Context,
): Promise<SavedTree> {
  if (ancestor) {
    const reachable = destinations.map(({ saved: { path }, git }) => {
      const commit = repositoryIn(ancestor, path)?.commit;
      return commit ? resolveCommit(git, commit) : 'no commit is needed';
    });
    if (!(await Promise.all(reachable)).includes(null))
      return new SavedTree(ancestor, saved.gits, context.draft.objects);
  }
  const repositories: SavedRepository[] = [];
  for (const { saved: theirs, present, git } of destinations) {
    const commit =
      theirs.commit && present?.commit ? await git.lookUp(['merge-base', theirs.commit, present.commit]) : null;
    repositories.push({ ...theirs, commit, staged: [], skipWorktree: [], assumeUnchanged: [] });
  }
  return new SavedTree(
    { scope: 'project', repositories, files: [], leftOut: [], missing: [] },
    saved.gits,
    context.draft.objects,
  );
}

/** Machines differ in umask, so of a mode only the executable bit counts as a change. */
function isSame(a: Content | null, b: Content | null): boolean {
  const describe = (content: Content | null): string =>
    objectOf(content)
      ? `${content?.type} ${objectOf(content)} ${content?.type === 'file' && (content.mode & 0o100) !== 0}`
      : 'no file';
  return describe(a) === describe(b);
}

/** Null for content that git cannot merge by line. */
async function mergeLines(
  ours: File,
  base: Content | null,
  theirs: File,
  scratch: string,
  objects: Objects,
): Promise<{ content: File; clean: boolean } | null> {
  const files = { here: ours, base, save: theirs };
  for (const [name, content] of Object.entries(files)) {
    rmSync(join(scratch, name), { force: true });
    writeBlocks(join(scratch, name), content?.type === 'file' ? objects.read(content.object) : []);
  }
  const { code } = await new Git(scratch).attempt(['merge-file', '--quiet', ...Object.keys(files)]);
  if (code === null || code > 127) return null;
  const modeIsOurs = base?.type !== 'file' || (base.mode & 0o100) === (theirs.mode & 0o100);
  const content: File = {
    type: 'file',
    mode: modeIsOurs ? ours.mode : theirs.mode,
    ...objects.put(readBlocks(join(scratch, 'here'))),
  };
  return { content, clean: code === 0 };
}

/** Applies the save's changes since `base` to the files here. Where both sides changed a thing, both are kept. */
export async function mergeTrees(
  paths: string[],
  base: SavedTree,
  { saved, disk, notInSave }: Sides,
  context: Context,
): Promise<{ wanted: Map<string, Content | null>; conflicts: string[]; warnings: string[] }> {
  const { objects } = context.draft;
  const [bases, theirSide] = [await base.resolve(paths), await saved.resolve(paths)];
  const wanted = new Map<string, Content | null>();
  const reasons = new Map<string, string>();
  for (const [path, theirs] of theirSide) {
    const original = bases.get(path) ?? null;
    if (isSame(theirs, original) || (!saved.entries.has(path) && covers(notInSave, path) && base.entries.has(path)))
      continue;
    const ours = disk.read(path, (bytes) => objects.put(bytes));
    if (isSame(ours, theirs)) continue;
    if (isSame(ours, original)) wanted.set(path, theirs);
    else if (objectOf(theirs) === null) reasons.set(path, 'the save deletes it and you changed it, so it stays');
    else if (ours === null) {
      wanted.set(path, theirs);
      reasons.set(path, 'you deleted it and the save changes it, so it is back');
    } else {
      const merged =
        ours.type === 'file' && theirs?.type === 'file'
          ? await mergeLines(ours, original, theirs, context.scratchFolder, objects)
          : null;
      const beside = `${path}.from-save-${shortId(context.saveId)}`;
      if (merged) wanted.set(path, merged.content);
      else wanted.set(beside, theirs);
      if (!merged?.clean)
        reasons.set(
          path,
          merged ? 'both versions are in it, between conflict markers' : `yours stays, and the save's is ${beside}`,
        );
    }
  }
  return {
    wanted,
    conflicts: [...reasons.keys()].sort(),
    warnings: Array.from(reasons, ([path, reason]) => `Conflict in ${path}: ${reason}.`),
  };
}
