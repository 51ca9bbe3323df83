import { existsSync, mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import type { LoadContext } from '../../model/bucket.js';
import { QuicksaveError, untrusted } from '../../model/errors.js';
import { parentsOf } from '../../model/paths.js';
import { shellCommand, shortId } from '../../model/text.js';
import { BaseStore, withBases } from '../bases/base-store.js';
import { damagedBase, readsBack } from '../bases/read-back.js';
import { Disk } from '../disk.js';
import { hasWholeCommit, mainRemote, resolveCommit } from '../git/commits.js';
import { gitFoldersAt } from '../git/folders.js';
import { Git } from '../git/git.js';
import { type Repository, repositoryAt, shallowCommits } from '../git/repository.js';
import { indexEntries } from '../git/trees.js';
import { isUncommitted, ownerOf, repositoryIn, type SavedRepository, type WorkspaceManifest } from '../manifest.js';
import { createRepository, type Quarantine, quarantinePack } from './quarantine.js';

type Context = LoadContext<WorkspaceManifest>;

/** One of the save's repositories, paired with the one that it will be loaded into. */
export interface Destination {
  saved: SavedRepository;
  /** Both are null where the load will create the repository. */
  present: SavedRepository | null;
  repository: Repository | null;
  /** Reads the save's base commit, even before it has been let in. */
  git: Git;
  /** Creates the repository if need be, and gives it the base commit. */
  prepare(): Promise<void>;
}

/** An address that git can only fetch from. Others, such as `ext::`, name a command. */
function plainAddress(address: string | null | undefined): string | null {
  return address && /^((https?|ssh|git|file):\/\/\w?|\w[\w.-]*@\w[\w.-]*:|\/)[^\p{Cc}]*$/u.test(address)
    ? address
    : null;
}

function cloneHint(saved: SavedRepository): string {
  const address = plainAddress(saved.carried?.remote);
  const full = 'export or push it again with --full, which loads into an empty folder';
  return address
    ? `Run \`${shellCommand('git', 'clone', address)}\` and load it in the clone, or ${full}.`
    : `Load it in a clone of that repository, or ${full}.`;
}

function wrongRepository(saved: SavedRepository | undefined, here: string): QuicksaveError {
  const address = plainAddress(saved?.carried?.remote);
  const message = `This is the wrong repository: the save ${address ? `belongs to ${address}` : 'shares no history with it'}, and ${here} is another project.`;
  const needsClone = saved !== undefined && (saved.carried?.needs.length ?? 0) > 0;
  return new QuicksaveError(
    'wrong-repository',
    message,
    needsClone ? cloneHint(saved) : 'Load it in an empty folder that is outside any repository.',
  );
}

function projectName(address: string | null | undefined): string | undefined {
  return address
    ?.toLowerCase()
    .replace(/^\w+:\/\//, '')
    .replace(/^[^/]*@/, '')
    .replace(':', '/')
    .replace(/(\.git)?\/*$/, '');
}

async function isSameProject(saved: SavedRepository, repository: Repository): Promise<boolean> {
  const { firstCommit, needs = [], remote } = saved.carried ?? {};
  for (const commit of [firstCommit, saved.commit, ...needs])
    if (commit && (await resolveCommit(repository.git, commit))) return true;
  if (remote && projectName(remote) === projectName((await mainRemote(repository.git))?.address)) return true;
  // A shallow clone lacks the first commit, so without an address to compare it gets the benefit of the doubt.
  return !remote && needs.length > 0 && shallowCommits(repository).length > 0;
}

/** False where this folder has no commit to tell by. */
export async function isOfAnotherRepository(saved: WorkspaceManifest, root: string): Promise<boolean> {
  const [here, theirs] = [repositoryAt(root), repositoryIn(saved, '')];
  if (!here || (theirs?.commit && (await isSameProject(theirs, here)))) return false;
  return (await resolveCommit(here.git, 'HEAD')) !== null;
}

async function requireSameProject(saved: WorkspaceManifest, context: Context): Promise<void> {
  const here = repositoryAt(context.root);
  if (
    !context.foreign ||
    context.sharesHistory ||
    !here ||
    !context.present ||
    !repositoryIn(context.present, '')?.commit
  )
    return;
  const root = repositoryIn(saved, '');
  if (!root?.commit || !(await isSameProject(root, here))) throw wrongRepository(root, context.root);
}

async function missingBase(
  saved: SavedRepository,
  repository: Repository | null,
  root: string,
): Promise<QuicksaveError> {
  const needs = saved.carried?.needs.length ? saved.carried.needs : [saved.commit ?? ''];
  const present = await Promise.all(
    needs.map((commit) => (repository ? hasWholeCommit(repository.git, commit) : false)),
  );
  const lacking = needs.filter((_, index) => !present[index]);
  if (lacking.length === 0)
    return new QuicksaveError(
      'damaged',
      'The commits in the save are incomplete.',
      'Export or push it again with --full.',
    );
  const place = saved.path === '' ? 'this repository' : `the submodule ${saved.path}`;
  const needed = `The save needs base commit ${lacking.join(', ')}`;
  if (repository) {
    const fetch = shellCommand(
      'git',
      ...(saved.path ? ['-C', saved.path] : []),
      'fetch',
      (await mainRemote(repository.git))?.name ?? plainAddress(saved.carried?.remote) ?? 'origin',
      ...lacking,
    );
    return new QuicksaveError(
      'missing-base',
      `${needed}, which ${place} does not have.`,
      `Run \`${fetch}\` and load again, or export or push it again with --full.`,
    );
  }
  if (saved.path === '')
    return new QuicksaveError('missing-base', `${needed}, and this folder is not a git repository.`, cloneHint(saved));
  return new QuicksaveError(
    'missing-base',
    `${needed} in ${place}, which is not checked out.`,
    `${await checkOutAdvice(saved, root)} export or push it again with --full.`,
    [saved.path],
  );
}

/** A submodule that only the save's own commits add is unknown to `git submodule` here. */
async function checkOutAdvice(saved: SavedRepository, root: string): Promise<string> {
  const outermost = [...parentsOf(saved.path), saved.path];
  const git = repositoryAt(root)?.git;
  const known = git ? await indexEntries(git, outermost) : new Map();
  const address = plainAddress(saved.carried?.remote);
  if (outermost.some((path) => known.has(path))) return `Run \`${submoduleFix(saved)}\` and load again, or`;
  return address
    ? `Run \`${shellCommand('git', 'clone', '--', address, saved.path)}\` and load again, or`
    : 'Where it was made,';
}

function submoduleFix({ path }: SavedRepository): string {
  return shellCommand('git', 'submodule', 'update', '--init', '--recursive', '--', path);
}

function holdsWork(manifest: WorkspaceManifest, saved: SavedRepository): boolean {
  const hasEdits = manifest.files.some((entry) => isUncommitted(entry) && ownerOf(manifest, entry.path) === saved);
  return hasEdits || saved.staged.length > 0 || Boolean(saved.carried?.object);
}

/** Git keeps the repository of a submodule that is not checked out, and `git submodule update` is the way to it. */
function isPutAway({ path, kind }: SavedRepository, root: string): boolean {
  const folders = kind === 'submodule' ? gitFoldersAt(root) : null;
  return [folders?.gitFolder, folders?.commonFolder].some((one) => one && existsSync(join(one, 'modules', path)));
}

/** Null if the base commit cannot be had. */
async function reach(
  saved: SavedRepository,
  repository: Repository | null,
  context: Context,
): Promise<Destination | null> {
  const { commit, carried } = saved;
  const present = (context.present && repository && repositoryIn(context.present, saved.path)) ?? null;
  const isHere =
    commit === null ||
    commit === present?.commit ||
    (repository !== null && (await hasWholeCommit(repository.git, commit)));
  const beside =
    repository || !isPutAway(saved, context.root) ? await withBases(context.root, saved, repository) : null;
  const isKept = !isHere && beside !== null && (await readsBack(beside, [commit]));
  const isDamaged =
    !isHere && !isKept && beside !== null && BaseStore.of(context.root, saved.path, commit).keeps(commit);
  // Git refuses a pack while it can see a damaged copy of something in it.
  const reader = isDamaged ? repository : beside;
  let quarantine: Quarantine | null = null;
  if (!isHere && !isKept && carried?.object && (repository || carried.needs.length === 0)) {
    const pack = { pack: carried.object, commit, shallow: carried.shallow };
    quarantine = await quarantinePack(
      pack,
      repository && reader,
      mkdtempSync(join(context.scratchFolder, 'pack-')),
      context.draft.objects,
    );
  }
  // A nested repository's files are in the save, and load without its history.
  if (isDamaged && !quarantine && saved.kind !== 'nested') throw damagedBase('damaged', saved.path, commit);
  if (!isHere && !isKept && !quarantine) return null;

  const prepare = async (): Promise<void> => {
    const sampleOid = commit ?? saved.staged[0]?.entries[0]?.oid ?? null;
    const target =
      repository ?? (await createRepository(join(context.root, saved.path), sampleOid, saved.branch ?? 'main'));
    const address = repository ? null : plainAddress(carried?.remote);
    if (address) await target.git.run(['remote', 'add', '--', 'origin', address], { finishAlone: true });
    if (commit === null) return;
    const bases = BaseStore.of(context.root, saved.path, commit);
    const lost = isKept ? [commit] : quarantine && reader?.alternate ? (carried?.needs ?? []) : [];
    if (lost.length > 0) await bases.restore(target, lost);
    await quarantine?.admit(target);
    await (isDamaged ? bases.salvage(target, [commit]) : bases.keep(target, [commit]));
  };
  return {
    saved,
    present,
    repository,
    git: quarantine?.git ?? reader?.git ?? new Git(context.scratchFolder),
    prepare,
  };
}

export interface Destinations {
  destinations: Destination[];
  /** Repositories that the load stays out of. */
  untouched: Set<string>;
  warnings: string[];
}

export async function findDestinations(manifest: WorkspaceManifest, context: Context): Promise<Destinations> {
  const found: Destinations = { destinations: [], untouched: new Set(), warnings: [] };
  if (manifest.scope === 'project') await requireSameProject(manifest, context);
  const disk = new Disk(context.root);
  for (const saved of manifest.repositories) {
    const { path, kind } = saved;
    const blocker = disk.firstGap(`${path}/.git`)?.stats;
    if (path !== '' && blocker?.isSymbolicLink() && context.foreign)
      throw untrusted(`the repository "${path}" would be written through a link`);
    const isSeen = context.present !== null && repositoryIn(context.present, path) !== undefined;
    const isUsable = isSeen || ((path === '' || !blocker) && !existsSync(join(context.root, path, '.git')));
    const repository = isSeen ? repositoryAt(join(context.root, path)) : null;
    const destination = isUsable ? await reach(saved, repository, context) : null;
    if (destination) found.destinations.push(destination);
    else if (kind === 'root' || (kind === 'submodule' && holdsWork(manifest, saved)))
      throw await missingBase(saved, repository, context.root);
    else if (kind === 'submodule') {
      found.untouched.add(path);
      found.warnings.push(
        `The submodule ${path} is not at the save's commit ${shortId(saved.commit ?? '')}. Run \`${submoduleFix(saved)}\`.`,
      );
    } else if (saved.carried) {
      throw new QuicksaveError(
        'in-the-way',
        `Something else is where the save has the repository ${path}.`,
        'Move it aside and load again.',
        [path],
      );
    } else {
      const why = isUsable ? 'its git history is no longer here' : 'the repository there now was left as it is';
      found.warnings.push(`Only the files of ${path} were restored: ${why}.`);
    }
  }
  for (const { path } of manifest.scope === 'project' ? (context.present?.repositories ?? []) : []) {
    if (repositoryIn(manifest, path)) continue;
    if (path === '') {
      found.warnings.push(
        'The save is from before this folder was a repository, so the branch and index were left as they are.',
      );
      continue;
    }
    found.untouched.add(path);
    found.warnings.push(`${path} is a repository that the save does not have, so it was left in place.`);
  }
  return found;
}
