import {
  describeWait,
  RUN_OUTCOMES,
  type RunFailure,
  type RunOutcome,
  startCommand,
  type Verdict,
  type Wait,
} from '../model/run.js';
import type { Budget, Spend } from '../model/spend.js';
import { shellCommand } from '../model/text.js';
import { saysCompleted, type TraceEntry } from '../model/trace.js';
import type { Feature } from './folder/features.js';
import { unlessBroken } from './folder/files.js';
import { latestVerdict } from './review/evaluate.js';
import { describeVerdict } from './review/verdict-page.js';
import type { Run } from './run.js';
import { isFinished, itemsOf } from './supervisor/items.js';

export interface RunStatus extends Budget {
  /** From the top of the project. */
  folder: string;
  title: string;
  /**
   * From Quicksave's own records, whatever the folder's files claim. `interrupted` means that its supervisor was cut off,
   * and `unverified` that the folder tells of work of which there is no record here.
   */
  status: RunOutcome | 'draft' | 'running' | 'interrupted' | 'unverified';
  reason: string | null;
  /** A limit or an outage that it is waiting out, or that outlasted its last sitting. */
  waiting: Wait | null;
  /** False if an agent's commands have run outside a sandbox. Null where no sitting says. */
  isConfined: boolean | null;
  /** What is wrong with the folder's files. The rest is then what could be read. */
  problems: string[];
  /** The command that carries it on, unless it is running or complete. */
  resume: string[];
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

type Standing = Pick<RunStatus, 'status' | 'reason'>;

/** Git carries a run's files and none of its records. A doer can write the same files, so they prove nothing. */
function standingWithoutRecords({ place }: Run, state: Record<string, unknown>): Standing {
  const said = saysCompleted(JSON.stringify(state))
    ? 'completed'
    : [...RUN_OUTCOMES, 'running'].find((status) => status === state.status);
  if (!said) return { status: 'draft', reason: null };
  const command = (verb: string): string => `\`${shellCommand('quicksave', 'run', verb, place)}\``;
  const rest =
    said === 'completed'
      ? `no verdict on it, and git carries none. To have it judged here, run ${command('evaluate')}.`
      : `no record of that, which only a save carries. Carry on with ${command('start')}, or load a save from where it ran.`;
  return { status: 'unverified', reason: `state.json says ${said}, but this store has ${rest}` };
}

export async function statusOf(run: Run, isHeld: boolean): Promise<RunStatus> {
  const { folder, records } = run;
  const problems = new Set<string>();
  const read = <Content>(from: () => Content): Content | null => unlessBroken(from, (problem) => problems.add(problem));
  const [state, contract, features] = [
    read(() => folder.state()),
    read(() => folder.contract()),
    read(() => folder.features()),
  ];
  const [items, verdict, sittings] = [itemsOf(run, features), await latestVerdict(run), records.all('sitting')];
  const last = sittings.at(-1);
  const waiting = ((isHeld ? !last?.ending : last?.ending?.isInterrupted) && last?.waiting) || null;
  const standing = (): Standing => {
    if (isHeld) return { status: 'running', reason: waiting && describeWait(waiting) };
    if (verdict?.passed && verdict.isCurrent && items.every(isFinished))
      return { status: 'completed', reason: `The verdict is ${describeVerdict(verdict)}.` };
    if (last && !last.ending) return { status: 'interrupted', reason: 'Its supervisor was cut off.' };
    if (last?.ending && last.ending.outcome !== 'completed' && last.place > (verdict?.passed ? verdict.place : 0))
      return { status: last.ending.outcome, reason: last.ending.reason };
    if (!verdict) return standingWithoutRecords(run, state ?? {});
    return { status: 'partial', reason: 'It has no passing verdict on all of its work as that now stands.' };
  };
  const { status, reason } = standing();
  const confinements = sittings.flatMap(({ isConfined }) => isConfined ?? []);
  return {
    folder: run.place,
    title: contract?.title ?? run.place,
    ...{ status, reason, waiting, problems: [...problems] },
    isConfined: confinements.length > 0 ? !confinements.includes(false) : null,
    resume: status === 'running' || status === 'completed' ? [] : startCommand(run.place, last),
    agent: last?.agent ?? null,
    items: items.map(({ id, title, status, row }) => ({ id, title, status, attempts: row?.attempts ?? 0 })),
    restartCount: Number(state?.restart_count) || 0,
    spend: records.spend(),
    budgetUsd: last?.budgetUsd ?? null,
    budgetTokens: last?.budgetTokens ?? null,
    failures: records.all('failure').map(bare),
    verdict: verdict && bare(verdict),
  };
}
