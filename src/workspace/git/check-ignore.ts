import { decodeNames } from '../../model/byte-names.js';
import { type Git, nulList } from './git.js';

/** Those of the paths that a rule ignores and the index lacks. They need not exist. */
export async function ignoredByGit(git: Git, paths: readonly string[]): Promise<string[]> {
  if (paths.length === 0) return [];
  const { stdout } = await git
    .with({ GIT_LITERAL_PATHSPECS: '0' })
    .attempt(['check-ignore', '-z', '--stdin'], { input: nulList(paths.map((path) => `./${path}`)) });
  return decodeNames(stdout)
    .split('\0')
    .slice(0, -1)
    .map((path) => path.slice(2));
}
