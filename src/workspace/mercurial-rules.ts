// Reads what Mercurial ignores. Asking `hg` would be slow, and would run the extensions that the repository names.
import { homedir } from 'node:os';
import { join, posix } from 'node:path';
import { below, isWithin, joinPath, parentsOf } from '../model/paths.js';
import { trackedByMercurial } from './mercurial-tracked.js';

/** The text of a file, by its path in the project or its absolute path. */
export type ReadText = (path: string) => string | null;

interface Pattern {
  /** The folder that it is relative to. */
  top: string;
  expression: RegExp;
}

const KINDS = /^(syntax|re|regexp|relre|glob|relglob|rootglob|include|subinclude):/;
const LOOKS_AHEAD = /\$|\(\?!|\\B/;
const GLOB_TOKEN = /\*\*\/?|\[[!\]]?[^\]]*\]|\\?./gs;
const WILDCARDS = new Map([
  ['**/', '(?:.*/)?'],
  ['**', '.*'],
  ['*', '[^/]*'],
  ['?', '.'],
]);
const PYTHON_ONLY = new Map([
  ['\\A', '^'],
  ['\\Z', '$'],
  ['(?P<', '(?<'],
]);

function fromGlob(glob: string, isRooted: boolean): RegExp {
  let depth = 0;
  const source = posix
    .normalize(glob)
    .replace(/\/$/, '')
    .replace(GLOB_TOKEN, (token) => {
      if (token === '{') depth++;
      else if (token === '}' && depth > 0) depth--;
      else if (token === ',' && depth > 0) return '|';
      else if (/^\[.+\]$/s.test(token))
        return `[${token
          .slice(1, -1)
          .replace(/[\\\]^]/g, '\\$&')
          .replace(/^!/, '^')}]`;
      else return WILDCARDS.get(token) ?? token.slice(-1).replace(/[^\w\x80-\uffff]/, '\\$&');
      return token === '{' ? '(?:' : ')';
    });
  return new RegExp(`${isRooted ? '^' : '(?:^|/)'}${source}(?:/|$)`);
}

function fromPython(pattern: string): RegExp {
  const [, flags = '', rest = ''] = /^(?:\(\?([ims]+)\))?(.*)$/s.exec(pattern) ?? [];
  const source = rest.replace(/\\.|\(\?P<|\(\?P=(\w+)\)/g, (token, name?: string) =>
    name ? `\\k<${name}>` : (PYTHON_ONLY.get(token) ?? token),
  );
  return new RegExp(source, flags);
}

/** The files that `ui.ignore` and `ui.ignore.NAME` add. */
function configuredFiles(folder: string, read: ReadText): string[] {
  const settings = [joinPath(folder, '.hg/hgrc'), join(homedir(), '.hgrc'), join(homedir(), '.config/hg/hgrc')];
  return settings
    .flatMap((file) => read(file)?.split(/^(?=\[)/m) ?? [])
    .filter((section) => section.startsWith('[ui]'))
    .flatMap((section) => [...section.matchAll(/^ignore(?:\.[^\s=]+)?[ \t]*=[ \t]*(.*\S)/gm)])
    .map(([, file = '']) => file.replace(/^(~|\$HOME)(?=\/)/, () => homedir()))
    .map((file) => (posix.isAbsolute(file) ? file : posix.join(folder, file)));
}

/** The rules of the Mercurial repository at `folder`. */
export class MercurialRules {
  /** Each pattern that has no meaning in JavaScript, with its place. */
  readonly unreadable: string[] = [];
  private readonly patterns: Pattern[] = [];
  private readonly seen = new Set<string>();
  private tracked?: Set<string>;

  constructor(
    private readonly root: string,
    private readonly folder: string,
    private readonly read: ReadText,
  ) {
    for (const file of [joinPath(folder, '.hgignore'), ...configuredFiles(folder, read)]) this.addFile(file, folder);
  }

  /** `name` is relative to the repository, and ends with a slash if it is a folder's. */
  test(name: string): { ignored: boolean; unignored: boolean } {
    const path = name.replace(/\/$/, '');
    const ignored = this.matches(path, name !== path) || parentsOf(path).some((parent) => this.matches(parent, true));
    return { ignored, unignored: false };
  }

  /** Whether it is a tracked file, or a folder that holds one. */
  tracks(name: string): boolean {
    this.tracked ??= trackedByMercurial(join(this.root, this.folder));
    return this.tracked.has(name);
  }

  private matches(name: string, isFolder: boolean): boolean {
    const path = joinPath(this.folder, name);
    return this.patterns.some(({ top, expression }) => {
      if (top === path || !isWithin(top, path)) return false;
      // What matches `out/`, and does not look at what follows, matches all that is in that folder.
      const mayCoverAll = isFolder && !LOOKS_AHEAD.test(expression.source);
      return expression.test(below(top, path)) || (mayCoverAll && expression.test(`${below(top, path)}/`));
    });
  }

  private addFile(file: string, top: string): void {
    const key = JSON.stringify([file, top]);
    if (this.seen.has(key)) return;
    this.seen.add(key);
    let syntax = 'regexp';
    for (const [at, raw] of (this.read(file)?.split('\n') ?? []).entries()) {
      const line = raw.replace(/\\.|#.*/gs, (token) => (token[0] === '#' ? '' : token === '\\#' ? '#' : token)).trim();
      const [prefix = '', kind = syntax] = KINDS.exec(line) ?? [];
      const rule = line.slice(prefix.length).trim();
      if (rule === '') continue;
      if (kind === 'syntax') syntax = KINDS.test(`${rule}:`) ? rule : syntax;
      else if (kind === 'include') this.addFile(posix.isAbsolute(rule) ? rule : posix.join(top, rule), top);
      else if (kind === 'subinclude') {
        const inner = posix.join(posix.dirname(file), rule);
        this.addFile(inner, parentsOf(inner).at(-1) ?? '');
      } else {
        try {
          const expression = kind.endsWith('glob') ? fromGlob(rule, kind === 'rootglob') : fromPython(rule);
          this.patterns.push({ top, expression });
        } catch {
          this.unreadable.push(`line ${at + 1} of ${file}`);
        }
      }
    }
  }
}
