// The agent can print from a file that no save holds, such as a large dev database, so secrets are learnt from those on disk.
import { join } from 'node:path';
import { QuicksaveError, systemCode } from '../model/errors.js';
import { MIB } from '../model/limits.js';
import { covers, joinPath, parentsOf } from '../model/paths.js';
import type { Plan } from '../model/plan.js';
import type { Envelope } from '../model/save.js';
import type { Secret } from '../model/secrets.js';
import type { Objects } from '../model/storage.js';
import type { OnDisk } from '../secrets/credential-files.js';
import { countByLabel, type LearntSecrets, MANY } from '../secrets/learnt.js';
import { holdsCredentials } from '../secrets/names.js';
import { StoredFileSearch } from '../secrets/stored-file.js';
import { isSettled, stampOf } from '../store/cache-file.js';
import type { StoreDraft } from '../store/store-draft.js';
import { isLinkedWorktree } from '../workspace/git/folders.js';
import { isUnsafeForGit, repositoryAt } from '../workspace/git/repository.js';
import { ignoredPaths } from '../workspace/ignored-paths.js';
import { hasDatabaseSize, logsOf, stampOfLogs } from '../workspace/sqlite/files.js';
import { isReadable, workspaceIn } from './learn-secrets.js';
import type { ProjectSite } from './project-site.js';
import { type Candidate, type Unsaved, UnsavedWalk } from './unsaved-walk.js';

/** A data set can be of any size, and this keeps a first export to seconds. */
const MOST_BYTES = 256 * MIB;
/** A log can have a token on each line, and each one that is learnt slows every later export. */
const MOST_LEARNT = 50_000;

export type Worktree = OnDisk & { plan: Plan };

/** Adds what each repository ignores, or the rules of a plain folder do. */
async function addIgnored(paths: Set<string>, { folder, repositories }: OnDisk, draft: StoreDraft): Promise<void> {
  const top = repositoryAt(folder)?.git;
  for (const path of await ignoredPaths(folder, new Map(top && [['', top]]), { draft })) paths.add(path);
  for (const inner of repositories) {
    const repository = inner !== '' && !covers(paths, inner) && repositoryAt(join(folder, inner));
    // A hook may be asking, and an inner repository's settings may name a program.
    if (!repository || isLinkedWorktree(repository) || isUnsafeForGit(repository, folder)) continue;
    for (const path of await ignoredPaths(repository.folder, new Map([['', repository.git]]), { draft }))
      paths.add(joinPath(inner, path));
  }
}

/** For each worktree. `saves` are this one's. */
export function unsavedFiles(
  site: ProjectSite,
  draft: StoreDraft,
  saves: Envelope[],
  worktrees: Worktree[],
): Promise<Unsaved[]> {
  const unsavedIn = async (worktree: Worktree): Promise<Unsaved> => {
    const { folder, plan } = worktree;
    const own = folder === site.root ? saves : [];
    const paths = new Set(own.flatMap(({ metadata }) => metadata.skipped.map(({ path }) => path)));
    const isListed = await isReadable(() => addIgnored(paths, worktree, draft));
    const manifests = own.flatMap((save) => workspaceIn(site, draft, save) ?? []);
    const [first = [], ...rest] = manifests.map(
      ({ local }) => new Set(local?.files.flatMap(({ path, content }) => (content.type === 'file' ? path : []))),
    );
    return {
      folder,
      paths,
      isListed,
      held: new Set([...first].filter((path) => rest.every((held) => held.has(path)))),
      exclude: [...plan.paths.exclude, ...manifests.flatMap(({ planned }) => planned?.exclude ?? [])],
    };
  };
  return Promise.all(worktrees.map(unsavedIn));
}

/** Once the store is full of values, a file still teaches all but those that it has in bulk. */
function sifted(learnt: LearntSecrets, { path, start }: Candidate, secrets: Secret[]): Secret[] {
  if (learnt.size < MOST_LEARNT || secrets.length <= MANY) return secrets;
  const counts = countByLabel(secrets);
  const few = secrets.filter(({ label }) => (counts.get(label) ?? 0) <= MANY);
  if (few.length < secrets.length) learnt.noteSearched('in part', path, start);
  return few;
}

/** Gives what could not all be searched, each under the path by which it is left out. */
export function learnFromUnsaved(
  site: ProjectSite,
  objects: Objects,
  learnt: LearntSecrets,
  unsaved: Unsaved,
): string[] {
  const { files, passedOver, exclusionOf } = new UnsavedWalk(unsaved, site.rules);
  const learnFrom = (candidate: Candidate, at: number): void => {
    const { path, disk, name, stats } = candidate;
    const [file, mayHaveLogs] = [disk.absolute(name), hasDatabaseSize(stats.size)];
    const stamp = stampOf(stats) + (mayHaveLogs ? stampOfLogs(file) : '');
    if (learnt.isSearched(stamp, file)) return;
    site.onProgress({ task: 'Learning secrets from files that no save holds', done: at + 1, total: files.length });
    const isAtRest = [stats, ...(mayHaveLogs ? logsOf(file) : []).map((log) => log.stats)].every(isSettled);
    const content = disk.read(name, (bytes) => objects.put(bytes, { transient: true }));
    const search = new StoredFileSearch(objects, learnt, { sift: (secrets) => sifted(learnt, candidate, secrets) });
    // Past a link, it may be only a file's real name that marks it as one for credentials.
    const isRenamed = disk.root !== unsaved.folder && !holdsCredentials(path) && holdsCredentials(file);
    if (content?.type === 'file') search.of(isRenamed ? file : path, content.object);
    if (isAtRest) learnt.noteSearched(stamp, file);
  };
  const failed = (path: string, error: unknown): void => {
    const [code, { folder }] = [systemCode(error), unsaved];
    // Excluding a database is how people go on without its secrets.
    const isAccepted = code === 'too-large' && exclusionOf(path, false) !== null;
    if (error instanceof QuicksaveError && !isAccepted && folder !== site.root)
      throw new QuicksaveError(error.code, `In ${folder}, ${error.message}`, `${error.hint} Do that in ${folder}.`);
    if (error instanceof QuicksaveError ? !isAccepted : !code) throw error;
    if (code !== 'ENOENT' && code !== 'ELOOP') passedOver.push(path);
  };
  let room = MOST_BYTES;
  files.sort((a, b) => Number(b.isDatabase) - Number(a.isDatabase) || a.stats.size - b.stats.size);
  for (const [at, file] of files.entries()) {
    const fits = file.stats.size <= room;
    if (fits) room -= file.stats.size;
    try {
      if (fits) learnFrom(file, at);
    } catch (error) {
      failed(file.path, error);
    }
    if (!fits || learnt.isSearched('in part', file.path, file.start)) passedOver.push(file.path);
  }
  const named = (path: string): string =>
    exclusionOf(path, true) ?? [...parentsOf(path), path].findLast((one) => unsaved.paths.has(one)) ?? path;
  return [...new Set(passedOver.map(named))];
}
