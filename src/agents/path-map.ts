import { escapeRegExp } from '../model/text.js';

export interface Moves {
  /** Old folder to new. The longest match wins, and of two equal ones the first. */
  folders: [from: string, to: string][];
  /** Names to replace only where they follow a slash. */
  folderNames: [from: string, to: string][];
  /** Whole names to replace wherever they stand, such as a session id. */
  names: [from: string, to: string][];
}

export type TextKind = 'path' | 'file' | 'prose';

const WINDOWS_PATH = /^([a-z]:[\\/]|\\\\)/i;
// A path may follow `file://`, a colour code, a flag such as `-I`, a diff's `a`, or an escape such as `\n`.
const STARTS_HERE = String.raw`(?<=^|[^\p{L}\p{N}_./\\~@-]|:///?|\x1b\[[\d;]*m|(?:^|\s)(?:-[A-Za-z]|[ab])|\\[nrt])`;
const ENDS_HERE = String.raw`(?![\p{L}\p{N}_-]|\.[\p{L}\p{N}])`;
const WINDOWS_TAIL = /^(?:\\+[^\s\\/:*?"'`<>|]+)*/;

export function isWindowsPath(path: string): boolean {
  return WINDOWS_PATH.test(path);
}

/** The ways that one folder gets written. */
function spellings(folder: string): string[] {
  if (!isWindowsPath(folder)) {
    const aliases = /^\/private\/(var|tmp)\//.test(folder) ? [folder, folder.slice('/private'.length)] : [folder];
    return aliases.flatMap((alias) => [alias, alias.normalize('NFC'), alias.normalize('NFD')]);
  }
  const drives =
    folder[1] === ':'
      ? [folder[0]?.toUpperCase(), folder[0]?.toLowerCase()].map((drive) => drive + folder.slice(1))
      : [folder];
  return drives.flatMap((path) => {
    const [forward, backward] = [path.replaceAll('\\', '/'), path.replaceAll('/', '\\')];
    return [backward, forward, backward.replaceAll('\\', '\\\\'), forward.replace(/^(\w):/, '/$1')];
  });
}

function alternatives(literals: Iterable<string>): string {
  return (
    [...literals]
      .sort((a, b) => b.length - a.length)
      .map(escapeRegExp)
      .join('|') || '(?!)'
  );
}

/** Rewrites one machine's paths as another's. */
export class PathMap {
  readonly changesNothing: boolean;
  private readonly folders = new Map<string, string>();
  private readonly names: Map<string, string>;
  private readonly pattern: RegExp;
  private readonly candidates: RegExp;
  private readonly hints: Buffer[];

  constructor({ folders, folderNames, names }: Moves) {
    for (const [given, to] of folders) {
      const from = given.replace(/[\\/]+$/, '');
      // A root would match every path.
      if (from.length <= 2) continue;
      for (const spelling of from === to ? [from] : spellings(from))
        if (!this.folders.has(spelling)) this.folders.set(spelling, to);
    }
    this.names = new Map([...folderNames, ...names].filter(([from, to]) => from !== to && from !== ''));
    const moved = [...this.folders, ...this.names].filter(([from, to]) => from !== to).map(([from]) => from);
    this.changesNothing = moved.length === 0;
    const changing = (moves: Moves['names']): string =>
      alternatives(moves.map(([from]) => from).filter((from) => this.names.has(from)));
    const folderList = alternatives(this.folders.keys());
    const folder = `${STARTS_HERE}(${folderList})${ENDS_HERE}`;
    const name = String.raw`(?:(?<=[\\/])(?:${changing(folderNames)})|(?<![\w-])(?:${changing(names)}))(?!\w|-(?!agent-))`;
    this.pattern = new RegExp(`${folder}|${name}`, 'yu');
    this.candidates = new RegExp(alternatives([...this.folders.keys(), ...this.names.keys()]), 'g');
    // The part of each that looks the same in JSON, however it was escaped.
    const plainParts = moved.map((from) =>
      from.split(/[^\w .-]/).reduce((longest, part) => (part.length > longest.length ? part : longest)),
    );
    this.hints = [...new Set(plainParts)].map((part) => Buffer.from(part));
  }

  /** False means that nothing in these bytes would change. */
  mayChange(raw: Buffer): boolean {
    return this.hints.some((hint) => raw.includes(hint));
  }

  /** The text is one `path`, which spaces do not end; or the content of a `file`; or any other `prose`. */
  apply(text: string, kind: TextKind = 'prose'): string {
    const isWholePath = kind === 'path';
    let result = '';
    let at = 0;
    let slashesEnd = 0;
    const copyUpTo = (end: number): void => {
      const turn = Math.min(Math.max(slashesEnd, at), end);
      result += text.slice(at, turn).replace(/\\+/g, '/') + text.slice(turn, end);
    };
    for (const { 0: match, 1: folder, index } of this.matchesIn(text)) {
      copyUpTo(index);
      at = index + match.length;
      const to = (folder === undefined ? this.names : this.folders).get(match) ?? match;
      // A folder as short as `/app` is also a route, an import or a line of a Dockerfile.
      const isLookAlike =
        folder?.lastIndexOf('/') === 0 && !isWholePath && (kind === 'file' || /['"]/.test(text[index - 1] ?? ''));
      if (isLookAlike) result += match;
      else if (folder === undefined || to === match) result += to;
      else if (isWindowsPath(to)) result += isWholePath ? to : to.replaceAll('\\', '/');
      else {
        // `file:///C:/work` has one slash more than the path needs.
        result = (isWindowsPath(folder) && result.endsWith(':///') ? result.slice(0, -1) : result) + to;
        if (isWindowsPath(folder))
          slashesEnd =
            isWholePath && index === 0
              ? text.length
              : at + (WINDOWS_TAIL.exec(text.slice(at, at + 4096))?.[0].length ?? 0);
      }
    }
    if (at === 0) return text;
    copyUpTo(text.length);
    return result;
  }

  /** A search for plain text is many times faster than the whole pattern, which is tried only where that finds something. */
  private matchesIn(text: string): RegExpExecArray[] {
    const { candidates, pattern } = this;
    const matches: RegExpExecArray[] = [];
    for (let candidate = candidates.exec(text); candidate; candidate = candidates.exec(text)) {
      pattern.lastIndex = candidate.index;
      const match = pattern.exec(text);
      if (match) matches.push(match);
      candidates.lastIndex = candidate.index + (match?.[0].length ?? 1);
    }
    return matches;
  }
}
