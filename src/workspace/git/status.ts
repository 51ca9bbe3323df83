import type { Head } from './commits.js';
import type { Git } from './git.js';
import type { TreeEntry } from './trees.js';

export interface IndexEntry extends TreeEntry {
  /** 0, or 1 to 3 for the sides of a conflict. */
  stage: number;
}

export interface TrackedChange {
  path: string;
  inHead: boolean;
  /** The path's index entries, where they differ from HEAD. */
  staged: IndexEntry[] | null;
  intentToAdd: boolean;
  isGitlink: boolean;
}

export interface Status extends Head {
  upstream: string | null;
  tracked: TrackedChange[];
  /** A nested repository ends in `/`. */
  untracked: string[];
  unreadableFolders: string[];
}

const NO_MODE = '000000';
const EMPTY_BLOB_SHA1 = 'e69de29bb2d1d6434b8b29ae775ad8c2e48c5391';
const EMPTY_BLOB_SHA256 = '473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813';

function emptyBlobLike(oid: string): string {
  return oid.length === EMPTY_BLOB_SHA1.length ? EMPTY_BLOB_SHA1 : EMPTY_BLOB_SHA256;
}

function parseChanged(line: string): TrackedChange {
  const [, codes = '', , headMode, mode = '', diskMode = '', , oid = '', ...words] = line.split(' ');
  const intentToAdd = codes[1] === 'A';
  const entries = mode === NO_MODE ? [] : [{ stage: 0, mode, oid }];
  const placeholder = [{ stage: 0, mode: diskMode, oid: emptyBlobLike(oid) }];
  const stagedEntries = codes[0] === '.' ? null : entries;
  return {
    path: words.join(' '),
    inHead: headMode !== NO_MODE,
    staged: intentToAdd ? placeholder : stagedEntries,
    intentToAdd,
    isGitlink: mode === '160000',
  };
}

function parseUnmerged(line: string): TrackedChange {
  const words = line.split(' ');
  const sides = [1, 2, 3].map((stage) => ({ stage, mode: words[2 + stage] ?? NO_MODE, oid: words[6 + stage] ?? '' }));
  const staged = sides.filter((side) => side.mode !== NO_MODE);
  const inHead = staged.some((side) => side.stage === 2);
  return {
    path: words.slice(10).join(' '),
    inHead,
    staged,
    intentToAdd: false,
    isGitlink: staged.some((side) => side.mode === '160000'),
  };
}

/** Git reports an intent-to-add file that was then deleted as if HEAD had it, empty. */
async function correctDeletedPlaceholder(git: Git, line: string, change: TrackedChange): Promise<void> {
  const [, codes = '', , , mode = '', , , oid = ''] = line.split(' ');
  if (codes[1] !== 'D' || oid !== emptyBlobLike(oid)) return;
  const placeholder = { staged: [{ stage: 0, mode, oid }], intentToAdd: true };
  if (codes[0] === 'D') Object.assign(change, placeholder);
  else if (codes[0] === '.' && !(await git.succeeds(['cat-file', '-e', `HEAD:${change.path}`]))) {
    Object.assign(change, placeholder, { inHead: false });
  }
}

/** Runs `git status` with its untracked cache. It writes the index, so `git` must name a private one. */
export async function readStatus(git: Git, modesWork: boolean): Promise<Status> {
  const settings = [
    'core.untrackedCache=true',
    'status.showUntrackedFiles=all',
    'core.trustctime=true',
    'core.checkStat=default',
  ];
  if (modesWork) settings.push('core.fileMode=true');
  const { stdout, stderr } = await git
    .with({ GIT_OPTIONAL_LOCKS: '1' })
    .run([
      ...settings.flatMap((setting) => ['-c', setting]),
      ...[
        'status',
        '--porcelain=v2',
        '-z',
        '--branch',
        '--no-ahead-behind',
        '--no-renames',
        '-uall',
        '--ignore-submodules=dirty',
      ],
    ]);
  const unreadableFolders = Array.from(
    stderr.matchAll(/could not open directory '(.*)\/'/g),
    (match) => match[1] ?? '',
  );
  const status: Status = { commit: null, branch: null, upstream: null, tracked: [], untracked: [], unreadableFolders };
  for (const line of stdout.toString().split('\0')) {
    if (line[0] === '?') status.untracked.push(line.slice(2));
    else if (line[0] === 'u') status.tracked.push(parseUnmerged(line));
    else if (line[0] === '1') {
      const change = parseChanged(line);
      if (line[3] === 'D') await correctDeletedPlaceholder(git, line, change);
      status.tracked.push(change);
    } else if (line[0] === '#') {
      const [, key, value = ''] = line.split(' ');
      if (key === 'branch.oid' && value !== '(initial)') status.commit = value;
      if (key === 'branch.head' && value !== '(detached)') status.branch = value;
      if (key === 'branch.upstream') status.upstream = value;
    }
  }
  return status;
}
