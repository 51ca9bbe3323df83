import type { LoadContext, LoadPlan } from '../../model/bucket.js';
import { QuicksaveError } from '../../model/errors.js';
import { OF_HOME, type PathRules } from '../../model/layers.js';
import { MEMORY_FOLDER } from '../../model/memory.js';
import { byPath, covers, isWithin, joinPath, parentsOf, relativeTo } from '../../model/paths.js';
import type { FileChange, LeftOut } from '../../model/save.js';
import { TRACE } from '../../model/trace.js';
import { Disk } from '../disk.js';
import { excludedByAny } from '../excluded.js';
import { forbiddenNames, isForbiddenName } from '../file-names.js';
import { repositoryAt } from '../git/repository.js';
import { shieldExposed } from '../local/exposure.js';
import { keptIgnoredWarnings } from '../local/kept.js';
import { planLocalState } from '../local/load.js';
import { localTree } from '../local-tree.js';
import {
  changeBetween,
  type FileEntry,
  objectOf,
  ownerOf,
  repositoryIn,
  stillMissing,
  type WorkspaceManifest,
} from '../manifest.js';
import { findAncestry } from '../merge/ancestry.js';
import { changedSince, mergeTrees } from '../merge/merge.js';
import { replacedCommitWarnings } from '../overlay-base.js';
import { isInRuns, tracesIn } from '../runs/known.js';
import { planRuns } from '../runs/load.js';
import { SavedTree } from '../saved-tree.js';
import { stopIgnoringEdited } from '../until-edited.js';
import { versionControlFolderOf } from '../version-control.js';
import { requireIdle } from './busy.js';
import { type Destination, findDestinations } from './destinations.js';
import { discardedWorkWarnings, requireNoDisplacedWork } from './displaced-work.js';
import { type FilePlan, planFileSteps } from './file-steps.js';
import { planHead } from './head-step.js';
import { KnownHistory } from './history.js';
import { planIndex, planUntracking } from './index-steps.js';
import { type FileStep, type RepositorySteps, sameHead, type WorkspaceJournal } from './journal.js';
import { PresentDisk, type Sides } from './present-disk.js';

type Context = LoadContext<WorkspaceManifest>;

const NOTHING: WorkspaceManifest = { scope: 'project', repositories: [], files: [], leftOut: [], missing: [] };

function requireKnownPaths(candidates: string[], { paths, root }: Context): void {
  const known = new Set(paths.length > 0 ? candidates.flatMap((path) => [path, ...parentsOf(path)]) : []);
  for (const path of paths) {
    if (known.has(path) || new Disk(root).stat(path)) continue;
    throw new QuicksaveError(
      'not-found',
      `Neither the save nor this folder has ${path}.`,
      'Run `quicksave diff SAVE` to see which files differ.',
    );
  }
}

/** No such file can be here, so there is none to remove. One that the save has stops the load. */
async function withoutForbiddenNames(paths: string[], saved: SavedTree): Promise<string[]> {
  const forbidden = paths.filter(isForbiddenName);
  const committed = await saved.inBase(forbidden);
  const needed = forbidden.filter((path) =>
    saved.entries.has(path) ? saved.entries.get(path)?.content : committed.has(path),
  );
  if (needed.length > 0) throw forbiddenNames(needed);
  return paths.filter((path) => !isForbiddenName(path));
}

async function planRepositories(
  destinations: Destination[],
  { saved, present, isLeftAlone }: Sides,
  files: FilePlan,
  mergeBase: SavedTree | null,
  context: Context,
): Promise<{ steps: RepositorySteps[]; notes: string[] }> {
  const steps: RepositorySteps[] = [];
  const notes: string[] = [];
  for (const destination of destinations) {
    const { path, operation } = destination.saved;
    const head = await planHead(
      destination,
      context.keepHead ? 'keep' : mergeBase ? 'merge' : 'follow',
      context.saveId,
    );
    const inputs = {
      saved,
      files: files.steps,
      isLeftAlone,
      onUnstage: (name: string) =>
        void notes.push(`The save's commits change ${name} too, so your change to it is no longer staged.`),
      unsavedStaged: new Set(present.manifest.planned?.staged),
      outsideCheckout: files.outsideCheckout,
      mergeBase: mergeBase ? (repositoryIn(mergeBase.manifest, path) ?? null) : undefined,
    };
    // The save's index means something only beside the save's commit.
    const untracked = files.leftIgnored.filter(
      (name) => mergeBase && ownerOf(saved.manifest, name) === destination.saved,
    );
    const index = await (head.onSavedCommit ? planIndex(destination, inputs) : planUntracking(destination, untracked));
    if (index.length > 0 || head.step.branch || !sameHead(head.step.before, head.step.after))
      steps.push({ path, head: head.step, index });
    const place = path === '' ? '' : `In ${path}: `;
    if (head.note) notes.push(place + head.note);
    if (operation)
      notes.push(
        `${place}The save was taken during a ${operation}. Its files and conflicts are back, but git is not in that ${operation}: a commit now is an ordinary one.`,
      );
  }
  return { steps, notes };
}

function safetyManifest(present: WorkspaceManifest, held: FileEntry[]): WorkspaceManifest {
  const files = new Map([...present.files, ...held].map((entry) => [entry.path, entry]));
  return {
    ...present,
    files: [...files.values()].sort(byPath),
    leftOut: present.leftOut.filter(({ path }) => !files.has(path)),
  };
}

/** Notes the steps whose bytes git can give again, so that the store need not keep them. */
function withCheckouts({ steps, derived }: FilePlan, saved: SavedTree): FileStep[] {
  return steps.map((step) => {
    const owner =
      objectOf(step.after) && !saved.entries.has(step.path) && !derived.has(step.path)
        ? ownerOf(saved.manifest, step.path)
        : undefined;
    return owner?.commit ? { ...step, checkout: { repository: owner.path, commit: owner.commit } } : step;
  });
}

async function sidesOf(
  manifest: WorkspaceManifest,
  here: WorkspaceManifest,
  destinations: Destination[],
  missing: LeftOut[],
  context: Context,
): Promise<Sides> {
  const saved = new SavedTree(
    manifest,
    new Map(destinations.map(({ saved: { path }, git }) => [path, git])),
    context.draft.objects,
  );
  const present = await localTree(here, context);
  const notInSave = new Set(missing.map(({ path }) => path));
  // Leaving a file as it is here would silently revert a commit that the other side made to it.
  const recommitted = context.foreign && missing.length > 0 ? await saved.pathsWithOtherBase(present) : new Set();
  const exclusionOf = excludedByAny([manifest.planned, here.planned], new Disk(context.root));
  const isLeftAlone = (path: string): boolean =>
    exclusionOf(path) !== null || (covers(notInSave, path) && !saved.entries.has(path) && !recommitted.has(path));
  const disk = await PresentDisk.of(context.root, present);
  return { saved, present, disk, notInSave, isLeftAlone, exclusionOf };
}

export async function planWorkspaceLoad(
  incoming: WorkspaceManifest,
  context: Context,
  rules: PathRules,
): Promise<LoadPlan<WorkspaceManifest, WorkspaceJournal>> {
  const presentManifest = context.present ?? NOTHING;
  const history = new KnownHistory(incoming, context);
  const manifest = context.foreign ? history.withoutStaleCopies(presentManifest) : incoming;
  const [isPartial, isOverlay] = [context.paths.length > 0, manifest.scope === 'overlay'];
  for (const { path } of isPartial || isOverlay ? [] : presentManifest.repositories) {
    const repository =
      path === '' || repositoryIn(manifest, path) ? repositoryAt(new Disk(context.root).absolute(path)) : null;
    if (repository) requireIdle(repository);
  }
  const { destinations, untouched, warnings } = await findDestinations(manifest, context);
  const missing = [...manifest.leftOut, ...(context.foreign ? stillMissing(manifest) : [])];
  const sides = await sidesOf(manifest, presentManifest, destinations, missing, context);
  const ancestry =
    context.onConflict === 'merge'
      ? await findAncestry(sides.saved, incoming, presentManifest, history, context)
      : null;
  const mergeBase = ancestry?.nearest[0]?.tree ?? null;
  const candidates = isOverlay
    ? [...sides.saved.entries.keys()]
    : await (ancestry
        ? changedSince(ancestry, sides.saved)
        : sides.saved.pathsToCompare(sides.present).then((paths) => [...paths]));
  requireKnownPaths([...candidates, ...(manifest.local?.files.map(({ path }) => path) ?? [])], context);
  const chosen = new Set(isPartial ? context.paths : ['']);
  const [{ disk }, exclusions] = [sides, new Set<string>()];
  const traces = tracesIn(manifest, presentManifest);
  const atHome = await sides.present.resolve(candidates.filter((path) => rules.isOfHome(path)));
  const inScope = candidates.filter((path) => {
    if (!covers(chosen, path) || traces.has(path) || context.overlook.includes(path)) return false;
    // A load never rewinds memory, but a committed file that is missing would show as deleted.
    if (isWithin(MEMORY_FOLDER, path)) return !disk.stat(path) && !isPartial;
    if (rules.layerOf(path) === 'local') {
      warnings.push(
        `The save's commit has another version of ${path}. That file is this machine's own, so it was left as it is; git will show it as changed.`,
      );
      return false;
    }
    const takesBack = context.isSafety && sides.saved.entries.get(path)?.content === null;
    if (atHome.get(path) === null && !takesBack && disk.stat(path)?.isDirectory() === false) {
      warnings.push(`${path} was left as it is: ${OF_HOME}.`);
      return false;
    }
    const exclusion = sides.exclusionOf(path);
    if (exclusion !== null && disk.stat(path)) {
      exclusions.add(exclusion);
      return false;
    }
    // The first release saved these as ordinary files.
    const history = sides.saved.entries.get(path)?.change === 'added' ? versionControlFolderOf(path) : null;
    if (history !== null && disk.stat(history) && !sides.present.entries.has(path)) return false;
    return (
      sides.saved.entries.has(path) ||
      !covers(untouched, path) ||
      (untouched.has(path) && !repositoryIn(presentManifest, path))
    );
  });
  const paths = await withoutForbiddenNames(inScope, sides.saved);
  const ourPaths = (ancestry && !isOverlay ? await changedSince(ancestry, sides.present) : []).filter(
    (path) =>
      covers(chosen, path) &&
      !traces.has(path) &&
      !covers(untouched, path) &&
      rules.layerOf(path) !== 'local' &&
      sides.exclusionOf(path) === null,
  );
  const merged = ancestry && (await mergeTrees(paths, ourPaths, ancestry, sides, context));
  const wanted = merged?.wanted ?? (await sides.saved.resolve(paths));
  const local = await planLocalState(
    sides,
    (path) => !merged && !rules.isOfHome(path) && covers(chosen, path) && !covers(untouched, path),
    wanted,
    context,
  );
  const files = await planFileSteps(wanted, local, sides, context);
  files.leftIgnored.push(...(merged?.untracked ?? []));
  await shieldExposed(sides, wanted, local, files.steps, context);
  const repositories = await planRepositories(isPartial ? [] : destinations, sides, files, mergeBase, context);
  if (context.foreign && context.onConflict === 'refuse') {
    const ours = stopIgnoringEdited(context.root, rules.sharedSettings);
    const theirs = files.held.filter(({ path }) => !ours.includes(path));
    requireNoDisplacedWork(theirs, repositories.steps, presentManifest, history, traces);
    const shared = history.common();
    if (shared && shared.id !== context.saveId)
      warnings.push(...discardedWorkWarnings(files.held, manifest, shared.manifest, presentManifest));
  }
  if (isOverlay && !merged)
    warnings.push(...(await replacedCommitWarnings(manifest.base, files.steps, sides.present, context.draft.objects)));

  const steps = isPartial || merged ? files.steps : withCheckouts(files, sides.saved);
  const runs = await planRuns(sides, chosen, steps, context);
  const touched = new Set(steps.map(({ path }) => path));
  for (const { path, reason } of presentManifest.leftOut) {
    if (reason !== OF_HOME && covers(chosen, path) && !isOverlay && !touched.has(path) && !sides.notInSave.has(path))
      warnings.push(`${path} was left as it is: ${reason}.`);
  }
  for (const { path, reason } of missing) {
    if (!touched.has(path) || sides.saved.entries.has(path)) continue;
    // The changes that never reached the other side are this side's own, and the merge has kept them.
    const source = manifest.missing.find((one) => one.path === path)?.from;
    if (merged && source && context.ours().has(source) && !context.saveNamed(source)?.isCopy) continue;
    const state = merged ? 'has only the changes that the other side committed' : 'is as it was last committed';
    warnings.push(`${path} ${state}. The save lacks the changes made to it since: ${reason}.`);
  }
  for (const path of exclusions) warnings.push(`${path} was left as it is: the plan, now or in the save, excludes it.`);
  for (const { path, after } of steps) if (after?.type !== 'link') context.foresee?.(path, objectOf(after));
  for (const { run, name = TRACE, saved } of runs) if (saved) context.foresee?.(joinPath(run, name), saved.object);
  for (const path of files.keptOpen)
    warnings.push(
      `${path} is not in the save, but stays because a program has it open. To remove it, stop that and load again.`,
    );
  // An undo has just put back all that its load changed.
  if (!context.isSafety) warnings.push(...(await keptIgnoredWarnings(files.keptIgnored, local, sides, context)));
  const inUnits = new Set(local.unitSteps.map(({ path }) => path));
  const changes = steps.flatMap(({ path, before, after }): FileChange[] => {
    if (inUnits.has(path)) return local.units.includes(path) ? [{ path, change: 'added' }] : [];
    const change = changeBetween(before, after);
    return change ? [{ path, change }] : [];
  });
  const savedFolders = manifest.files.filter(({ content }) => content?.type === 'folder').map(({ path }) => path);
  const currentFolder = relativeTo(context.root, context.currentFolder) ?? '';
  const head = repositories.steps.find(({ path }) => path === '')?.head;
  return {
    report: {
      branch:
        head && head.before.branch !== head.after.branch ? { from: head.before.branch, to: head.after.branch } : null,
      changes,
      policyChanges: changes.map(({ path }) => path).filter((path) => rules.steersAgent(path)),
      conflicts: merged?.conflicts ?? [],
      missing: missing.filter(({ path }) => covers(chosen, path) && !touched.has(path)),
      warnings: [...warnings, ...repositories.notes, ...(merged?.warnings ?? [])],
    },
    changesAnything:
      steps.length > 0 ||
      repositories.steps.length > 0 ||
      (!isPartial && destinations.some(({ repository }) => !repository)),
    movesHead: !isPartial && !isOverlay,
    safety: safetyManifest(presentManifest, files.held),
    journal: {
      files: steps,
      keepFolders: [...savedFolders, currentFolder],
      repositories: repositories.steps,
      arrivals: context.foreign
        ? steps
            .map(({ path }) => path)
            .filter((path) => sides.saved.entries.get(path)?.change === 'added' && !isInRuns(manifest.runs, path))
        : [],
      runs,
    },
    keep: [
      ...steps.flatMap(({ after, checkout }) => (checkout ? [] : (objectOf(after) ?? []))),
      ...runs.flatMap(({ saved }) => saved?.object ?? []),
    ],
    async prepare() {
      for (const destination of isPartial ? [] : destinations) await destination.prepare();
    },
  };
}
