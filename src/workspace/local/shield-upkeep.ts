// When a shield holds. It ends once its rule is back, but the rule may be back only on another branch.
// So it is kept in reserve for the branches on which it was needed.
import type { BucketContext } from '../../model/bucket.js';
import { Disk } from '../disk.js';
import type { Git } from '../git/git.js';
import { repositoryAt } from '../git/repository.js';
import { excludesOf, type SavedRepository, type Shield, type WorkspaceManifest } from '../manifest.js';
import {
  dropShield,
  narrowed,
  type Reserve,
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
/** A branch of the repository at `path`. */
type Branch = Pick<Reserve, 'path' | 'branch'>;

/** One that a load has made. */
export const isSideBranch = (branch: string): boolean => /^quicksave[/-]/.test(branch);
const keyOf = (shield: Shield): string => JSON.stringify(shield);

function gitAt({ root }: BucketContext, path: string): Git | undefined {
  return repositoryAt(new Disk(root).absolute(path))?.git;
}

async function branchesIn(git: Git | undefined, ...filters: string[]): Promise<string[]> {
  return (
    (await git?.lookUp(['for-each-ref', '--format=%(refname:lstrip=2)', ...filters, 'refs/heads']))?.split('\n') ?? []
  );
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

/** The worktree's shields, with those in reserve for where it now is. */
export async function shieldsInForce(context: BucketContext): Promise<Shield[]> {
  const [shields, reserves] = [shieldsOf(context), reservesOf(context)];
  if (reserves.length === 0) return shields;
  const inForce = new Map(shields.map((shield) => [keyOf(shield), shield]));
  const revised = await revisionByDisk(context);
  // Git is asked only where a rule is missing.
  const lacking = reserves.filter(({ shield }) => !inForce.has(keyOf(shield)) && revised(shield));
  for (const folder of new Set(lacking.map(({ path }) => path))) {
    // A branch that has only just been made from one of them counts too.
    const here = await branchesIn(gitAt(context, folder), '--points-at=HEAD');
    for (const { shield, path, branch } of lacking)
      if (path === folder && here.includes(branch)) inForce.set(keyOf(shield), shield);
  }
  return [...inForce.values()];
}

/** Gives the way to end what `revised` does of the shields in force, as the worktree comes to `heads` and leaves `left`. */
export async function shieldRevision(
  shields: Shield[],
  revised: Revision,
  heads: Head[],
  left: Branch[],
  context: BucketContext,
): Promise<() => void> {
  const ending = shields.filter((shield) => revised(shield) !== shield);
  const folders = heads.map(({ path }) => path);
  const putAside =
    ending.length > 0 ? await (await import('./stashed-rules.js')).shieldsPutAside(ending, folders, context) : [];
  const raised = new Set(shieldsOf(context).map(keyOf));
  const spent = reservesOf(context).filter(
    ({ shield, path, branch }) =>
      heads.some((head) => head.path === path && head.branch === branch) && revised(shield) !== shield,
  );
  return () => {
    for (const reserve of spent) dropShield(context, reserve);
    for (const shield of shields) {
      const needed = putAside.includes(shield) ? shield : revised(shield);
      if (needed !== shield) dropShield(context, shield);
      if (needed && !raised.has(keyOf(needed))) raiseShield(context, needed);
      for (const branch of left) storeReserve(context, { shield, ...branch });
    }
  };
}

/** The branches that the worktree has been on since its last save or load, and has left. */
async function branchesLeft(before: Head[], now: Head[], isEnding: boolean, context: BucketContext): Promise<Branch[]> {
  const left: Branch[] = [];
  for (const { path, branch, commit } of before) {
    const [head, git] = [now.find((one) => one.path === path), gitAt(context, path)];
    if (!head || !commit || !head.commit) continue;
    // A load names the save's branch, though it may have made another in its place.
    const isStandIn = isSideBranch(head.branch ?? '') && !isSideBranch(branch ?? '');
    if (branch !== null && branch !== head.branch && !isStandIn) left.push({ path, branch });
    if (head.commit === commit || !(isEnding || branch !== head.branch)) continue;
    const [behind, previous] = await Promise.all([
      branchesIn(git, `--contains=${commit}`, `--no-contains=${head.commit}`),
      git?.lookUp(['rev-parse', '--abbrev-ref', '@{-1}']),
    ]);
    for (const one of behind) if (one === previous || isSideBranch(one)) left.push({ path, branch: one });
  }
  return left;
}

async function reservesOfDeletedBranches(context: BucketContext): Promise<Reserve[]> {
  const reserves = reservesOf(context);
  const deleted: Reserve[] = [];
  for (const folder of new Set(reserves.map(({ path }) => path))) {
    const branches = await branchesIn(gitAt(context, folder));
    deleted.push(...reserves.filter(({ path, branch }) => path === folder && !branches.includes(branch)));
  }
  return deleted;
}

/** Gives the way to end the shields whose rules are back in the save just made. `before` are the heads of its parent. */
export async function shieldUpkeep(
  shields: Shield[],
  used: Shielded[],
  manifest: WorkspaceManifest,
  before: Head[],
  context: BucketContext,
): Promise<() => void> {
  if (shields.length + reservesOf(context).length === 0) return () => {};
  const now = manifest.repositories;
  const revised = await revisionByDisk(context, excludesOf(manifest), used);
  const isEnding = shields.some((shield) => revised(shield) !== shield);
  const left = shields.length > 0 ? await branchesLeft(before, now, isEnding, context) : [];
  const revise = await shieldRevision(shields, revised, now, left, context);
  // Branches are listed only after a commit or a switch, so that most saves need no git for this.
  const deleted = before[0]?.commit === now[0]?.commit ? [] : await reservesOfDeletedBranches(context);
  return () => {
    revise();
    for (const reserve of deleted) dropShield(context, reserve);
  };
}
