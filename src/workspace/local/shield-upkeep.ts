// What a save or a load shows about the shields: whose rules are back, and which files they have kept at home.
import type { BucketContext } from '../../model/bucket.js';
import { ignoredOnDisk, readerIn } from '../ignore-rules.js';
import { excludesOf, ownerOf, type Shield, type WorkspaceManifest } from '../manifest.js';
import { contentsIn, filesAtEach, followed, joined, privateFilesOf, shieldsOverPrivate } from './private-files.js';
import { missingOf, ruleFileOf, type Standing } from './reserves.js';
import { narrowed, type Reserve, replaceShields, rulesLost, type Shielded, shieldsOverWork } from './shields.js';
import { shieldsPutAside } from './stashed-rules.js';

/** What is left of a shield. Null if nothing is. */
type Revision = (shield: Shield) => Shield | null;

/** The part of a shield whose rule is not `missing`. */
function backOf(shield: Shield, missing: Shield | null): Shield | null {
  if (missing && 'file' in shield && 'file' in missing && missing !== shield)
    return { ...shield, text: rulesLost(shield.text, missing.text) };
  return missing === null && ('file' in shield || 'patterns' in shield) ? shield : null;
}

/**
 * Gives the way to store what `revised` leaves of the shields, as the worktree comes to the commits of `next`.
 * One that ends goes into reserve, unless that `isFinal`.
 */
export async function shieldRevision(
  { raised, reserves, waiting }: Standing,
  revised: Revision,
  next: WorkspaceManifest,
  context: BucketContext,
  isFinal = false,
): Promise<() => void> {
  const reserveOf = (shield: Shield): Reserve[] => {
    const [back, owner] = [backOf(shield, revised(shield)), ownerOf(next, ruleFileOf(shield))];
    return back && !back.files && owner?.commit ? [{ shield: back, path: owner.path, commit: owner.commit }] : [];
  };
  const ending = raised.filter((shield) => !('paths' in shield) && revised(shield) !== shield);
  const folders = next.repositories.map(({ path }) => path);
  const putAside = ending.length > 0 ? await shieldsPutAside(ending, folders, context) : [];
  const rows = [
    ...raised.flatMap((shield) => (putAside.includes(shield) ? shield : (revised(shield) ?? []))),
    ...reserves.flatMap((one) => (waiting.includes(one) && revised(one.shield) ? one : reserveOf(one.shield))),
    ...ending.flatMap((shield) => (isFinal || putAside.includes(shield) ? [] : reserveOf(shield))),
  ];
  return () => replaceShields(context, [...raised, ...reserves], rows);
}

/**
 * Notes in a new save's manifest the shields over its work, and gives the way to store the rest.
 * `used` is what the shields kept out of it, and `before` is its parent.
 */
export async function shieldUpkeep(
  standing: Standing,
  used: Shielded[],
  manifest: WorkspaceManifest,
  before: WorkspaceManifest | undefined,
  context: BucketContext,
): Promise<() => void> {
  const { inForce, privateFiles } = standing;
  const [read, isIgnored] = [readerIn(context.root), ignoredOnDisk(context.root, excludesOf(manifest))];
  const files = await followed(privateFiles, manifest, before, context);
  const forTravel = [
    ...inForce.filter(({ isOnlyForTravel }) => isOnlyForTravel),
    ...shieldsOverPrivate(files, manifest, context.root),
  ];
  const overWork = await shieldsOverWork(forTravel, manifest, context);
  if (overWork.length > 0) manifest.shields = overWork;

  const usedPaths = new Set(used.map(({ path }) => path));
  const contents = contentsIn(manifest);
  const asWork = overWork.flatMap((shield) => ('paths' in shield ? [] : (shield.files ?? [])));
  const kept = privateFilesOf([...filesAtEach(usedPaths, context.root), ...asWork], contents, context.root);
  const revised: Revision = (shield) => {
    if ('paths' in shield) return narrowed(shield, (path) => usedPaths.has(path) || !isIgnored(path));
    return 'patterns' in shield && used.some((one) => one.shield === shield)
      ? shield
      : missingOf(shield, read, context);
  };
  const revise = await shieldRevision(standing, revised, manifest, context);
  return () => {
    revise();
    replaceShields(context, privateFiles, joined(files, kept));
  };
}
