// A lost rule that is back can go again, by git's doing or by the person's. A reserve remembers it for that.
import type { BucketContext } from '../../model/bucket.js';
import { below } from '../../model/paths.js';
import { PLAN_FILE } from '../../model/plan.js';
import { Disk } from '../disk.js';
import { isAncestor } from '../git/commits.js';
import { repositoryAt } from '../git/repository.js';
import type { Shield } from '../manifest.js';
import type { ReadText } from '../mercurial-rules.js';
import { type Reserve, remainsOf, type StoredShields, storedShields } from './shields.js';

export interface Standing extends StoredShields {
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
async function isTakenOut(missing: Shield, { path, commit }: Reserve, { root }: BucketContext): Promise<boolean> {
  const git = repositoryAt(new Disk(root).absolute(path))?.git;
  if (!git || (await isAncestor(git, commit, 'HEAD'))) return true;
  const file = below(path, ruleFileOf(missing));
  const edits = (await git.lookUp(['rev-list', `${commit}..HEAD`, '--', file]))?.split('\n').filter(Boolean) ?? [];
  for (const version of ['HEAD', ...edits.map((edit) => `${edit}^`)])
    if (isIn((await git.lookUp(['cat-file', 'blob', `${version}:${file}`])) ?? '', missing)) return true;
  return false;
}

export async function shieldStanding(context: BucketContext): Promise<Standing> {
  const stored = storedShields(context);
  const standing: Standing = { ...stored, waiting: [], inForce: [...stored.raised] };
  if (stored.reserves.length === 0) return standing;
  const { ignoredOnDisk, readerIn } = await import('../ignore-rules.js');
  const [read, isIgnored] = [readerIn(context.root), ignoredOnDisk(context.root, new Map())];
  for (const reserve of stored.reserves) {
    const missing = missingOf(reserve.shield, read, context);
    if (!missing) continue;
    const isReworded = 'file' in missing && !!missing.exposed?.length && missing.exposed.every(isIgnored);
    if (!isReworded && (await isTakenOut(missing, reserve, context))) continue;
    standing.waiting.push(reserve);
    if (!isReworded) standing.inForce.push(missing);
  }
  return standing;
}

export const shieldsInForce = async (context: BucketContext): Promise<Shield[]> =>
  (await shieldStanding(context)).inForce;
