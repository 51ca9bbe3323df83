import { decodeNames } from '../../model/byte-names.js';
import { parentsOf } from '../../model/paths.js';
import type { Head } from './commits.js';
import type { Git } from './git.js';
import { GITLINK_MODE, type IndexEntry, indexEntries, treeEntries } from './trees.js';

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
/** In SHA-1 and in SHA-256. */
const EMPTY_BLOB =
  /^(e69de29bb2d1d6434b8b29ae775ad8c2e48c5391|473a0f4c3be8a93681a267e3b1e9a7dcda1185436fe141f7749120a303721813)$/;

function parseChanged(line: string): TrackedChange {
  const [, codes = '', , headMode, mode = '', , , oid = '', ...words] = line.split(' ');
  const entries = mode === NO_MODE ? [] : [{ stage: 0, mode, oid }];
  return {
    path: words.join(' '),
    inHead: headMode !== NO_MODE,
    staged: codes[0] === '.' ? null : entries,
    // A guess where the file is gone, which `completeIntentions` settles.
    intentToAdd: codes[1] === 'A' || codes === 'DD' || (codes === '.D' && EMPTY_BLOB.test(oid)),
    isGitlink: mode === GITLINK_MODE,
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
    isGitlink: staged.some((side) => side.mode === GITLINK_MODE),
  };
}

/** Status gives no index entry for an intent to add, and reports one whose file is gone as an empty file of HEAD's. */
async function completeIntentions(git: Git, { commit, tracked }: Status): Promise<void> {
  const changes = tracked.filter(({ intentToAdd }) => intentToAdd);
  const paths = changes.map(({ path }) => path);
  const [inIndex, inHead] = await Promise.all([indexEntries(git, paths), treeEntries(git, commit, paths)]);
  for (const change of changes) {
    change.inHead = inHead.has(change.path);
    change.intentToAdd = change.staged !== null || !change.inHead;
    if (change.intentToAdd) change.staged = inIndex.get(change.path) ?? [];
  }
}

/** Where a link that loops has replaced a folder, git gives up on the folder's files and does not call them deleted. */
async function addFilesBehindLoops(git: Git, { tracked, untracked }: Status): Promise<void> {
  const [reported, replacements] = [new Set(tracked.map(({ path }) => path)), new Set(untracked)];
  for (const path of (await indexEntries(git, untracked)).keys()) {
    if (reported.has(path) || !parentsOf(path).some((parent) => replacements.has(parent))) continue;
    tracked.push({ path, inHead: true, staged: null, intentToAdd: false, isGitlink: false });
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
  for (const line of decodeNames(stdout).split('\0')) {
    if (line[0] === '?') status.untracked.push(line.slice(2));
    else if (line[0] === 'u') status.tracked.push(parseUnmerged(line));
    else if (line[0] === '1') status.tracked.push(parseChanged(line));
    else if (line[0] === '#') {
      const [, key, value = ''] = line.split(' ');
      if (key === 'branch.oid' && value !== '(initial)') status.commit = value;
      if (key === 'branch.head' && value !== '(detached)') status.branch = value;
      if (key === 'branch.upstream') status.upstream = value;
    }
  }
  await completeIntentions(git, status);
  if (stderr.includes('Too many levels of symbolic links')) await addFilesBehindLoops(git, status);
  return status;
}
