// A load can take away a rule that ignored or excluded files, and leave them on disk. A shield stands in for the rule,
// or names the files. A file's absence does not end it, since `git stash` or `mv` may have the file.
import type { BucketContext } from '../../model/bucket.js';
import { isWithin, parentsOf } from '../../model/paths.js';
import type { ObjectId, Schema } from '../../model/storage.js';
import { Disk } from '../disk.js';
import type { Shield, WorkspaceManifest } from '../manifest.js';
import type { ReadText } from '../mercurial-rules.js';
import type { PathMatcher } from '../path-matcher.js';

/** What a rewind put back into git after it had been taken out. It holds in every worktree, since they share their saves. */
export interface Rewound {
  /** Files whose changes stay at home, until the person commits to one after these `commits`. */
  paths: string[];
  commits: string[];
  /** Files that were purged with their commit, each as its id and its path. */
  blobs: string[];
}

/** A shield whose rule was last found at this commit of the repository at `path`. */
export interface Reserve {
  shield: Shield;
  path: string;
  commit: string;
}

/** A file, a repository or a large folder that a shield has kept at home. */
export interface PrivateFile {
  path: string;
  /** The innermost of it and its folders that had an exception all along. Only one further in lets it go. */
  excepted?: string;
  /** What it last held, if a save had that. */
  object: ObjectId | null;
  /** What a rename leaves the same. */
  inode?: string;
  /** It has left its path, and is known only by its content. */
  isAway?: true;
  isPurged?: true;
}

export interface StoredShields {
  raised: Shield[];
  reserves: Reserve[];
  privateFiles: PrivateFile[];
}

type Row = Shield | Reserve | PrivateFile;

const EVERY_WORKTREE = '*';

export const WORKSPACE_SCHEMA: Schema = {
  owner: 'workspace',
  migrations: ['CREATE TABLE shields (worktree TEXT, shield TEXT, PRIMARY KEY (worktree, shield))'],
  spared: ['shields'],
};

function stored<Kind>({ draft }: BucketContext, worktree: string): Kind[] {
  return draft
    .all<{ shield: string }>('SELECT shield FROM shields WHERE worktree = ?', worktree)
    .map(({ shield }) => JSON.parse(shield) as Kind);
}

function store({ draft }: BucketContext, worktree: string, shield: Row | Rewound): void {
  draft.queue('INSERT OR IGNORE INTO shields VALUES (?, ?)', worktree, JSON.stringify(shield));
}

export function storedShields(context: BucketContext): StoredShields {
  const rows = stored<Row>(context, context.worktree);
  return {
    raised: rows.filter((row) => 'was' in row),
    reserves: rows.filter((row) => 'shield' in row),
    privateFiles: rows.filter((row) => 'object' in row),
  };
}

export function raiseShield(context: BucketContext, shield: Shield): void {
  if (remainsOf(shield, () => null)) store(context, context.worktree, shield);
}

export const rewoundShields = (context: BucketContext): Rewound[] => stored(context, EVERY_WORKTREE);
export const shieldRewound = (context: BucketContext, shield: Rewound): void => store(context, EVERY_WORKTREE, shield);

const textsOf = (rows: object[]): Set<string> => new Set(rows.map((row) => JSON.stringify(row)));

export function replaceShields(context: BucketContext, before: Row[], after: Row[]): void {
  const { draft, worktree } = context;
  const [old, next] = [textsOf(before), textsOf(after)];
  for (const row of old)
    if (!next.has(row)) draft.queue('DELETE FROM shields WHERE worktree = ? AND shield = ?', worktree, row);
  for (const row of after) if (!old.has(JSON.stringify(row))) store(context, worktree, row);
}

export interface Shielded {
  shield: Shield;
  /** The outermost path that it covers. */
  path: string;
  reason: string;
}

const linesOf = (text: string | null): string[] => text?.split(/\r?\n/).map((line) => line.trimEnd()) ?? [];
const isRule = (line: string): boolean => /^[^#!]/.test(line);

/** The rules that one text has and the other lacks. The exceptions stay, or those would cover more than they did. */
export function rulesLost(before: string | null, after: string | null): string {
  const staying = new Set(linesOf(after));
  const lines = linesOf(before).filter((line) => line.startsWith('!') || (isRule(line) && !staying.has(line)));
  return lines.some(isRule) ? lines.join('\n') : '';
}

/** The same for one of Mercurial's files, where it is the lines that set the syntax which stay. */
export function mercurialRulesLost(before: string | null, after: string | null): string {
  const staying = new Set(linesOf(after));
  const isLost = (line: string): boolean => isRule(line) && !line.startsWith('syntax:') && !staying.has(line);
  // Another file may have lost rules, and is reached only through the line that includes it.
  return linesOf(before)
    .filter((line) => isLost(line) || /^(syntax|(sub)?include):/.test(line))
    .join('\n');
}

/** A shield, less the rules that are back. Null once they all are. */
export function remainsOf(shield: Shield, read: ReadText): Shield | null {
  if ('texts' in shield) {
    const before = Object.entries(shield.texts);
    const texts = before.map(([path, text]) => [path, mercurialRulesLost(text, read(path))] as const);
    if (!texts.some(([path, text]) => rulesLost(text.replace(/^syntax:.*/gm, ''), read(path)))) return null;
    return String(texts) === String(before) ? shield : { ...shield, texts: Object.fromEntries(texts) };
  }
  if (!('file' in shield)) return shield;
  const text = rulesLost(shield.text, read(shield.file));
  return text === '' ? null : text === shield.text ? shield : { ...shield, text };
}

/** Whether it makes files count as ignored by the lines of a `.gitignore`, which give way to an exception. */
export const isByRule = (shield: Shield): boolean => 'file' in shield && !shield.isOnlyForTravel;

/** Whether its files are ones that the person had taken out of a commit. */
export const isOverPurged = (shield: Shield): shield is Extract<Shield, { paths: string[] }> =>
  'paths' in shield && shield.isPurged === true;

export function narrowed(
  shield: Extract<Shield, { paths: string[] }>,
  isKept: (path: string) => boolean,
): Shield | null {
  const paths = shield.paths.filter(isKept);
  return paths.length === 0 ? null : paths.length === shield.paths.length ? shield : { ...shield, paths };
}

/** Those that keep at home a file which the save holds as work. */
export async function shieldsOverWork(
  shields: Shield[],
  { files, repositories }: WorkspaceManifest,
  context: BucketContext,
): Promise<Shield[]> {
  if (shields.length === 0) return [];
  const used: Shield[] = [];
  const untracked = [
    ...files.filter(({ change }) => change === 'added'),
    ...repositories.filter(({ kind }) => kind === 'nested'),
  ];
  const uncovered = new Set(untracked.map(({ path }) => path));
  for (const shield of shields) {
    const shieldOver = await shieldFinder([shield], context);
    const covered = [...uncovered].filter((path) => shieldOver(path, 'ignored') && uncovered.delete(path));
    if (covered.length > 0) used.push({ ...shield, files: covered });
  }
  return used;
}

export const PURGED =
  "you took it out of a commit, and a load brought it back; to let it travel, commit it or list it in the plan's paths.include";
const UNTIL_ADDED = "list it in the plan's paths.include or, in a git repository, `git add` it";

function reasonFor(shield: Shield): string {
  if (shield.was === 'excluded')
    return "it was excluded until a load took that rule away, so no save holds it; to make it ordinary work, list it in the plan's paths.include";
  if (!shield.isOnlyForTravel)
    return `it stayed at home until a load took its rule away, so it still counts as ignored; to make it ordinary work, ${UNTIL_ADDED}`;
  if (isOverPurged(shield)) return PURGED;
  return 'paths' in shield
    ? `it has stayed at home since a load took its rule away; to let it travel, ${UNTIL_ADDED}`
    : `a rule that a load took away would have ignored it; to let it travel, ${UNTIL_ADDED}`;
}

/** `repository` is the inner one that has the path, if any. What ignored things around it does not reach in. */
export type ShieldOver = (path: string, was: Shield['was'], repository?: string) => Shielded | null;

function outermostOf(paths: ReadonlySet<string>, path: string, repository: string): string | null {
  return [...parentsOf(path), path].find((one) => one.length > repository.length && paths.has(one)) ?? null;
}

/** Finds the shield of one kind that covers a path, unless the plan includes the path. `rules` can give other text than the disk's. */
export async function shieldFinder(
  shields: Shield[],
  { plan, root }: BucketContext,
  rules?: ReadText,
): Promise<ShieldOver> {
  if (shields.length === 0) return () => null;
  const [{ IgnoreRules, ignoredOnDisk, readerIn }, { MercurialRules }, { matcherOf, pathMatcher }] = await Promise.all([
    import('../ignore-rules.js'),
    import('../mercurial-rules.js'),
    import('../path-matcher.js'),
  ]);
  const read = rules ?? readerIn(root);
  const covering = (matches: PathMatcher, path: string): string | null =>
    matches(path, false) ?? (matches(path, true) && new Disk(root).stat(path)?.isDirectory() ? path : null);
  const rulesOf = (shield: Exclude<Shield, { paths: string[] }>): PathMatcher => {
    if ('patterns' in shield) return pathMatcher(shield.patterns);
    if ('file' in shield) {
      const { file, text } = shield;
      const matches = matcherOf(new IgnoreRules().with(parentsOf(file).at(-1) ?? '', text));
      // The exceptions that are on disk now have the last word.
      const wouldBe = ignoredOnDisk(root, new Map(), (path) =>
        path === file ? `${text}\n${read(path) ?? ''}` : read(path),
      );
      return (path, isFolder) => {
        const outermost = matches(path, isFolder);
        return outermost !== null && wouldBe(path) ? outermost : null;
      };
    }
    const texts = new Map(Object.entries(shield.texts));
    const lost = new MercurialRules(root, shield.folder, (path) => texts.get(path) ?? read(path));
    return matcherOf(new IgnoreRules().with(shield.folder, lost));
  };
  const matcherFor = (shield: Shield): ((path: string, repository: string) => string | null) => {
    if ('paths' in shield) {
      const paths = new Set(shield.paths);
      return (path, repository) => outermostOf(paths, path, repository);
    }
    const [matches, spares] = [rulesOf(shield), new Set(shield.spares)];
    const exposed = new Set('file' in shield ? shield.exposed : []);
    const spareFolders = new Set([...spares].flatMap(parentsOf));
    return (path, repository) => {
      if (spares.has(path) || spareFolders.has(path)) return null;
      if ('file' in shield && !isWithin(repository, shield.file)) return outermostOf(exposed, path, repository);
      const outermost = covering(matches, path);
      const isInside = (one: string): boolean =>
        outermost !== null && isWithin(outermost, one) && !spareFolders.has(one);
      return [...parentsOf(path), path].find(isInside) ?? null;
    };
  };
  const matchers = shields
    .flatMap((shield) => remainsOf(shield, read) ?? [])
    .map((shield) => ({ shield, matches: matcherFor(shield) }));
  const isIncluded = pathMatcher(plan.paths.include);
  return (wanted, was, repository = '') => {
    for (const { shield, matches } of matchers) {
      const path = shield.was === was ? matches(wanted, repository) : null;
      if (path !== null && !isIncluded(wanted, false)) return { shield, path, reason: reasonFor(shield) };
    }
    return null;
  };
}
