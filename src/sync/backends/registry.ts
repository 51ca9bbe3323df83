import type { Backend, Target } from './backend.js';

export type RemoteKind = 'folder' | 'git' | 's3' | 'postgres';

interface Kind {
  name: RemoteKind;
  pattern: RegExp;
  /** Why it cannot decide a race between machines, or null if it can. */
  isNoAuthority: string | null;
  load(): Promise<{ open(target: Target): Backend | Promise<Backend> }>;
}

const FOLDER: Kind = {
  name: 'folder',
  pattern: /^/,
  isNoAuthority: 'a synced or network folder may let two machines both write one file',
  load: () => import('./folder.js'),
};

const KINDS: Kind[] = [
  {
    name: 'git',
    pattern: /^git\+/i,
    isNoAuthority: 'a git host may answer from a copy that is behind',
    load: () => import('./git.js'),
  },
  { name: 's3', pattern: /^s3:\/\//i, isNoAuthority: null, load: () => import('./s3.js') },
  { name: 'postgres', pattern: /^postgres(ql)?:\/\//i, isNoAuthority: null, load: () => import('./postgres.js') },
];

export function kindOf(url: string): Kind {
  return KINDS.find(({ pattern }) => pattern.test(url)) ?? FOLDER;
}
