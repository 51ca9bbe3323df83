import ignore, { type Ignore } from 'ignore';
import { below, isWithin } from '../model/paths.js';

/** The `.gitignore` files above a path. As in git, the nearest rule that matches decides. */
export class IgnoreRules {
  constructor(private readonly levels: readonly { folder: string; rules: Ignore }[] = []) {}

  /** Adds the rules of a folder inside all those so far. */
  with(folder: string, text: string | null): IgnoreRules {
    if (!text) return this;
    return new IgnoreRules([
      { folder, rules: ignore({ ignorecase: false, allowRelativePaths: true }).add(text) },
      ...this.levels,
    ]);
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
