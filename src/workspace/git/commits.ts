import type { Git } from './git.js';

export interface Head {
  /** Null before the first commit. */
  commit: string | null;
  /** Null when detached. */
  branch: string | null;
}

export function resolveCommit(git: Git, name: string): Promise<string | null> {
  return git.lookUp(['rev-parse', '--quiet', '--verify', `${name}^{commit}`]);
}

export async function readHead(git: Git): Promise<Head> {
  const [commit, ref] = await Promise.all([
    resolveCommit(git, 'HEAD'),
    git.lookUp(['symbolic-ref', '--quiet', 'HEAD']),
  ]);
  return { commit, branch: ref?.replace(/^refs\/heads\//, '') ?? null };
}

export function isAncestor(git: Git, older: string, newer: string): Promise<boolean> {
  return git.succeeds(['merge-base', '--is-ancestor', older, newer]);
}

/** Whether the commit is here with all of its history and files. */
export function hasWholeCommit(git: Git, commit: string): Promise<boolean> {
  return git.succeeds([
    'rev-list',
    '--objects',
    '--quiet',
    '--missing=allow-promisor',
    `${commit}^{commit}`,
    '--not',
    '--all',
  ]);
}

/** Those of `commits` whose parents are not here. To call any other commit shallow would hide history. */
export async function stillShallow(git: Git, commits: string[]): Promise<string[]> {
  const shallow: string[] = [];
  for (const commit of commits) {
    const header = (await git.lookUp(['cat-file', 'commit', commit]))?.split('\n\n', 1)[0] ?? '';
    const parents = Array.from(header.matchAll(/^parent (\w+)$/gm), (match) => match[1] ?? '');
    if ((await Promise.all(parents.map((parent) => hasWholeCommit(git, parent)))).includes(false)) shallow.push(commit);
  }
  return shallow;
}

/** The remote that the repository is cloned from. Its address has any password or token taken out. */
export async function mainRemote(git: Git): Promise<{ name: string; address: string | null } | null> {
  const remotes = await git.lines(['remote']);
  const name = remotes.includes('origin') ? 'origin' : remotes[0];
  if (name === undefined) return null;
  const given = await git.lookUp(['config', '--get', `remote.${name}.url`]);
  const address = given
    ?.replace(/^(https?:\/\/)[^/]*@/i, '$1')
    .replace(/^(\w+:\/\/[^/:@]*):[^/]*@/, '$1@')
    .replace(/\?.*/, '');
  return { name, address: address ?? null };
}
