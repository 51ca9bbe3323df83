import type { RunFailure, RunOutcome, Verdict } from '../model/run.js';
import type { Budget, Spend } from '../model/spend.js';
import type { TraceEntry } from '../model/trace.js';
import type { Feature } from './folder/features.js';
import { latestVerdict } from './review/evaluate.js';
import { describeVerdict } from './review/verdict-page.js';
import type { Run } from './run.js';
import { isFinished, itemsOf } from './supervisor/items.js';

export interface RunStatus extends Budget {
  /** From the top of the project. */
  folder: string;
  title: string;
  /** From Quicksave's own records, whatever the folder's files claim. `interrupted` means that its supervisor was cut off. */
  status: RunOutcome | 'draft' | 'running' | 'interrupted';
  reason: string | null;
  agent: string | null;
  items: { id: string; title: string; status: Feature['status']; attempts: number }[];
  restartCount: number;
  spend: Spend;
  /** The failure ledger, oldest first. */
  failures: RunFailure[];
  /** The latest. It `isCurrent` while the work is as it was judged. */
  verdict: (Verdict & { isCurrent: boolean }) | null;
}

export interface RunDetails extends RunStatus {
  objective: string | null;
  /** The last 1,000 entries, oldest first, and how many came before them. */
  trace: TraceEntry[];
  earlierEntries: number;
}

const bare = <Data>({
  id: _id,
  place: _place,
  isOwn: _isOwn,
  ...data
}: Data & { id: string; place: number; isOwn: boolean }) => data;

export async function statusOf(run: Run, isHeld: boolean): Promise<RunStatus> {
  const { folder, records } = run;
  const [items, verdict, last] = [itemsOf(run), await latestVerdict(run), records.all('sitting').at(-1)];
  const standing = (): Pick<RunStatus, 'status' | 'reason'> => {
    if (isHeld) return { status: 'running', reason: null };
    if (verdict?.passed && verdict.isCurrent && items.every(isFinished))
      return { status: 'completed', reason: `The verdict is ${describeVerdict(verdict)}.` };
    if (last && !last.ending) return { status: 'interrupted', reason: 'Its supervisor was cut off.' };
    if (last?.ending && last.ending.outcome !== 'completed' && last.place > (verdict?.passed ? verdict.place : 0))
      return { status: last.ending.outcome, reason: last.ending.reason };
    if (!verdict) return { status: 'draft', reason: null };
    return { status: 'partial', reason: 'It has no passing verdict on all of its work as that now stands.' };
  };
  return {
    folder: run.place,
    title: folder.contract().title,
    ...standing(),
    agent: last?.agent ?? null,
    items: items.map(({ id, title, status, row }) => ({ id, title, status, attempts: row?.attempts ?? 0 })),
    restartCount: Number(folder.state().restart_count) || 0,
    spend: records.spend(),
    budgetUsd: last?.budgetUsd ?? null,
    budgetTokens: last?.budgetTokens ?? null,
    failures: records.all('failure').map(bare),
    verdict: verdict && bare(verdict),
  };
}
