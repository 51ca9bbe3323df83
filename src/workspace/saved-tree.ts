import { join } from 'node:path';
import { untrusted } from '../model/errors.js';
import { below, joinPath, parentsOf, unsafePathReason } from '../model/paths.js';
import type { Objects } from '../model/storage.js';
import { withScratchFolder } from '../store/scratch.js';
import { ScratchDisk } from './disk.js';
import { type Git, nulList } from './git/git.js';
import { fitsPathspec, GITLINK_MODE, pathsThatDiffer, type TreeEntry, treeEntries, treePaths } from './git/trees.js';
import {
  type Content,
  type FileEntry,
  FOLDER,
  groupByOwner,
  repositoryIn,
  type WorkspaceManifest,
} from './manifest.js';

/** The commit's entries for `paths`, and for the `.gitattributes` files that may bear on them. */
async function entriesWithAttributes(
  git: Git,
  commit: string | null,
  paths: readonly string[],
): Promise<Map<string, TreeEntry>> {
  if (fitsPathspec(paths)) {
    const folders = new Set(paths.flatMap((path) => ['', ...parentsOf(path)]));
    return treeEntries(git, commit, [...paths, ...Array.from(folders, (folder) => joinPath(folder, '.gitattributes'))]);
  }
  const wanted = new Set(paths);
  const all = [...(await treeEntries(git, commit))];
  return new Map(all.filter(([path]) => wanted.has(path) || /(^|\/)\.gitattributes$/.test(path)));
}

/** The bytes that a checkout of `commit` would give for those of `paths` that it has. The working tree is not touched. */
export async function checkOut(
  git: Git,
  commit: string | null,
  paths: readonly string[],
  objects: Objects,
): Promise<Map<string, Content>> {
  const entries = await entriesWithAttributes(git, commit, paths);
  const contents = new Map<string, Content>();
  const blobs = paths.filter((path) => {
    const mode = entries.get(path)?.mode;
    const unsafe = mode && unsafePathReason(path);
    if (unsafe) throw untrusted(`commit ${commit} has the path "${path}", which ${unsafe}`);
    if (mode === GITLINK_MODE) contents.set(path, FOLDER);
    return mode !== undefined && mode !== GITLINK_MODE;
  });
  if (blobs.length === 0) return contents;

  await withScratchFolder(async (scratch) => {
    const staging = git.with({ GIT_INDEX_FILE: join(scratch, 'index') });
    const listing = nulList(Array.from(entries, ([path, { mode, oid }]) => `${mode} ${oid}\t${path}`));
    await staging.run(['update-index', '-z', '--index-info'], { input: listing });
    await staging.run(['checkout-index', '--force', `--prefix=${join(scratch, 'tree')}/`, '-z', '--stdin'], {
      input: nulList(blobs),
    });
    const disk = new ScratchDisk(join(scratch, 'tree'));
    for (const path of blobs) {
      const content = disk.read(path, (bytes) => objects.put(bytes, { transient: true }));
      if (!content) throw untrusted(`commit ${commit} lists "${path}" in a way that git cannot check out`);
      contents.set(path, content);
    }
  });
  return contents;
}

/** A save's whole working tree: its own files, and behind them its base commits. */
export class SavedTree {
  readonly entries: Map<string, FileEntry>;

  constructor(
    readonly manifest: WorkspaceManifest,
    /** By repository path: a git that can read that repository's base commit. */
    readonly gits: ReadonlyMap<string, Git>,
    private readonly objects: Objects,
  ) {
    this.entries = new Map(manifest.files.map((entry) => [entry.path, entry]));
  }

  /** Whether the file has left git, and is still there as an ignored one. */
  staysIgnored(path: string): boolean {
    return this.entries.get(path)?.staysIgnored === true;
  }

  /** What the save has at each path. Paths that depend on a commit that is not here are left out of the answer. */
  async resolve(paths: Iterable<string>): Promise<Map<string, Content | null>> {
    const contents = new Map<string, Content | null>();
    const rest: string[] = [];
    for (const path of paths) {
      const entry = this.entries.get(path);
      if (entry) contents.set(path, entry.content);
      else rest.push(path);
    }
    for (const [owner, group] of groupByOwner(this.manifest, rest)) {
      const git = owner && this.gits.get(owner.path);
      if (owner?.commit && !git) continue;
      const inner = (path: string): string => below(owner?.path ?? '', path);
      const found = owner && git ? await checkOut(git, owner.commit, group.map(inner), this.objects) : null;
      for (const path of group) contents.set(path, found?.get(inner(path)) ?? null);
    }
    return contents;
  }

  async pathsWhere(isWanted: (path: string) => boolean): Promise<string[]> {
    const paths = [...this.entries.keys()].filter(isWanted);
    for (const { path: folder, commit } of this.manifest.repositories) {
      const git = this.gits.get(folder);
      for (const inner of git ? await treePaths(git, commit) : []) {
        const path = joinPath(folder, inner);
        if (isWanted(path)) paths.push(path);
      }
    }
    return [...new Set(paths)];
  }

  /** Those of `paths` that the base commits have. */
  async inBase(paths: Iterable<string>): Promise<Set<string>> {
    const found = new Set<string>();
    for (const [owner, group] of groupByOwner(this.manifest, paths)) {
      const git = owner && this.gits.get(owner.path);
      if (!owner || !git) continue;
      const entries = await treeEntries(
        git,
        owner.commit,
        group.map((path) => below(owner.path, path)),
      );
      for (const path of entries.keys()) found.add(joinPath(owner.path, path));
    }
    return found;
  }

  /** Those of `paths` that git tracks: the base commits have them, unless the index says otherwise. */
  async inIndex(paths: Iterable<string>): Promise<Set<string>> {
    const asked = new Set(paths);
    const found = await this.inBase(asked);
    for (const { path: folder, staged } of this.manifest.repositories)
      for (const { path: name, entries } of staged) {
        const path = joinPath(folder, name);
        if (entries.length === 0) found.delete(path);
        else if (asked.has(path)) found.add(path);
      }
    return found;
  }

  /** Every path at which the two trees may differ. */
  async pathsToCompare(other: SavedTree): Promise<Set<string>> {
    return new Set([...this.entries.keys(), ...other.entries.keys(), ...(await this.pathsWithOtherBase(other))]);
  }

  /** The paths at which the two trees' base commits differ. */
  async pathsWithOtherBase(other: SavedTree): Promise<Set<string>> {
    const paths = new Set<string>();
    for (const [folder, git] of new Map([...other.gits, ...this.gits])) {
      const [mine, theirs] = [this, other].map((tree) =>
        tree.gits.has(folder) ? repositoryIn(tree.manifest, folder)?.commit : null,
      );
      for (const path of await pathsThatDiffer(git, mine ?? null, theirs ?? null)) paths.add(joinPath(folder, path));
    }
    return paths;
  }
}
