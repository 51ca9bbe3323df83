// When a shield holds. It ends once its rule is back, but the rule may be back only on another branch.
// So it is kept in reserve for the branches on which it was needed.
import type { BucketContext } from '../../model/bucket.js';
import { Disk } from '../disk.js';
import { branchLines } from '../git/branch-lines.js';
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
export type Branch = Pick<Reserve, 'path' | 'branch'>;

/** One that a load has made. */
const isSideBranch = (branch: string): boolean => /^quicksave[/-]/.test(branch);
const keyOf = (shield: Shield): string => JSON.stringify(shield);
const isOn = (heads: Head[], { path, branch }: Branch): boolean =>
  heads.some((head) => head.path === path && head.branch === branch);

function gitAt({ root }: BucketContext, path: string): Git | undefined {
  return repositoryAt(new Disk(root).absolute(path))?.git;
}

async function branchesIn(git: Git | undefined, ...filters: string[]): Promise<string[]> {
  return (
    (await git?.lookUp(['for-each-ref', '--format=%(refname:lstrip=2)', ...filters, 'refs/heads']))?.split('\n') ?? []
  );
}

/** The branch that is checked out, and those that it comes from, nearest first. */
async function lineOfHead(git: Git | undefined): Promise<string[]> {
  if (!git) return [];
  const [ref, lineOf] = await Promise.all([git.lookUp(['symbolic-ref', '--quiet', 'HEAD']), branchLines(git)]);
  return ref === null ? [] : lineOf(ref.replace(/^refs\/heads\//, ''));
}

/** The branch at `path`, and any of a load's that it comes from. No save need have seen those. */
export async function withSideBranches({ path, branch }: Branch, context: BucketContext): Promise<Branch[]> {
  const line = await lineOfHead(gitAt(context, path));
  return [branch, ...line.filter(isSideBranch)].map((name) => ({ path, branch: name }));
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
    const decided = new Set<string>();
    // The nearest branch that has seen anything of a shield decides.
    for (const name of await lineOfHead(gitAt(context, folder))) {
      const notes = lacking.filter(({ path, branch }) => path === folder && branch === name);
      for (const { shield, hadRule } of notes)
        if (!hadRule && !decided.has(keyOf(shield))) inForce.set(keyOf(shield), shield);
      for (const { shield } of notes) decided.add(keyOf(shield));
    }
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
  const reserves = reservesOf(context);
  const spent = reserves.filter((one) => !one.hadRule && isOn(heads, one) && revised(one.shield) !== one.shield);
  return () => {
    for (const reserve of spent) dropShield(context, reserve);
    for (const shield of shields) {
      const needed = putAside.includes(shield) ? shield : revised(shield);
      if (needed !== shield) dropShield(context, shield);
      if (needed && !raised.has(keyOf(needed))) raiseShield(context, needed);
      for (const branch of left) storeReserve(context, { shield, ...branch });
      const isInReserve = left.length > 0 || reserves.some((one) => keyOf(one.shield) === keyOf(shield));
      for (const { path, branch } of needed !== shield && isInReserve ? heads : [])
        if (branch !== null) storeReserve(context, { shield, path, branch, hadRule: true });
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
    const hasMoved = head.commit !== commit;
    if (!isEnding && !(hasMoved && branch !== head.branch)) continue;
    const [since, here, previous] = await Promise.all([
      branchesIn(git, `--contains=${commit}`),
      branchesIn(git, '--points-at=HEAD'),
      git?.lookUp(['rev-parse', '--abbrev-ref', '@{-1}']),
    ]);
    for (const one of since)
      if (!here.includes(one) && (one === previous || (hasMoved && isSideBranch(one))))
        left.push({ path, branch: one });
  }
  return left;
}

/** Those for branches that have been deleted, and the notes that only went with them. */
async function leftOver(reserves: Reserve[], context: BucketContext): Promise<Reserve[]> {
  const live: Reserve[] = [];
  for (const folder of new Set(reserves.map(({ path }) => path))) {
    const [git, own] = [gitAt(context, folder), reserves.filter(({ path }) => path === folder)];
    const branches = await branchesIn(git);
    // One that has gone may live on under another name, or in a branch that was made from it.
    const isAnyGone = own.some(({ branch }) => !branches.includes(branch));
    const names = new Set(git && isAnyGone ? branches.flatMap(await branchLines(git)) : branches);
    live.push(...own.filter(({ branch }) => names.has(branch)));
  }
  const wanted = new Set(live.flatMap(({ shield, hadRule }) => (hadRule ? [] : keyOf(shield))));
  return reserves.filter((one) => !live.includes(one) || !wanted.has(keyOf(one.shield)));
}

/** Gives the way to end the shields whose rules are back in the save just made. `before` are the heads of its parent. */
export async function shieldUpkeep(
  shields: Shield[],
  used: Shielded[],
  manifest: WorkspaceManifest,
  before: Head[],
  context: BucketContext,
): Promise<() => void> {
  const [reserves, now] = [reservesOf(context), manifest.repositories];
  if (shields.length + reserves.length === 0) return () => {};
  const revised = await revisionByDisk(context, excludesOf(manifest), used);
  const isEnding = shields.some((shield) => revised(shield) !== shield);
  const left = shields.length > 0 ? await branchesLeft(before, now, isEnding, context) : [];
  const revise = await shieldRevision(shields, revised, now, left, context);
  // A rule that is missing from a branch which had it back has been taken out on purpose, unless it was only reworded.
  const isTakenOut = (shield: Shield): boolean => {
    const isIgnored = (path: string): boolean => revised({ was: 'ignored', paths: [path] }) === null;
    return revised(shield) === shield && !('file' in shield && shield.exposed?.some(isIgnored));
  };
  const takenOut = new Set(
    reserves.flatMap((one) => (one.hadRule && isOn(now, one) && isTakenOut(one.shield) ? keyOf(one.shield) : [])),
  );
  for (const shield of shields) takenOut.delete(keyOf(shield));
  const needless = [
    ...reserves.filter(({ shield }) => takenOut.has(keyOf(shield))),
    ...(await leftOver(reserves, context)),
  ];
  return () => {
    revise();
    for (const reserve of needless) dropShield(context, reserve);
  };
}
