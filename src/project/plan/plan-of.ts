// Every hook and save comes through here, so without a plan it costs one stat, and with one, a small JSON file.
import { mkdirSync, readFileSync, type Stats, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { messageOf, QuicksaveError } from '../../model/errors.js';
import { MAX_PLAN_BYTES } from '../../model/limits.js';
import { DEFAULT_PLAN, PLAN_FILE, type Plan, type PlanProblem } from '../../model/plan.js';
import { isSettled, readCache, stampOf } from '../../store/cache-file.js';
import { hasStore } from '../../store/folder.js';
import { replaceFile } from '../../store/replace-file.js';
import { storeFolder } from '../location.js';
import { worktreeName } from '../worktree-names.js';

/** Set by the build. */
declare const QUICKSAVE_BUILD: string;

export interface EffectivePlan {
  plan: Plan;
  /** Set while the file cannot be used. `plan` is then the last one that could, or the defaults. */
  warning: string | null;
}

interface Cached {
  build: string;
  /** Null while the file is so fresh that it could change again without its stamp changing. */
  stamp: string | null;
  source: string;
  lastGood: Plan | null;
  problem: Pick<PlanProblem, 'message' | 'hint'> | null;
  isTold: boolean;
}

function cachePath(root: string): string {
  return join(storeFolder(root), 'cache', worktreeName(root), 'plan.json');
}

function keep(root: string, cached: Cached): void {
  if (!hasStore(storeFolder(root))) return;
  const path = cachePath(root);
  try {
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    // Hooks run side by side, and one that read half of this would forget the last good plan.
    replaceFile(path, JSON.stringify(cached), { mode: 0o600 });
  } catch {
    // A store that cannot be written only costs time here, and whatever writes to it next will say so.
  }
}

/** A file that is too large is not read, and stands as one that is just over the limit. */
export function planBytes(path: string, stats: Stats): Buffer {
  if (!stats.isFile()) throw new QuicksaveError('bad-settings', `${PLAN_FILE} is not a file.`, 'Move it aside.');
  return stats.size <= MAX_PLAN_BYTES ? readFileSync(path) : Buffer.alloc(MAX_PLAN_BYTES + 1);
}

async function readPlan(root: string): Promise<Pick<Cached, 'lastGood' | 'problem'>> {
  const path = join(root, PLAN_FILE);
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) return { lastGood: null, problem: null };
  const earlier = readCache<Cached>(cachePath(root));
  const known = earlier?.build === QUICKSAVE_BUILD ? earlier : null;
  if (known?.stamp === stampOf(stats)) return known;

  const stamp = isSettled(stats) ? stampOf(stats) : null;
  const bytes = planBytes(path, stats);
  const source = bytes.toString('latin1');
  if (known?.source === source) {
    if (stamp !== known.stamp) keep(root, { ...known, stamp });
    return known;
  }
  const { plan, problems } = (await import('../../plan/compile.js')).compilePlan(PLAN_FILE, bytes);
  const [lastGood, problem] = [plan ?? earlier?.lastGood ?? null, problems[0] ?? null];
  keep(root, { build: QUICKSAVE_BUILD, stamp, source, lastGood, problem, isTold: false });
  return { lastGood, problem };
}

/** The plan in force in a worktree. It never fails. */
export async function planOf(root: string): Promise<EffectivePlan> {
  const { lastGood, problem } = await readPlan(root).catch((error: unknown) => ({
    lastGood: readCache<Cached>(cachePath(root))?.lastGood,
    problem: {
      message: `${PLAN_FILE} could not be read (${messageOf(error)}).`,
      hint: 'Run `quicksave plan check`.',
    },
  }));
  const instead = lastGood ? 'the last good plan' : 'its defaults';
  return {
    plan: { ...DEFAULT_PLAN, ...lastGood },
    warning: problem && `${problem.message} ${problem.hint} Until then, Quicksave uses ${instead}.`,
  };
}

/** True once for each broken version of the file, so that hooks do not repeat its warning. */
export function isWarningDue(root: string): boolean {
  const cached = readCache<Cached>(cachePath(root));
  if (cached && !cached.isTold) keep(root, { ...cached, isTold: true });
  return !cached?.isTold;
}
