// Asks git what it holds of a folder of memories, and what it has done to it.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { MEMORY_FOLDER } from '../../model/memory.js';
import { below, joinPath } from '../../model/paths.js';
import { digestOf } from '../shelf.js';
import type { Folder, FolderGit } from './folder.js';

const MAX_COMMITS_SEARCHED = 50;
const MAX_VERSIONS = 20;
const RANK = 'HCM';

function logOf({ gitFolder }: FolderGit): string {
  return join(gitFolder, 'logs', 'HEAD');
}

export function gitLogSize({ git }: Folder): number {
  return (git && statSync(logOf(git), { throwIfNoEntry: false })?.size) ?? 0;
}

export function isGitAtWork({ git }: Folder): boolean {
  const lock = git && statSync(join(git.gitFolder, 'index.lock'), { throwIfNoEntry: false });
  return Boolean(lock && Date.now() - lock.mtimeMs < 60_000);
}

export async function namesFrom(git: FolderGit, args: string[], input?: string): Promise<string[]> {
  return ((await git.ask(args, input)) ?? '').split('\0').slice(0, -1);
}

/** A name that is not in it is ignored, or not there. */
export type GitStates = Map<string, 'clean' | 'changed' | 'sparse' | 'unmerged' | 'untracked'>;

export async function gitStates({ git }: Folder): Promise<GitStates> {
  const args = [
    'ls-files',
    '-z',
    '-t',
    '--cached',
    '--modified',
    '--others',
    '--exclude-standard',
    '--',
    MEMORY_FOLDER,
  ];
  const STATES = { H: 'clean', S: 'sparse', M: 'unmerged', '?': 'untracked' } as const;
  return new Map(
    // An unmerged file is also listed as changed, and the last entry counts.
    (git ? await namesFrom(git, args) : [])
      .sort((a, b) => RANK.indexOf(a[0] ?? '') - RANK.indexOf(b[0] ?? ''))
      .map((line) => [below(MEMORY_FOLDER, line.slice(2)), STATES[line[0] as keyof typeof STATES] ?? 'changed']),
  );
}

export function isTracked(states: GitStates, name: string): boolean {
  return (states.get(name) ?? 'untracked') !== 'untracked';
}

async function namesIn(git: FolderGit, commits: Iterable<string>): Promise<Set<string>> {
  const names = new Set<string>();
  for (const commit of new Set(commits))
    for (const path of await namesFrom(git, ['ls-tree', '-rz', '--name-only', commit, '--', MEMORY_FOLDER]))
      names.add(below(MEMORY_FOLDER, path));
  return names;
}

async function branchTips(git: FolderGit): Promise<string[]> {
  const args = [
    'for-each-ref',
    '--sort=-committerdate',
    `--count=${MAX_COMMITS_SEARCHED}`,
    '--format=%(objectname)',
    'refs/heads',
  ];
  return (await git.ask(args))?.match(/\w+/g) ?? [];
}

/** The files that a switch, a merge or `git stash pop` may want to write. */
export async function heldElsewhere({ git }: Folder): Promise<Set<string>> {
  return git ? namesIn(git, [...(await branchTips(git)), 'refs/stash', 'refs/stash^3']) : new Set();
}

/** The digests of the texts that a committed file has had, and of those that it has in later commits. */
export interface Ancestry {
  before: ReadonlySet<string>;
  after: ReadonlySet<string>;
  isDeletedLater: boolean;
}

export async function ancestryOf({ git }: Folder, name: string): Promise<Ancestry> {
  const path = joinPath(MEMORY_FOLDER, name);
  const commits = async (...range: string[]): Promise<string[]> =>
    (
      await git?.ask(['rev-list', `--max-count=${MAX_VERSIONS}`, '--full-history', ...range, '--', `:(literal)${path}`])
    )?.match(/\w+/g) ?? [];
  const digestsIn = async (some: string[]): Promise<(string | null)[]> => {
    const texts: (string | null | undefined)[] = [];
    for (const commit of some) texts.push(await git?.ask(['cat-file', 'blob', `${commit}:${path}`]));
    return texts.map((text) => (typeof text === 'string' ? digestOf(text) : null));
  };
  const past = await commits('HEAD');
  const later = past[0] === undefined ? [] : await digestsIn(await commits('--ancestry-path', '--all', `^${past[0]}`));
  const known = (digests: (string | null)[]): Set<string> => new Set(digests.filter((digest) => digest !== null));
  return { before: known(await digestsIn(past)), after: known(later), isDeletedLater: later.includes(null) };
}

/** Whether anything but a commit has moved HEAD since its log was so long. */
export async function hasGitMoved({ git }: Folder, size: number): Promise<boolean> {
  return git !== null && (await movesSince(git, size)).some(({ command }) => command !== 'commit');
}

interface Move {
  from: string;
  /** Null where git keeps no log. */
  to: string | null;
  command: string;
}

/** The commits that HEAD has left since its log was so long, and the command that moved it each time. */
async function movesSince(git: FolderGit, size: number): Promise<Move[]> {
  if (!existsSync(logOf(git))) {
    return (await branchTips(git)).map((from) => ({ from, to: null, command: 'checkout' }));
  }
  const log = readFileSync(logOf(git));
  const lines = log
    .toString('utf8', size <= log.length ? size : 0)
    .matchAll(/^([0-9a-f]{40,}) (\w+) [^\t\n]*\t?(\w*)/gm);
  return Array.from(lines, ([, from = '', to = '', command = '']) => ({ from, to, command }));
}

/** The files that commits made here have changed since the log was so long, and that no other move of HEAD has touched. */
export async function committedHere({ git }: Folder, size: number): Promise<Set<string>> {
  const moves = git ? await movesSince(git, size) : [];
  const [own, brought] = [new Set<string>(), new Set<string>()];
  // A reset, which a stash also makes, discards edits without a trace in any commit.
  const isUnclear = moves.length > MAX_COMMITS_SEARCHED || moves.some(({ command }) => command === 'reset');
  if (!git || isUnclear || !moves.some(({ command }) => command === 'commit')) return own;
  for (const { from, to, command } of moves) {
    if (from === to) continue;
    const paths = to && (await git.ask(['diff-tree', '-r', '-z', '--name-only', from, to, '--', MEMORY_FOLDER]));
    if (paths === null) return new Set();
    for (const path of paths.split('\0').slice(0, -1))
      (command === 'commit' ? own : brought).add(below(MEMORY_FOLDER, path));
  }
  return new Set([...own].filter((name) => !brought.has(name)));
}
