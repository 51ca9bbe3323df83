// What a save holds as work may have been ignored since, taken out of git, or purged with the commit that had it.
import type { BucketContext } from '../../model/bucket.js';
import { below, joinPath } from '../../model/paths.js';
import { Disk } from '../disk.js';
import { objectsIn } from '../git/blobs.js';
import { readHead, resolveCommit } from '../git/commits.js';
import { excludesNow } from '../git/excludes.js';
import { worktreeFolders } from '../git/folders.js';
import type { Git } from '../git/git.js';
import { type Repository, repositoryAt } from '../git/repository.js';
import { indexEntries } from '../git/trees.js';
import { ignoredOnDisk } from '../ignore-rules.js';
import { ignoredBySave } from '../load/saved-ignores.js';
import { excludesOf, groupByOwner, type SavedRepository, type WorkspaceManifest } from '../manifest.js';
import { SavedTree } from '../saved-tree.js';

/** No rule applies to a file that git tracks, so `tracked` has none of `ignored`. */
interface View {
  ignored: Set<string>;
  tracked: Set<string>;
}

async function viewOfCheckout(
  { folder, git }: Repository,
  names: string[],
  excludes: string,
  doubted: string[],
): Promise<View> {
  const matched = names.filter(ignoredOnDisk(folder, new Map([['', excludes]])));
  const asked = [...matched, ...doubted];
  const tracked = new Set(asked.length > 0 ? (await indexEntries(git, asked)).keys() : []);
  return { ignored: new Set(matched.filter((name) => !tracked.has(name))), tracked };
}

/** The save's own branch, if that is not checked out here: as another worktree has it, or else as it was last committed. */
async function viewOfBranch(
  repository: Repository,
  saved: SavedRepository,
  names: string[],
  doubted: string[],
  context: BucketContext,
): Promise<View | null> {
  const { git, folder } = repository;
  const { branch, excludes } = saved;
  for (const other of branch === null ? [] : worktreeFolders(folder)) {
    const checkout = repositoryAt(other);
    if (!checkout || (await readHead(checkout.git)).branch !== branch) continue;
    return other === folder ? null : viewOfCheckout(checkout, names, excludes, doubted);
  }
  const commit = branch && (await resolveCommit(git, `refs/heads/${branch}`));
  if (!commit) return null;
  const repositories = [{ ...saved, path: '', commit }];
  const manifest: WorkspaceManifest = { scope: 'project', repositories, files: [], leftOut: [], missing: [] };
  const tip = new SavedTree(manifest, new Map([['', git]]), context.draft.objects);
  const matched = [...(await ignoredBySave(tip, names, { ...context, root: folder }))];
  const tracked = await tip.inBase([...matched, ...doubted]);
  return { ignored: new Set(matched.filter((name) => !tracked.has(name))), tracked };
}

/** Those of a save's paths that are ignored now and not tracked, either here or on its own branch. */
export async function ignoredSince(
  manifest: Pick<WorkspaceManifest, 'repositories'>,
  paths: Iterable<string>,
  context: BucketContext,
): Promise<Set<string>> {
  const disk = new Disk(context.root);
  const found: string[][] = [];
  for (const [owner, group] of groupByOwner(manifest, paths)) {
    const repository = owner && repositoryAt(disk.absolute(owner.path));
    if (!repository) {
      found.push(group.filter(ignoredOnDisk(context.root, excludesOf(manifest))));
      continue;
    }
    const [names, excludes] = [group.map((path) => below(owner.path, path)), await excludesNow(repository)];
    const here = [...(await viewOfCheckout(repository, names, excludes, [])).ignored];
    const there = await viewOfBranch(repository, { ...owner, excludes }, names, here, context);
    const inProject = (name: string): string => joinPath(owner.path, name);
    // A file that its branch tracks may only be away because another branch is checked out.
    const staying = here.filter((name) => !there?.tracked.has(name) || disk.stat(inProject(name)));
    found.push([...staying, ...(there?.ignored ?? [])].map(inProject));
  }
  return new Set(found.flat());
}

/** The ids of the files that only dropped commits have, and that are ignored now. That is how people purge one. */
export async function purgedBlobs(
  git: Git,
  saved: SavedRepository,
  revisions: string,
  context: BucketContext,
): Promise<string[]> {
  // A commit that was on no branch has not been dropped from one.
  if (saved.branch === null) return [];
  const dropped = await objectsIn(git, revisions, '--ignore-missing', '--not', '--branches', '--tags', 'HEAD');
  const files = [...dropped].flatMap(([oid, name]) =>
    name === '' || name === oid ? [] : { oid, path: joinPath(saved.path, name) },
  );
  const ignored = await ignoredSince({ repositories: [saved] }, new Set(files.map(({ path }) => path)), context);
  return files.flatMap(({ oid, path }) => (ignored.has(path) ? oid : []));
}
