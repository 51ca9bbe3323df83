import type { CaptureContext, Captured } from '../../model/bucket.js';
import { messageOf, QuicksaveError } from '../../model/errors.js';
import { byPath, covers } from '../../model/paths.js';
import type { PathPatterns } from '../../model/plan.js';
import type { SaveSummary } from '../../model/save.js';
import { withScratchFolder } from '../../store/scratch.js';
import { keepBase } from '../bases/base-store.js';
import { isLinkedWorktree } from '../git/folders.js';
import { isUnsafeForGit, repositoryAt } from '../git/repository.js';
import { captureLocalState } from '../local/capture.js';
import { shieldStanding } from '../local/reserves.js';
import { shieldFinder } from '../local/shields.js';
import { startWatch } from '../local/watch.js';
import {
  excludesOf,
  FOLDER,
  isUncommitted,
  repositoryIn,
  type Shield,
  type WorkspaceManifest,
  type WorkspaceSettings,
} from '../manifest.js';
import { findRuns, runsAmong } from '../runs/known.js';
import { hasDatabaseSize } from '../sqlite/files.js';
import { stopIgnoringEdited } from '../until-edited.js';
import { hideStoreFromMercurial } from '../version-control.js';
import { Collector } from './collector.js';
import { captureRepository, type InnerFolder } from './repository.js';

async function captureFolder(collector: Collector, folder: string): Promise<InnerFolder[]> {
  const { DEPENDENCIES, walkFolder } = await import('./walk.js');
  const inner: InnerFolder[] = [];
  walkFolder(collector.disk, folder, {
    admits: (path) => collector.admits(path, false),
    guarded: (path, read) => collector.guarded(path, read),
    found(path, what) {
      if (what === 'file') collector.addFile(path, 'added', false);
      if (what === 'repository') inner.push({ path, isSubmodule: false, isTracked: false });
      if (what === 'dependencies') collector.leftOut.set(path, DEPENDENCIES);
      if (what === 'ignored') collector.others.push(path);
      // The folder that we start in is a submodule's, if it is not the project's, and git accounts for that.
      if (what === 'empty folder' && path !== folder && collector.fits(path, 0))
        collector.files.set(path, { path, change: 'added', content: FOLDER });
    },
  });
  return inner;
}

async function captureInner(
  collector: Collector,
  { path, isSubmodule, isTracked }: InnerFolder,
): Promise<InnerFolder[]> {
  if (!collector.admits(path, isTracked) || !collector.disk.stat(path)?.isDirectory()) return [];
  const repository = repositoryAt(collector.disk.absolute(path));
  if (!repository) return captureFolder(collector, path);
  if (isLinkedWorktree(repository)) {
    collector.leftOut.set(path, 'another worktree; save it from inside');
    return [];
  }
  if (collector.settings.limits.isForSandbox && isUnsafeForGit(repository, collector.context.root)) {
    collector.leftOut.set(
      path,
      'its git settings could run a program outside the sandbox; save from your own terminal',
    );
    return [];
  }
  collector.entered.push(path);
  try {
    return await captureRepository(collector, repository, path, isSubmodule ? 'submodule' : 'nested');
  } catch (error) {
    if (!(error instanceof QuicksaveError && error.code === 'git-failed')) throw error;
    collector.warnings.push(`${path} was saved as a plain folder, because ${error.message}`);
    return captureFolder(collector, path);
  }
}

async function keepBases(collector: Collector): Promise<void> {
  for (const { path, commit } of collector.repositories) {
    const repository = repositoryAt(collector.disk.absolute(path));
    if (!repository || commit === null) continue;
    await keepBase(collector.context.root, path, repository, commit).catch((error: unknown) => {
      if (path === '') throw error;
      collector.warnings.push(`The commit that ${path} is on is not protected from \`git gc\`: ${messageOf(error)}`);
    });
  }
}

/** Gives the plan's patterns, with those that a shield stands in for. */
async function applyRules(collector: Collector, shields: Shield[]): Promise<PathPatterns> {
  const { disk, context } = collector;
  const { paths } = context.plan;
  if (shields.length + paths.exclude.length === 0) return paths;
  const shieldOver = await shieldFinder(
    shields.filter(({ isOnlyForTravel }) => !isOnlyForTravel),
    context,
  );
  const byPlan = (await import('../excluded.js')).excludedByAny([paths], disk);
  collector.shieldOver = shieldOver;
  collector.isExcludedByPlan = (path) => byPlan(path) !== null;
  collector.exclusionOf = (path) => byPlan(path) ?? shieldOver(path, 'excluded')?.path ?? null;
  const shielded = shields.flatMap((shield) => (shield.was === 'excluded' ? shield.patterns : []));
  return { ...paths, exclude: [...new Set([...paths.exclude, ...shielded])] };
}

/** The work that a manifest holds, less what only some saves note about it. */
function workIn({ repositories, files, local }: WorkspaceManifest, ignored: ReadonlySet<string>): string {
  return JSON.stringify([
    repositories.map(({ path, commit, branch, staged }) => [path, commit, branch, staged]),
    files.filter(({ path, change }) => (change === 'ignored' ? ignored.has(path) : change !== 'unchanged')),
    local,
  ]);
}

export function summarize(manifest: WorkspaceManifest): Partial<SaveSummary> {
  const root = repositoryIn(manifest, '');
  return {
    workspace: {
      branch: root?.branch ?? null,
      commit: root?.commit ?? null,
      changedFiles: manifest.files.filter(isUncommitted).length,
    },
  };
}

export async function captureWorkspace(
  settings: WorkspaceSettings,
  context: CaptureContext<WorkspaceManifest>,
): Promise<Captured<WorkspaceManifest>> {
  const { cacheFolder } = context;
  if (cacheFolder === null)
    return withScratchFolder((folder) => captureWorkspace(settings, { ...context, cacheFolder: folder }));

  const collector = new Collector(context, settings, cacheFolder, context.overlook);
  collector.ourSettings = stopIgnoringEdited(context.root, settings.rules.sharedSettings);
  const standing = await shieldStanding(context);
  const { include, exclude } = await applyRules(collector, standing.inForce);
  const root = repositoryAt(context.root);
  const pending = await (root ? captureRepository(collector, root, '', 'root') : captureFolder(collector, ''));
  for (const folder of pending) pending.push(...(await captureInner(collector, folder)));
  const known =
    context.parents.length > 0
      ? context.parents.flatMap(({ manifest }) => manifest.runs ?? [])
      : runsAmong(collector.files, collector.disk);
  const found = findRuns(collector.disk, settings.runList(), known);
  const runs = found.length > 0 ? await (await import('../runs/capture.js')).addRuns(collector, found) : [];
  if (include.length > 0) await (await import('./included.js')).addIncludedFiles(collector, include);
  collector.leaveOutHome();
  const { local, skipped, folders } = captureLocalState(collector);
  collector.storeCache();

  const inherited = new Map(
    context.parents.flatMap(({ manifest }) => manifest.missing.map((entry) => [entry.path, entry])),
  );
  const manifest: WorkspaceManifest = {
    scope: 'project',
    repositories: collector.repositories.sort(byPath),
    files: [...collector.files.values()].sort(byPath),
    leftOut: Array.from(collector.leftOut, ([path, reason]) => ({ path, reason })).sort(byPath),
    missing: [...inherited.values()].filter(({ from }) => !context.isOwnSave(from)),
    ...(include.length + exclude.length > 0 && { planned: { include, exclude, staged: collector.stagedButExcluded } }),
    ...(runs.length > 0 && { runs }),
    ...(local.files.length > 0 && { local }),
  };
  const before = context.parents[0]?.manifest;
  const hasShields = [standing.raised, standing.reserves, standing.privateFiles].some(({ length }) => length > 0);
  const upkeep = hasShields ? await import('../local/shield-upkeep.js') : null;
  const storeShields = await upkeep?.shieldUpkeep(standing, collector.shieldsUsed, manifest, before, context);
  return {
    manifest,
    summary: summarize(manifest),
    skipped: [...manifest.leftOut, ...collector.excluded, ...skipped].sort(byPath),
    marks: [...new Set(manifest.repositories.flatMap(({ operation }) => (operation ? [`mid-${operation}`] : [])))],
    warnings: collector.warnings,
    kept() {
      // In the middle of a load, the rules are about to change or have only just done so.
      if (!context.loading && context.parents.length <= 1) storeShields?.();
    },
    saved() {
      hideStoreFromMercurial(collector.disk);
      if (!context.hook) return;
      const inUnits = new Set(local.units);
      const [files, databases]: [string[], string[]] = [[], []];
      for (const { path, content } of local.files)
        if (content.type === 'file' && !covers(inUnits, path))
          (hasDatabaseSize(content.size) ? databases : files).push(path);
      startWatch(context.root, settings.watchFile(), {
        files,
        databases,
        folders,
        excludes: [...excludesOf(manifest)],
      });
    },
    isNews() {
      const parent = context.parents[0]?.manifest;
      const ignored = new Set(manifest.files.filter(({ change }) => change === 'ignored').map(({ path }) => path));
      return parent?.scope !== 'project' || workIn(parent, ignored) !== workIn(manifest, ignored);
    },
    secure: () => keepBases(collector),
  };
}
