import { existsSync } from 'node:fs';
import { join, resolve } from 'node:path';
import ignore, { type Ignore } from 'ignore';
import { nativePath } from '../model/byte-names.js';
import { below, isWithin, joinPath, parentsOf } from '../model/paths.js';
import { readIfPresent } from './git/folders.js';
import { MercurialRules, type ReadText } from './mercurial-rules.js';

/** The ignore files above a path. As in git, the nearest rule that matches decides. */
export class IgnoreRules {
  constructor(private readonly levels: readonly { folder: string; rules: Pick<Ignore, 'test'> }[] = []) {}

  /** Adds the rules of a folder inside all those so far. Text is read as a `.gitignore`. */
  with(folder: string, given: string | MercurialRules | null): IgnoreRules {
    if (!given) return this;
    const rules =
      typeof given === 'string' ? ignore({ ignorecase: false, allowRelativePaths: true }).add(given) : given;
    return new IgnoreRules([{ folder, rules }, ...this.levels]);
  }

  ignores(path: string, isFolder: boolean): boolean {
    for (const { folder, rules } of this.levels) {
      if (folder === path || !isWithin(folder, path)) continue;
      const { ignored, unignored } = rules.test(`${below(folder, path)}${isFolder ? '/' : ''}`);
      if (ignored || unignored) return ignored && !this.isTracked(path);
    }
    return false;
  }

  /** Whether a line that starts with `!` has the last word on it, in any of the files. */
  excepts(path: string, isFolder: boolean): boolean {
    return this.levels.some(
      ({ folder, rules }) =>
        folder !== path &&
        isWithin(folder, path) &&
        rules.test(`${below(folder, path)}${isFolder ? '/' : ''}`).unignored,
    );
  }

  /** No rule applies to a tracked file. Git says which of its own those are, but Mercurial is never asked. */
  private isTracked(path: string): boolean {
    return this.levels.some(
      ({ folder, rules }) =>
        rules instanceof MercurialRules && isWithin(folder, path) && rules.tracks(below(folder, path)),
    );
  }
}

export function readerIn(root: string): ReadText {
  return (path) => readIfPresent(nativePath(resolve(root, path)));
}

/**
 * Whether the rules ignore a path, or a folder above it. `excludes` has each git repository's rules from outside the
 * tree. `read` can give other text than the disk's, such as a save's.
 */
export function ignoredOnDisk(
  root: string,
  excludes: ReadonlyMap<string, string>,
  read = readerIn(root),
): (path: string) => boolean {
  const known = new Map<string, IgnoreRules>();
  const isMercurial = (folder: string): boolean =>
    ![...excludes.keys()].some((top) => isWithin(top, folder)) && existsSync(join(root, folder, '.hg'));
  const rulesIn = (folder: string, above: IgnoreRules): IgnoreRules => {
    const rules =
      known.get(folder) ??
      (excludes.has(folder) ? new IgnoreRules() : above)
        .with(folder, isMercurial(folder) ? new MercurialRules(root, folder, read) : (excludes.get(folder) ?? null))
        .with(folder, read(joinPath(folder, '.gitignore')));
    known.set(folder, rules);
    return rules;
  };
  return (path) => {
    let rules = rulesIn('', new IgnoreRules());
    for (const folder of parentsOf(path)) {
      if (rules.ignores(folder, true)) return true;
      rules = rulesIn(folder, rules);
    }
    return rules.ignores(path, existsSync(`${join(root, path)}/.`));
  };
}
