// A load can take away a rule that ignored or excluded files, and leave them on disk. A shield is such a rule, which
// goes on applying until a save finds nothing that it alone covers.
import type { BucketContext } from '../../model/bucket.js';
import { parentsOf } from '../../model/paths.js';
import type { Schema } from '../../model/storage.js';
import { Disk } from '../disk.js';
import type { PathMatcher } from '../path-matcher.js';

export type Shield =
  /** Files that a load has put back, which were ignored when they were saved. */
  | { was: 'ignored'; paths: string[] }
  /** The text that a `.gitignore` had, less the paths that came from another machine as work. */
  | { was: 'ignored'; file: string; text: string; except: string[] }
  | { was: 'excluded'; patterns: string[] };

export const WORKSPACE_SCHEMA: Schema = {
  owner: 'workspace',
  migrations: ['CREATE TABLE shields (worktree TEXT, shield TEXT, PRIMARY KEY (worktree, shield))'],
  spared: ['shields'],
};

export function shieldsOf({ draft, worktree }: BucketContext): Shield[] {
  return draft
    .all<{ shield: string }>('SELECT shield FROM shields WHERE worktree = ?', worktree)
    .map(({ shield }) => JSON.parse(shield) as Shield);
}

export function raiseShield({ draft, worktree }: BucketContext, shield: Shield): void {
  draft.queue('INSERT OR IGNORE INTO shields VALUES (?, ?)', worktree, JSON.stringify(shield));
}

export function dropShield({ draft, worktree }: BucketContext, shield: Shield): void {
  draft.queue('DELETE FROM shields WHERE worktree = ? AND shield = ?', worktree, JSON.stringify(shield));
}

interface Shielded {
  shield: Shield;
  /** The outermost path that it covers. */
  path: string;
  reason: string;
}

export type ShieldOver = (path: string, was: Shield['was']) => Shielded | null;

/** Finds the shield of one kind that covers a path, unless the plan includes the path. */
export async function shieldFinder(shields: Shield[], { plan, root }: BucketContext): Promise<ShieldOver> {
  if (shields.length === 0) return () => null;
  const [{ IgnoreRules }, { matcherOf, pathMatcher }] = await Promise.all([
    import('../ignore-rules.js'),
    import('../path-matcher.js'),
  ]);
  const covering = (matches: PathMatcher, path: string): string | null =>
    matches(path, false) ?? (matches(path, true) && new Disk(root).stat(path)?.isDirectory() ? path : null);
  const matcherFor = (shield: Shield): ((path: string) => string | null) => {
    if ('paths' in shield) {
      const paths = new Set(shield.paths);
      return (path) => [...parentsOf(path), path].find((one) => paths.has(one)) ?? null;
    }
    if ('patterns' in shield) {
      const matches = pathMatcher(shield.patterns);
      return (path) => covering(matches, path);
    }
    const except = new Set(shield.except);
    const matches = matcherOf(new IgnoreRules().withFile(shield.file, shield.text));
    return (path) => (except.has(path) ? null : covering(matches, path));
  };
  const matchers = shields.map((shield) => ({ shield, matches: matcherFor(shield) }));
  const isIncluded = pathMatcher(plan.paths.include);
  return (wanted, was) => {
    for (const { shield, matches } of matchers) {
      const path = shield.was === was ? matches(wanted) : null;
      if (path === null || isIncluded(wanted, false)) continue;
      const orAdd = was === 'ignored' ? ' or, in a git repository, `git add` it' : '';
      const reason = `it was ${was} until a load took that rule away, so it stays on this machine; to let it travel, list it in the plan's paths.include${orAdd}`;
      return { shield, path, reason };
    }
    return null;
  };
}
