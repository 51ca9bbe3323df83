// When a shield holds. It ends once its rule is back, but git can take the rule away again without the person meaning to.
// So it is kept in reserve for the history that lacked the rule.
import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import type { BucketContext } from '../../model/bucket.js';
import { below, joinPath } from '../../model/paths.js';
import { PLAN_FILE } from '../../model/plan.js';
import { escapeRegExp } from '../../model/text.js';
import { Disk } from '../disk.js';
import { resolveCommit } from '../git/commits.js';
import { type Git, lineList } from '../git/git.js';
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
export type Move = [before: Head[], now: Head[]];
/** What is left of a shield. Null if nothing is. */
type Revision = (shield: Shield) => Shield | null;

/** A line of `--numstat` for a file of rules that has lost lines. */
const LOSES_RULES = new RegExp(`^\\d+\t[1-9]\\d*\t((.*/)?\\.gitignore|${escapeRegExp(PLAN_FILE)})$`);

function gitAt({ root }: BucketContext, path: string): Git | undefined {
  return repositoryAt(new Disk(root).absolute(path))?.git;
}

/** It `holds` on what descends from the commit that lacked the rule, and is `over` past one that had it back. */
async function standingAt(
  head: string | null | undefined,
  { path, lackedAt, backAt }: Reserve,
  context: BucketContext,
): Promise<'holds' | 'over' | 'unrelated'> {
  const listing = ['rev-list', '--ignore-missing', '--ancestry-path', `${head}`, `^${lackedAt}`, '--'];
  const since = head && head !== lackedAt ? await gitAt(context, path)?.lookUp(listing) : null;
  if (head !== lackedAt && !since) return 'unrelated';
  return backAt.some((commit) => commit === lackedAt || since?.includes(commit)) ? 'over' : 'holds';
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
  const inForce = new Map(shields.map((shield) => [JSON.stringify(shield), shield]));
  const revised = await revisionByDisk(context);
  for (const reserve of reserves) {
    const key = JSON.stringify(reserve.shield);
    // Git is asked only where a rule is missing.
    const git = !inForce.has(key) && revised(reserve.shield) && gitAt(context, reserve.path);
    if (git && (await standingAt(await resolveCommit(git, 'HEAD'), reserve, context)) === 'holds')
      inForce.set(key, reserve.shield);
  }
  return [...inForce.values()];
}

/** Whether a rule may be back only because its loss has been put in git's stash, or on Mercurial's shelf. */
async function isLossPutAside(shields: Shield[], heads: Head[], context: BucketContext): Promise<boolean> {
  const disk = new Disk(context.root);
  const isShelved = (folder: string, files: string[]): boolean => {
    const shelf = joinPath(folder, '.hg/shelved');
    const patches = disk.stat(shelf)?.isDirectory()
      ? disk.list(shelf).filter(({ name }) => name.endsWith('.patch'))
      : [];
    return patches.some(({ path }) => {
      const patch = readFileSync(disk.native(path));
      return files.some((file) => patch.includes(`--- a/${below(folder, file)}`));
    });
  };
  if (
    isShelved('', [PLAN_FILE]) ||
    shields.some((one) => 'texts' in one && isShelved(one.folder, Object.keys(one.texts)))
  )
    return true;
  for (const { path } of heads) {
    const git = gitAt(context, path);
    const stashes = await git?.lookUp(['rev-list', '--walk-reflogs', '--parents', 'refs/stash', '--']);
    if (!git || !stashes) continue;
    const input = lineList(stashes.split('\n').map((line) => line.split(' ', 2).join(' ')));
    const changes = await git.fields(['diff-tree', '--stdin', '-r', '-z', '--numstat', '--no-renames'], { input });
    if (changes.some((change) => LOSES_RULES.test(change))) return true;
  }
  return false;
}

/** Gives the way to end what `revised` does of the shields in force, as the repositories go from `before` to `now`. */
export async function shieldRevision(
  shields: Shield[],
  revised: Revision,
  [before, now]: Move,
  context: BucketContext,
): Promise<() => void> {
  const isEnding = shields.some((shield) => revised(shield) !== shield);
  if (isEnding && (await isLossPutAside(shields, now, context))) return () => {};
  const headOf = (path: string): Head | undefined => now.find((head) => head.path === path);
  const raised = new Set(shieldsOf(context).map((shield) => JSON.stringify(shield)));
  const inForce = new Set(shields.map((shield) => JSON.stringify(shield)));
  const reserves = reservesOf(context);
  const steps: (() => void)[] = [];
  for (const shield of shields) {
    const needed = revised(shield);
    if (needed !== shield) steps.push(() => dropShield(context, shield));
    if (needed && !(needed === shield && raised.has(JSON.stringify(shield))))
      steps.push(() => raiseShield(context, needed));
    for (const { path, branch, commit } of before) {
      const head = headOf(path);
      const isLeft = head && (needed === shield ? head.branch !== branch : head.commit !== commit);
      const isKnown = (one: Reserve): boolean => one.lackedAt === commit && isDeepStrictEqual(one.shield, shield);
      if (!isLeft || commit === null || reserves.some(isKnown)) continue;
      const reserve = { shield, path, lackedAt: commit, backAt: [] };
      reserves.push(reserve);
      steps.push(() => storeReserve(context, reserve));
    }
  }
  for (const reserve of reserves) {
    const commit = headOf(reserve.path)?.commit;
    const hasMoved = commit !== before.find(({ path }) => path === reserve.path)?.commit;
    const isInForce = inForce.has(JSON.stringify(reserve.shield));
    const isBack = revised(reserve.shield) !== reserve.shield;
    if (!commit || (isBack ? !hasMoved && !isInForce : isInForce)) continue;
    const standing = await standingAt(commit, reserve, context);
    if (standing !== (isBack ? 'holds' : 'over')) continue;
    // Where the rule is missing again after it was back, the person has taken it out.
    steps.push(() => dropShield(context, reserve));
    if (isBack) steps.push(() => storeReserve(context, { ...reserve, backAt: [...reserve.backAt, commit] }));
  }
  return () => {
    for (const step of steps) step();
  };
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
  const revised = await revisionByDisk(context, excludesOf(manifest), used);
  return shieldRevision(shields, revised, [before, manifest.repositories], context);
}
