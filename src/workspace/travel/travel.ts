import { join } from 'node:path';
import type { TravelContext, Travelling } from '../../model/bucket.js';
import { QuicksaveError } from '../../model/errors.js';
import type { PathRules } from '../../model/layers.js';
import { below, byPath, covers, isWithin, joinPath, parentsOf, unsafePathReason } from '../../model/paths.js';
import { PLAN_FILE } from '../../model/plan.js';
import type { LeftOut } from '../../model/save.js';
import { reasonToWithhold, requireNoSecretInName } from '../../model/secrets.js';
import type { ObjectId } from '../../model/storage.js';
import { shellCommand, shortId } from '../../model/text.js';
import { withBases } from '../bases/base-store.js';
import { summarize } from '../capture/capture.js';
import { Disk } from '../disk.js';
import { excludedByAny } from '../excluded.js';
import { repositoryAt } from '../git/repository.js';
import { ignoredOnDisk } from '../ignore-rules.js';
import { ignoredPaths } from '../ignored-paths.js';
import { shieldsInForce } from '../local/reserves.js';
import { shieldFinder } from '../local/shields.js';
import { ARRIVED, ignoredArrivals, keptHomeIn } from '../local/withheld.js';
import { localTree } from '../local-tree.js';
import {
  excludesOf,
  type FileEntry,
  objectOf,
  ownerOf,
  type SavedRepository,
  type WorkspaceManifest,
  type WorkspaceSettings,
} from '../manifest.js';
import { outlinesFor } from '../merge/outlines.js';
import { baseOfOverlay } from '../overlay-base.js';
import { pathMatcher } from '../path-matcher.js';
import { isInRuns, tracesIn } from '../runs/known.js';
import { redactedTrace } from '../runs/travel.js';
import type { SavedTree } from '../saved-tree.js';
import { carryCommits } from './commits.js';
import { versionsIn } from './versions.js';

const CREDENTIAL_FILE = 'its name marks it as a credentials file';

function secretReason(path: string, versions: ObjectId[], { secrets, draft }: TravelContext): string | null {
  const unsearched = [...new Set(versions)].filter((object) => !secrets.isKnownClean?.(path, object));
  const contents = unsearched.map((object) => draft.objects.read(object));
  return reasonToWithhold(path, contents, secrets);
}

function refuseUnreadableRule(place: string): never {
  throw new QuicksaveError(
    'bad-argument',
    `Quicksave cannot read the pattern on ${place}, so it cannot tell which files must stay on this machine.`,
    'Write it as a glob, or as a regular expression that JavaScript also accepts.',
  );
}

/** Without the workspace there is no base commit to lean on, so the chosen layers' files go whole. */
async function overlayFiles(tree: SavedTree, isChosen: (path: string) => boolean): Promise<FileEntry[]> {
  const contents = await tree.resolve(await tree.pathsWhere(isChosen));
  return [...contents].flatMap(([path, content]): FileEntry[] =>
    objectOf(content) ? [{ path, change: 'added', content }] : [],
  );
}

/** Those of `paths` that the save's commits have or once had. */
async function inHistory(
  manifest: WorkspaceManifest,
  { gits }: SavedTree,
  paths: readonly string[],
): Promise<Set<string>> {
  const found = new Set<string>();
  for (const path of paths) {
    const { path: folder = '', commit } = ownerOf(manifest, path) ?? {};
    const latest = ['rev-list', '--max-count=1', `${commit}`, '--', below(folder, path) || '.'];
    if (commit && (await gits.get(folder)?.lookUp(latest))) found.add(path);
  }
  return found;
}

/** Files that the user asks for and the save lacks, because they are ignored. They are taken as they are now. */
function includedFromDisk(
  saved: FileEntry[],
  isIgnored: (path: string) => boolean,
  inCommits: ReadonlySet<string>,
  context: TravelContext,
  rules: PathRules,
): FileEntry[] {
  const disk = new Disk(context.root);
  const have = new Set(saved.flatMap(({ path, staysIgnored }) => (staysIgnored ? [] : path)));
  return context.include.flatMap((wanted) => {
    if (rules.layerOf(wanted) === 'local') {
      throw new QuicksaveError(
        'bad-argument',
        `${wanted} holds this machine's own settings, which never travel.`,
        'Leave it out of --include.',
      );
    }
    const stats = disk.stat(wanted);
    if (!stats && !inCommits.has(wanted) && !saved.some(({ path }) => isWithin(wanted, path))) {
      throw new QuicksaveError(
        'bad-argument',
        `--include names ${wanted}, which is neither in the save nor on disk.`,
        'Check the path against `quicksave export --dry-run`.',
        [wanted],
      );
    }
    const inside = new Set([wanted]);
    for (const folder of inside)
      for (const { path } of disk.stat(folder)?.isDirectory() ? disk.list(folder) : []) inside.add(path);
    return [...inside].flatMap((path): FileEntry[] => {
      if (have.has(path) || !isIgnored(path) || unsafePathReason(path) || rules.layerOf(path) === 'local') return [];
      // A database's copy has what its logs hold.
      if (disk.databaseOf(path) !== null) return [];
      have.add(path);
      const content = disk.read(path, (bytes) => context.draft.objects.put(bytes, { transient: true }));
      return objectOf(content) ? [{ path, change: 'ignored', content }] : [];
    });
  });
}

/** Many projects ignore all of `.quicksave/`, which keeps the plan out of their saves. It is taken as it is now. */
function ignoredPlan(files: FileEntry[], ignored: Set<string>, context: TravelContext): FileEntry[] {
  if (!context.layers.has('plan') || !covers(ignored, PLAN_FILE) || files.some(({ path }) => path === PLAN_FILE))
    return [];
  const content = new Disk(context.root).read(PLAN_FILE, (bytes) =>
    context.draft.objects.put(bytes, { transient: true }),
  );
  return objectOf(content) ? [{ path: PLAN_FILE, change: 'ignored', content }] : [];
}

/** The instructions and skills that the policy layer would be expected to carry. */
function ignoredPolicyWarnings(neverSaved: string[], rules: PathRules): string[] {
  const paths = neverSaved.filter((path) => [path, `${path}/skills/x`].some((one) => rules.layerOf(one) === 'policy'));
  if (paths.length === 0) return [];
  return [
    `Ignored, so not carried: ${paths.join(', ')}. To take your agent's files along, name them with --include, or in the plan's paths.include.`,
  ];
}

async function withCommits(
  saved: SavedRepository,
  tree: SavedTree,
  context: TravelContext,
  rules: PathRules,
): Promise<{ repository: SavedRepository; commits: number; warnings: string[] } | null> {
  const repository = tree.gits.has(saved.path)
    ? await withBases(context.root, saved, repositoryAt(join(context.root, saved.path)))
    : null;
  if (saved.commit === null || (!repository && saved.carried)) return { repository: saved, commits: 0, warnings: [] };
  if (repository) {
    const { carried, ...rest } = await carryCommits(repository, saved, saved.commit, context, rules);
    return { repository: { ...saved, carried }, ...rest };
  }
  if (saved.kind === 'nested') return null;
  const message = `The save builds on commit ${shortId(saved.commit)}, which is no longer in ${saved.path || 'this repository'}.`;
  const fix =
    saved.kind === 'root'
      ? shellCommand('git', 'fetch', 'origin', saved.commit)
      : shellCommand('git', 'submodule', 'update', '--init', '--', saved.path);
  throw new QuicksaveError('missing-base', message, `Run \`${fix}\`, then try again.`);
}

export async function prepareForTravel(
  manifest: WorkspaceManifest,
  context: TravelContext,
  { rules }: WorkspaceSettings,
): Promise<Travelling<WorkspaceManifest>> {
  const tree = await localTree(manifest, context);
  const isOverlay = !context.layers.has('workspace') || manifest.scope === 'overlay';
  const isChosen = (path: string): boolean => {
    const layer = rules.layerOf(path);
    return layer !== 'local' && context.layers.has(layer);
  };
  const carrying: Awaited<ReturnType<typeof withCommits>>[] = [];
  const shields = await shieldsInForce(context);
  const [included, keptHome] = [new Set(context.include), await keptHomeIn(manifest, shields, context)];
  for (const saved of isOverlay ? [] : manifest.repositories) {
    const staysHome = saved.kind === 'nested' && !covers(included, saved.path) && keptHome(saved.path) !== null;
    carrying.push(staysHome ? null : await withCommits(saved, tree, context, rules));
  }
  const carried = carrying.filter((result) => result !== null);
  // A nested repository that has since been deleted or ignored counts as the plain files that the save holds.
  const gone = new Set(manifest.repositories.filter((_, index) => carrying[index] === null).map(({ path }) => path));
  const saved = isOverlay
    ? await overlayFiles(tree, isChosen)
    : manifest.files.filter(({ path, change }) => change !== 'unchanged' || covers(gone, path));
  const allIgnored = await ignoredPaths(context.root, tree.gits, {
    draft: context.draft,
    unreadableRule: refuseUnreadableRule,
  });
  const shieldOver = await shieldFinder(shields, context);
  const isIgnoredNow = (path: string): boolean =>
    covers(ignored, path) || (shieldOver(path, 'ignored') ?? shieldOver(path, 'excluded')) !== null;
  const ignored = new Set(
    allIgnored.filter((path) => !/^\.quicksave(\/state|\/memory|\/workspace\.yaml$|$)/.test(path)),
  );
  const traces = tracesIn(manifest);
  const redacted = new Map(
    saved.flatMap((entry) => {
      const safe = traces.has(entry.path) && !covers(included, entry.path) && redactedTrace(entry, context);
      return safe ? [[entry.path, safe]] : [];
    }),
  );
  const fromDisk = includedFromDisk(
    saved,
    isIgnoredNow,
    await inHistory(
      manifest,
      tree,
      context.include.filter((path) => !new Disk(context.root).stat(path)),
    ),
    context,
    rules,
  );
  const taken = new Set(fromDisk.map(({ path }) => path));
  const files = [
    ...saved.filter(({ path }) => !taken.has(path)).map((entry) => redacted.get(entry.path) ?? entry),
    ...fromDisk,
    ...ignoredPlan(saved, new Set(allIgnored), context),
  ];

  const versions = new Map(files.map(({ path }): [string, ObjectId[]] => [path, []]));
  const repositories = carried.map(({ repository }) => repository);
  for (const path of repositories.flatMap(({ path: folder, staged }) =>
    staged.map((one) => joinPath(folder, one.path)),
  ))
    versions.set(path, []);
  for (const { path, object } of versionsIn({ files, repositories })) versions.get(path)?.push(object);
  const isPlanned = pathMatcher(manifest.planned?.include);
  // The save may be older than the exclusion.
  const exclusionOf = excludedByAny([context.plan.paths], new Disk(context.root));
  const withheld = new Map<string, string>();
  const surprises: string[] = [];
  // A staged version is named by its hash, so it cannot be redacted.
  const unstaged = new Set(
    [...redacted.keys()].filter((path) => secretReason(path, versions.get(path)?.slice(1) ?? [], context)),
  );
  let done = 0;
  for (const [path, objects] of versions) {
    context.onProgress({ task: 'Checking files for secrets', done: ++done, total: versions.size });
    if (covers(included, path)) {
      // A file that was asked for by name is no surprise. One inside a folder may be.
      if (!included.has(path) && secretReason(path, objects, context)) surprises.push(path);
      continue;
    }
    // A withheld file is still named, so that no load takes it for deleted.
    if (objects.length > 0) requireNoSecretInName('file', path, context.secrets);
    const unchosen = isChosen(path) ? null : `the ${rules.layerOf(path)} layer was not chosen`;
    const reason =
      unchosen ??
      (exclusionOf(path) && 'the plan excludes it') ??
      keptHome(path) ??
      secretReason(path, redacted.has(path) ? [] : objects, context);
    if (reason) withheld.set(path, reason);
  }
  // The other machine will need these too, so it is told that they exist.
  for (const path of isOverlay ? [] : ignored) {
    if (!versions.has(path) && context.secrets.isCredentialFile(path))
      withheld.set(path, `it is ignored, and ${CREDENTIAL_FILE}`);
  }
  for (const path of isOverlay ? [] : ignoredArrivals(ignored, context)) {
    if (!versions.has(path) && !withheld.has(path)) withheld.set(path, ARRIVED);
  }

  const asList = (reasons: Map<string, string>): LeftOut[] =>
    Array.from(reasons, ([path, reason]) => ({ path, reason })).sort(byPath);
  const travels = (folder: string, path: string): boolean =>
    ![withheld, unstaged].some((paths) => paths.has(joinPath(folder, path))) &&
    rules.layerOf(joinPath(folder, path)) !== 'local';
  // That a file is no longer tracked gives nothing of it away.
  const isRemovalFree = (path: string): boolean => isChosen(path) && !exclusionOf(path);
  const missingBefore = isOverlay ? [] : manifest.missing.filter(({ path }) => !withheld.has(path));
  const travelling: WorkspaceManifest = {
    ...manifest,
    scope: isOverlay ? 'overlay' : 'project',
    repositories: carried.map(({ repository }) => ({
      ...repository,
      staged: repository.staged.filter(
        ({ path, entries }) =>
          travels(repository.path, path) || (entries.length === 0 && isRemovalFree(joinPath(repository.path, path))),
      ),
      skipWorktree: repository.skipWorktree.filter((path) => travels(repository.path, path)),
      assumeUnchanged: repository.assumeUnchanged.filter((path) => travels(repository.path, path)),
    })),
    files: files.filter(({ path }) => !withheld.has(path)).sort(byPath),
    leftOut: manifest.leftOut.filter(({ path }) => !isOverlay || isChosen(path)),
    missing: [...missingBefore, ...asList(withheld).map((entry) => ({ ...entry, from: context.saveId }))].sort(byPath),
  };
  const base =
    isOverlay &&
    (await baseOfOverlay(
      tree,
      travelling.files.map(({ path }) => path),
    ));
  if (base) travelling.base = base;
  if (isOverlay) delete travelling.runs;
  delete travelling.local;
  delete travelling.shields;
  const isIgnored = ignoredOnDisk(context.root, excludesOf(manifest));
  const mayTell = (path: string, objects: ObjectId[]): boolean =>
    isChosen(path) &&
    !(withheld.has(path) || exclusionOf(path) || isIgnored(path) || isIgnoredNow(path)) &&
    !secretReason(path, objects, context);
  const earlier = isOverlay ? [] : outlinesFor(travelling, context, mayTell, manifest);
  if (earlier.length > 0) travelling.earlier = earlier;
  else delete travelling.earlier;
  const neverSaved = [...ignored].filter(
    (path) =>
      !withheld.has(path) && !covers(included, path) && !isPlanned(path, true) && !isInRuns(manifest.runs, path),
  );
  return {
    manifest: travelling,
    summary: summarize(travelling),
    withheld: asList(withheld),
    added: fromDisk.flatMap(({ path }) => [...parentsOf(path), path]).filter((path) => covers(included, path)),
    ignored: neverSaved.map((path) => ({
      path,
      reason:
        rules.layerOf(path) === 'local'
          ? 'local to this machine, so never read'
          : `it is ignored${manifest.runs?.some((run) => isWithin(path, run)) ? ', apart from the runs in it' : ''}`,
    })),
    commits: carried.reduce((sum, { commits }) => sum + commits, 0),
    warnings: [
      ...carried.flatMap(({ warnings }) => warnings),
      ...(isOverlay && context.layers.has('policy') ? ignoredPolicyWarnings(neverSaved, rules) : []),
      ...surprises.map((path) => `${path} holds credentials, and travels because --include names its folder.`),
    ],
  };
}
