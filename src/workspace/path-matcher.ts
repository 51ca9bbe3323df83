import { parentsOf } from '../model/paths.js';
import { IgnoreRules } from './ignore-rules.js';

/** Gives the outermost folder above the path that the patterns name, or else the path if they name it, or else null. */
export type PathMatcher = (path: string, isFolder: boolean) => string | null;

export function matcherOf(rules: IgnoreRules): PathMatcher {
  return (path, isFolder) =>
    rules.ignores(path, isFolder) ? (parentsOf(path).find((parent) => rules.ignores(parent, true)) ?? path) : null;
}

/** For the plan's patterns, which read as a `.gitignore` at the top of the project. */
export function pathMatcher(patterns: readonly string[] = []): PathMatcher {
  return patterns.length === 0 ? () => null : matcherOf(new IgnoreRules().with('', patterns.join('\n')));
}
