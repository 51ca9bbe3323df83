// `git status` runs on a copy of the user's index. That never locks theirs, lets git keep its caches,
// and lets us clear the flags that tell git to overlook a file.
import { copyFileSync, existsSync, rmSync, statSync, utimesSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { decodeNames, nativePath } from '../../model/byte-names.js';
import { RACY_MS, readCache, stampAt, writeCache } from '../../store/cache-file.js';
import { type EarlierSearch, findConvertedFiles } from './conversions.js';
import { type Git, nulList } from './git.js';
import { indexPath, type Repository, userRulesFile } from './repository.js';
import { readStatus, type Status } from './status.js';
import { GITLINK_MODE } from './trees.js';

/** What `git status` does not tell. It holds for as long as the user's index and settings do. */
interface Survey extends EarlierSearch {
  /** Of the index, and then of the settings. */
  stamp: string;
  gitlinks: string[];
  skipWorktree: string[];
  assumeUnchanged: string[];
  userIgnoreFile: string;
}

/** Copies an index with its time, by which git knows which entries are too fresh to trust. */
export function copyIndex(repository: Repository, copy: string): void {
  for (const stale of [copy, `${copy}.lock`]) rmSync(stale, { force: true });
  const stats = statSync(indexPath(repository), { throwIfNoEntry: false });
  if (!stats) return;
  copyFileSync(indexPath(repository), copy);
  utimesSync(copy, stats.atime, Math.floor(stats.mtimeMs / 1000));
}

function surveyStamp(repository: Repository): string {
  const { folder, commonFolder } = repository;
  const sources = [
    indexPath(repository),
    join(folder, '.gitattributes'),
    join(commonFolder, 'info', 'attributes'),
    join(commonFolder, 'config'),
    join(homedir(), '.gitconfig'),
  ];
  return sources.map(stampAt).join(' ');
}

async function readConfig(git: Git): Promise<Map<string, string>> {
  const { stdout } = await git.attempt([
    'config',
    '-z',
    '--get-regexp',
    '^core\\.(autocrlf|eol|attributesfile|excludesfile|sparsecheckout)$',
  ]);
  const settings = stdout
    .toString()
    .split('\0')
    .map((setting): [string, string] => {
      const [key = '', value = 'true'] = setting.split('\n');
      if (/^(true|yes|on|1)$/i.test(value)) return [key, 'true'];
      return [key, /^(false|no|off|0|)$/i.test(value) ? 'false' : value];
    });
  return new Map(settings);
}

/** Entries other than plain files with no flag. There are few, so one pass finds them all. */
function unusualEntries(listing: string): { tag: string; mode: string; path: string }[] {
  const entries = listing.matchAll(/\0(?!H 1[02])(\w) (\d+)[^\t]*\t([^\0]*)/g);
  return Array.from(entries, ([, tag = '', mode = '', path = '']) => ({ tag, mode, path }));
}

interface Inspection {
  status: Status;
  survey: Survey;
  /** Upkeep of the private index, which can run while the changed files are read. It never rejects. */
  upkeep?: Promise<unknown>;
}

async function surveyIndex(repository: Repository, git: Git, stamp: string, earlier: Survey | null): Promise<Survey> {
  const searchedAt = Date.now() - RACY_MS;
  const settingsIn = (one: string): string => one.slice(one.indexOf(' '));
  const hasSameSettings = earlier !== null && settingsIn(earlier.stamp) === settingsIn(stamp);
  const [{ stdout }, config] = await Promise.all([git.run(['ls-files', '-s', '-v', '-z']), readConfig(git)]);
  const listing = `\0${decodeNames(stdout)}`;
  // A sparse checkout's absent files are this checkout's view, not deletions.
  const isSparse = config.get('core.sparsecheckout') === 'true';
  const unusual = unusualEntries(listing);
  const pathsOf = (entries: typeof unusual): string[] => [...new Set(entries.map(({ path }) => path))];
  const skipped = pathsOf(unusual.filter(({ tag }) => tag.toUpperCase() === 'S'));
  return {
    stamp,
    gitlinks: pathsOf(unusual.filter(({ mode }) => mode === GITLINK_MODE)),
    skipWorktree: skipped.filter((path) => !isSparse || existsSync(nativePath(join(repository.folder, path)))),
    assumeUnchanged: pathsOf(unusual.filter(({ tag }) => tag !== tag.toUpperCase())),
    userIgnoreFile: userRulesFile(config.get('core.excludesfile'), 'ignore'),
    converted: await findConvertedFiles(repository, listing, config, hasSameSettings ? earlier : null),
    searchedAt,
  };
}

async function rebuild(
  repository: Repository,
  git: Git,
  index: string,
  modesWork: boolean,
  earlier: Survey | null,
): Promise<Inspection> {
  const stamp = surveyStamp(repository);
  copyIndex(repository, index);
  // Few repositories have flags to clear, so status starts at once and is repeated for those that do.
  let [status, survey] = await Promise.all([readStatus(git, modesWork), surveyIndex(repository, git, stamp, earlier)]);
  const flags = Object.entries({
    '--no-assume-unchanged': survey.assumeUnchanged,
    '--no-skip-worktree': survey.skipWorktree,
  }).filter(([, paths]) => paths.length > 0);
  for (const [flag, paths] of flags) await git.run(['update-index', flag, '-z', '--stdin'], { input: nulList(paths) });
  if (flags.length > 0) status = await readStatus(git, modesWork);
  // Version 4 is a third smaller, and quicker to read and write.
  const upkeep = git
    .attempt(['-c', 'core.untrackedCache=keep', 'update-index', '--index-version', '4'])
    .catch(() => undefined);
  return { status, survey, upkeep };
}

/** The caller must hold the worktree's lock, which makes any lock on the private index stale. */
export async function inspectRepository(repository: Repository, index: string): Promise<Inspection> {
  const git = repository.git.with({ GIT_INDEX_FILE: index });
  // Where every file looks executable, as on FAT and some shared folders, modes mean nothing.
  const modesWork = process.platform !== 'win32' && (statSync(join(repository.gitFolder, 'HEAD')).mode & 0o100) === 0;
  const surveyFile = `${index}.json`;
  const survey = readCache<Survey>(surveyFile);
  if (survey?.stamp === surveyStamp(repository) && existsSync(index)) {
    rmSync(`${index}.lock`, { force: true });
    const status = await readStatus(git, modesWork).catch(() => null);
    // The untracked cache would remember an unreadable folder as empty, so such a run is never built on.
    if (status?.unreadableFolders.length === 0) return { status, survey };
  }
  rmSync(surveyFile, { force: true });
  const fresh = await rebuild(repository, git, index, modesWork, survey);
  if (fresh.status.unreadableFolders.length === 0) writeCache(surveyFile, fresh.survey);
  return fresh;
}
