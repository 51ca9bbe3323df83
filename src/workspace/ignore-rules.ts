import { existsSync } from 'node:fs';
import { join } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { below, isWithin, parentsOf } from '../model/paths.js';
import { readIfPresent } from './git/folders.js';

/** Python's patterns are nearly all JavaScript's too. */
function asRegExp(pattern: string): RegExp[] {
  try {
    return [new RegExp(pattern.replace(/^\(\?i\)/, ''), pattern.startsWith('(?i)') ? 'i' : '')];
  } catch {
    return [];
  }
}

/** The `.gitignore` files above a path. As in git, the nearest rule that matches decides. */
export class IgnoreRules {
  constructor(private readonly levels: readonly { folder: string; rules: Pick<Ignore, 'test'> }[] = []) {}

  /** Adds the rules of a folder inside all those so far. */
  with(folder: string, text: string | null): IgnoreRules {
    if (!text) return this;
    return new IgnoreRules([
      { folder, rules: ignore({ ignorecase: false, allowRelativePaths: true }).add(text) },
      ...this.levels,
    ]);
  }

  /** The same for a `.hgignore`, whose lines are regular expressions unless it says that they are globs. */
  withMercurial(folder: string, text: string | null): IgnoreRules {
    const [globs, patterns]: [string[], RegExp[]] = [[], []];
    let syntax = 're';
    for (const raw of text?.split('\n') ?? []) {
      const line = raw.replace(/(?<!\\)#.*/, '').trim();
      const [, kind = syntax, rule = ''] = /^(?:(syntax|re|regexp|glob|rootglob):\s*)?(.*)$/.exec(line) ?? [];
      if (kind === 'syntax') syntax = rule;
      else if (rule !== '' && kind.endsWith('glob')) globs.push(kind === 'glob' ? `**/${rule}` : `/${rule}`);
      else if (rule !== '') patterns.push(...asRegExp(rule));
    }
    const test = (path: string) => ({
      ignored: patterns.some((pattern) => pattern.test(path) || pattern.test(path.replace(/\/$/, ''))),
      unignored: false,
    });
    const { levels } = this.with(folder, globs.join('\n'));
    return new IgnoreRules(patterns.length > 0 ? [{ folder, rules: { test } }, ...levels] : levels);
  }

  /** Adds a file of either kind, by its path in the project. */
  withFile(file: string, text: string): IgnoreRules {
    const folder = parentsOf(file).at(-1) ?? '';
    return file.endsWith('.hgignore') ? this.withMercurial(folder, text) : this.with(folder, text);
  }

  ignores(path: string, isFolder: boolean): boolean {
    for (const { folder, rules } of this.levels) {
      if (folder === path || !isWithin(folder, path)) continue;
      const { ignored, unignored } = rules.test(`${below(folder, path)}${isFolder ? '/' : ''}`);
      if (ignored || unignored) return ignored;
    }
    return false;
  }
}

/**
 * Whether the rules ignore a path, or a folder above it. `rulesOf` gives the text of a folder's `.gitignore`, and
 * `excludes` has each repository's rules from outside the tree.
 */
export function ignoredBy(
  rulesOf: (folder: string) => string | null,
  excludes: ReadonlyMap<string, string>,
): (path: string, isFolder: boolean) => boolean {
  const known = new Map<string, IgnoreRules>();
  const rulesIn = (folder: string, above: IgnoreRules): IgnoreRules => {
    const own = excludes.get(folder);
    const rules =
      known.get(folder) ??
      (own === undefined ? above : new IgnoreRules().with(folder, own)).with(folder, rulesOf(folder));
    known.set(folder, rules);
    return rules;
  };
  return (path, isFolder) => {
    let rules = rulesIn('', new IgnoreRules());
    for (const folder of parentsOf(path)) {
      if (rules.ignores(folder, true)) return true;
      rules = rulesIn(folder, rules);
    }
    return rules.ignores(path, isFolder);
  };
}

/** By the rules that are on disk now. */
export function ignoredOnDisk(root: string, excludes: ReadonlyMap<string, string>): (path: string) => boolean {
  const isIgnored = ignoredBy((folder) => readIfPresent(join(root, folder, '.gitignore')), excludes);
  return (path) => isIgnored(path, existsSync(`${join(root, path)}/.`));
}
