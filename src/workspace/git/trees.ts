import { hasRawBytes } from '../../model/byte-names.js';
import { type Git, lineList } from './git.js';

export const GITLINK_MODE = '160000';

export interface TreeEntry {
  mode: string;
  oid: string;
}

export interface IndexEntry extends TreeEntry {
  /** 0, or 1 to 3 for the sides of a conflict. */
  stage: number;
}

// Past this, listing the whole tree is quicker than naming each path, and no command line gets too long.
const MAX_PATHSPEC_CHARACTERS = 16_000;

/** Node passes arguments only as UTF-8. */
export function fitsPathspec(paths: readonly string[]): boolean {
  return !paths.some(hasRawBytes) && paths.reduce((sum, path) => sum + path.length + 1, 0) <= MAX_PATHSPEC_CHARACTERS;
}

function pathspec(paths: readonly string[] = []): readonly string[] {
  return fitsPathspec(paths) ? paths : [];
}

/** The index's entries for `paths`, and perhaps for others. */
export async function indexEntries(git: Git, paths: readonly string[]): Promise<Map<string, IndexEntry[]>> {
  const entries = new Map<string, IndexEntry[]>();
  if (paths.length === 0) return entries;
  for (const line of await git.fields(['ls-files', '--stage', '-z', '--', ...pathspec(paths)])) {
    const tab = line.indexOf('\t');
    const path = line.slice(tab + 1);
    const [mode = '', oid = '', stage] = line.slice(0, tab).split(' ');
    entries.set(path, [...(entries.get(path) ?? []), { stage: Number(stage), mode, oid }]);
  }
  return entries;
}

/** A commit's files by path: all of them, or those of `paths` that it has. */
export async function treeEntries(
  git: Git,
  commit: string | null,
  paths?: readonly string[],
): Promise<Map<string, TreeEntry>> {
  const entries = new Map<string, TreeEntry>();
  if (commit === null || paths?.length === 0) return entries;
  const wanted = paths && new Set(paths);

  for (const line of await git.fields(['ls-tree', '-r', '-z', '--full-tree', commit, '--', ...pathspec(paths)])) {
    const tab = line.indexOf('\t');
    const path = line.slice(tab + 1);
    if (wanted && !wanted.has(path)) continue;
    const [mode = '', , oid = ''] = line.slice(0, tab).split(' ');
    entries.set(path, { mode, oid });
  }
  return entries;
}

/** The paths of all of a commit's files, which is several times as quick as their entries. */
export async function treePaths(git: Git, commit: string | null): Promise<string[]> {
  return commit === null ? [] : git.fields(['ls-tree', '-r', '-z', '--full-tree', '--name-only', commit]);
}

export async function pathsThatDiffer(git: Git, a: string | null, b: string | null): Promise<string[]> {
  if (a === b) return [];
  if (a === null || b === null) return [...(await treeEntries(git, a ?? b)).keys()];
  return git.fields(['diff-tree', '-r', '-z', '--name-only', '--no-renames', '--ignore-submodules=none', a, b]);
}

export interface CommitChange {
  commit: string;
  path: string;
  before: TreeEntry | null;
  after: TreeEntry | null;
}

/** Each of `commits` is an id, which may be followed by that of the parent to compare it with. */
export async function changesOfCommits(git: Git, commits: string[]): Promise<CommitChange[]> {
  const listing = ['diff-tree', '--stdin', '--root', '-r', '-z', '--no-renames'];
  const fields = await git.fields(listing, { input: lineList(commits) });
  const entry = (mode = '', oid = ''): TreeEntry | null => (Number(mode) === 0 ? null : { mode, oid });
  const changes: CommitChange[] = [];
  for (let [at, commit] = [0, '']; at < fields.length; at++) {
    const [first = '', mode, before, after] = fields[at]?.split(' ') ?? [];
    if (!first.startsWith(':')) commit = first;
    else
      changes.push({
        commit,
        path: fields[++at] ?? '',
        before: entry(first.slice(1), before),
        after: entry(mode, after),
      });
  }
  return changes;
}
