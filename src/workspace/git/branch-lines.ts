// Where branches come from, as far as the reflogs tell. Commits cannot, since two branches may start at the same one.
import type { Git } from './git.js';

const MADE =
  /^(\w+) (?:refs\/heads\/)?(\S+?)@\{.*\} branch: (?:Created from |(?:renamed|copied) refs\/heads\/)(\S+)/gim;
const SWITCHED = /^(\w+) .* checkout: moving from (\S+) to (\S+)$/gm;

/** Gives a branch's line: itself, its earlier names, and then those of each branch that it was made from in turn. */
export async function branchLines(git: Git): Promise<(branch: string) => string[]> {
  const logOf = async (...refs: string[]): Promise<string> =>
    (await git.lookUp(['log', '--walk-reflogs', '--no-show-signature', '--format=%H %gD %gs', ...refs, '--'])) ?? '';
  const [made, switched] = await Promise.all([
    logOf('--grep-reflog=^[Bb]ranch:', '--branches'),
    logOf('--grep-reflog=^checkout:', 'HEAD'),
  ]);
  // The oldest come last, and so stay. The commit tells a branch from an earlier one of its name.
  const enteredFrom = new Map(
    Array.from(switched.matchAll(SWITCHED), ([, commit, from = '', to]) => [`${commit} ${to}`, from]),
  );
  const sources = new Map<string, string[]>();
  for (const [, commit, branch = '', source = ''] of made.matchAll(MADE)) {
    const earlier = sources.get(branch) ?? [];
    const named = source === 'HEAD' ? enteredFrom.get(`${commit} ${earlier.at(-1) ?? branch}`) : source;
    if (named !== undefined) sources.set(branch, [...earlier, named]);
  }
  return (branch) => {
    const line = new Set([branch]);
    for (const name of line) for (const source of sources.get(name) ?? []) line.add(source);
    return [...line];
  };
}
