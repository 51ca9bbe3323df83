// A lost rule that is back can go again, by git's doing or by the person's. A reserve remembers it for that.
import type { BucketContext } from '../../model/bucket.js';
import { below } from '../../model/paths.js';
import { PLAN_FILE } from '../../model/plan.js';
import { Disk } from '../disk.js';
import { isAncestor } from '../git/commits.js';
import { repositoryAt } from '../git/repository.js';
import type { Shield } from '../manifest.js';
import type { ReadText } from '../mercurial-rules.js';
import { type Reserve, remainsOf, shieldFinder, storedShields } from './shields.js';

export interface Standing {
  raised: Shield[];
  reserves: Reserve[];
  /** The reserves whose rule is missing here, though nobody has taken it out. */
  waiting: Reserve[];
  inForce: Shield[];
}

export const ruleFileOf = (shield: Shield): string => ('file' in shield ? shield.file : PLAN_FILE);

/** The part of a shield whose rule is missing from the plan, or from the files that `read` gives. */
export function missingOf(shield: Shield, read: ReadText, { plan }: BucketContext): Shield | null {
  if (!('patterns' in shield)) return remainsOf(shield, read);
  return (shield.rules ?? shield.patterns).every((pattern) => plan.paths.exclude.includes(pattern)) ? null : shield;
}

function isIn(text: string, shield: Shield): boolean {
  if ('patterns' in shield) return (shield.rules ?? shield.patterns).some((pattern) => text.includes(pattern));
  return remainsOf(shield, () => text) !== shield;
}

/** Whether HEAD comes from a time that had the rule. If not, git has only gone back, or to another branch. */
async function isTakenOut(missing: Shield, { seen }: Reserve, { root }: BucketContext): Promise<boolean> {
  const git = seen && repositoryAt(new Disk(root).absolute(seen.path))?.git;
  if (!git || (await isAncestor(git, seen.commit, 'HEAD'))) return true;
  const file = below(seen.path, ruleFileOf(missing));
  const edits = (await git.lookUp(['rev-list', `${seen.commit}..HEAD`, '--', file]))?.split('\n').filter(Boolean);
  for (const commit of ['HEAD', ...(edits ?? []).map((edit) => `${edit}^`)])
    if (isIn((await git.lookUp(['cat-file', 'blob', `${commit}:${file}`])) ?? '', missing)) return true;
  return false;
}

/** A revert, a stash and the person's own edit can leave the very same files, so what was kept at home stays there. */
async function overKept(missing: Shield, { paths, contents }: Reserve, context: BucketContext): Promise<Shield[]> {
  const shieldOver = await shieldFinder([missing], context);
  const covered = paths.filter((path) => shieldOver(path, missing.was));
  return covered.length > 0 ? [{ was: 'ignored', paths: covered, contents }] : [];
}

export async function shieldStanding(context: BucketContext): Promise<Standing> {
  const { raised, reserves } = storedShields(context);
  const standing: Standing = { raised, reserves, waiting: [], inForce: [...raised] };
  if (reserves.length === 0) return standing;
  const { ignoredOnDisk, readerIn } = await import('../ignore-rules.js');
  const [read, isIgnored] = [readerIn(context.root), ignoredOnDisk(context.root, new Map())];
  for (const reserve of reserves) {
    const missing = missingOf(reserve.shield, read, context);
    if (!missing) continue;
    const isReworded = missing.was === 'ignored' && reserve.paths.length > 0 && reserve.paths.every(isIgnored);
    const holdsAgain = !isReworded && !(await isTakenOut(missing, reserve, context));
    if (isReworded || holdsAgain) standing.waiting.push(reserve);
    standing.inForce.push(...(holdsAgain ? [missing] : await overKept(missing, reserve, context)));
  }
  return standing;
}

export const shieldsInForce = async (context: BucketContext): Promise<Shield[]> =>
  (await shieldStanding(context)).inForce;
