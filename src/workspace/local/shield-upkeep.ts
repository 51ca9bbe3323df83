// When a shield holds. It ends once its rule is back, but `git switch` and `git stash pop` can take the rule away again.
// So it is kept in reserve for the branch or commit that the worktree has left.
import { isDeepStrictEqual } from 'node:util';
import type { BucketContext } from '../../model/bucket.js';
import { shortId } from '../../model/text.js';
import { Disk } from '../disk.js';
import { readHead, resolveCommit, SIDE_BRANCH } from '../git/commits.js';
import type { Git } from '../git/git.js';
import { repositoryAt } from '../git/repository.js';
import { excludesOf, type SavedRepository, type Shield, type WorkspaceManifest } from '../manifest.js';
import {
  dropShield,
  narrowed,
  type Place,
  raiseShield,
  remainsOf,
  reservesOf,
  type Shielded,
  shieldsOf,
  storeReserve,
} from './shields.js';

type Head = Pick<SavedRepository, 'path' | 'branch' | 'commit'>;
/** What is left of a shield. Null if nothing is. */
type Revision = (shield: Shield) => Shield | null;

/** A branch that a load has made also goes by the commit that it started from. */
function placesOf({ path, branch, commit }: Head): Place[] {
  const start = SIDE_BRANCH.exec(branch ?? '')?.[2];
  const commits = [...new Set([commit && shortId(commit), start])].flatMap((one) => (one ? { path, commit: one } : []));
  return branch === null ? commits : [{ path, branch }, ...commits];
}

const isAmong = (places: Place[], place: Place): boolean => places.some((one) => isDeepStrictEqual(one, place));
const isAt = (heads: Head[], place: Place): boolean => isAmong(heads.flatMap(placesOf), place);

export function placesLeft(before: Head[], now: Head[]): Place[] {
  return before.flatMap((head) => {
    const after = now.find(({ path }) => path === head.path);
    if (!after) return [];
    // After a load, the save's branch may stand for the one that was made in its place.
    const isStandIn = head.commit !== null && SIDE_BRANCH.exec(after.branch ?? '')?.[2] === shortId(head.commit);
    const left = isStandIn && !SIDE_BRANCH.test(head.branch ?? '') ? { ...head, branch: null } : head;
    return placesOf(left).filter((place) => !isAt(now, place));
  });
}

/** `used` is what the shields kept out of the save just made. */
async function revisionByDisk(
  context: BucketContext,
  excludes: ReadonlyMap<string, string> = new Map(),
  used: Shielded[] = [],
): Promise<Revision> {
  const { ignoredOnDisk, readerIn } = await import('../ignore-rules.js');
  const isIgnored = ignoredOnDisk(context.root, excludes);
  const usedPaths = new Set(used.map(({ path }) => path));
  const isLost = (pattern: string): boolean => !context.plan.paths.exclude.includes(pattern);
  return (shield) => {
    if ('paths' in shield) return narrowed(shield, (path) => usedPaths.has(path) || !isIgnored(path));
    if (!('patterns' in shield)) return remainsOf(shield, readerIn(context.root));
    return (shield.rules ?? shield.patterns).some(isLost) || used.some((one) => one.shield === shield) ? shield : null;
  };
}

function gitAt({ root }: BucketContext, path: string): Git | undefined {
  return repositoryAt(new Disk(root).absolute(path))?.git;
}

/** The worktree's shields, with those in reserve for where it now is. */
export async function shieldsInForce(context: BucketContext): Promise<Shield[]> {
  const [shields, reserves] = [shieldsOf(context), reservesOf(context)];
  if (reserves.length === 0) return shields;
  // Git is asked only where a rule is missing.
  const revised = await revisionByDisk(context);
  const lacking = reserves.filter(({ shield }) => revised(shield));
  const heads: Head[] = [];
  for (const path of new Set(lacking.map(({ place }) => place.path))) {
    const git = gitAt(context, path);
    if (git) heads.push({ path, ...(await readHead(git)) });
  }
  const all = [...shields, ...lacking.flatMap(({ shield, place }) => (isAt(heads, place) ? shield : []))];
  return [...new Map(all.map((shield) => [JSON.stringify(shield), shield])).values()];
}

/** `left` are the places that the worktree is leaving. */
export function reviseShields(shields: Shield[], revised: Revision, left: Place[], context: BucketContext): void {
  const hasSwitched = left.some((place) => 'branch' in place);
  const raised = new Set(shieldsOf(context).map((shield) => JSON.stringify(shield)));
  for (const shield of shields) {
    const needed = revised(shield);
    if (needed !== shield) dropShield(context, shield);
    if (needed && (needed !== shield || !raised.has(JSON.stringify(shield)))) raiseShield(context, needed);
    if (needed !== shield || hasSwitched) for (const place of left) storeReserve(context, { shield, place });
  }
}

/** The commits whose changes are in the stash, among which may be the loss of a rule. */
async function placesStashed(heads: Head[], context: BucketContext): Promise<Place[]> {
  const places: Place[] = [];
  for (const { path, commit } of heads) {
    const git = gitAt(context, path);
    if (git && commit && (await resolveCommit(git, 'refs/stash^')) === commit)
      places.push({ path, commit: shortId(commit) });
  }
  return places;
}

/** Gives the way to end the shields whose rules are back in the save just made. `before` are the heads of its parent. */
export async function shieldUpkeep(
  shields: Shield[],
  used: Shielded[],
  manifest: WorkspaceManifest,
  before: Head[],
  context: BucketContext,
): Promise<() => void> {
  const now = manifest.repositories;
  const here = reservesOf(context).filter(({ place }) => isAt(now, place));
  if (shields.length + here.length === 0) return () => {};
  const revised = await revisionByDisk(context, excludesOf(manifest), used);
  const isEnding = here.length > 0 || shields.some((shield) => revised(shield) !== shield);
  const stashed = isEnding ? await placesStashed(now, context) : [];
  return () => {
    // Each is about to be raised again, or has its rule back here.
    for (const reserve of here) if (!isAmong(stashed, reserve.place)) dropShield(context, reserve);
    reviseShields(shields, revised, [...placesLeft(before, now), ...stashed], context);
  };
}
