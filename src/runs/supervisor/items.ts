// A run's work: the list of features, which is the truth about its own items, and the prompts in the queue.
import { QuicksaveError } from '../../model/errors.js';
import type { QueueState } from '../../model/queue.js';
import { count, shortId, wordsOf } from '../../model/text.js';
import type { Feature } from '../folder/features.js';
import { unlessBroken } from '../folder/files.js';
import { FEATURE_KEY, OBJECTIVE_KEY, REWORK_KEY } from '../queue/identity.js';
import { hasEnded, type Row } from '../queue/tables.js';
import type { Run } from '../run.js';

const TITLE_LENGTH = 100;

export interface Item {
  /** Its id in the list of features, or else in the queue. */
  id: string;
  title: string;
  status: Feature['status'];
  feature: Feature | null;
  /** Null for a feature that has not been taken up. */
  row: Row | null;
}

const STATUS_OF: Record<QueueState, Item['status']> = {
  queued: 'pending',
  claimed: 'pending',
  running: 'in-progress',
  interrupted: 'in-progress',
  done: 'done',
  failed: 'blocked',
  removed: 'skipped',
};

export const isOpen = ({ status }: Pick<Item, 'status'>): boolean => status === 'pending' || status === 'in-progress';
export const isFinished = ({ status }: Pick<Item, 'status'>): boolean => status === 'done' || status === 'skipped';

/** A finished prompt whose work a load has taken back is open again, as a feature would be. Findings on work that has gone are moot. */
function statusOfPrompt({ workplace, queue, records }: Run, { state, key, save, worktree }: Row): Item['status'] {
  const isGone = (id: string | null): boolean =>
    worktree === queue.worktree && id !== null && workplace.isRewoundPast(id);
  const verdict = key?.startsWith(REWORK_KEY) && records.all('verdict').find(({ id }) => key === REWORK_KEY + id);
  if (verdict && isGone(verdict.save)) return 'skipped';
  return state === 'done' && isGone(save) ? 'pending' : STATUS_OF[state];
}

/** In state.json from the start of a turn until it has been checked, so it outlasts a kill and a copy of the folder. */
const OPEN_KEY = 'quicksave_open_items';

export function beginTurn({ folder }: Run): void {
  const open = unlessBroken(() => folder.features())?.filter(isOpen) ?? [];
  unlessBroken(() => folder.updateState({ [OPEN_KEY]: open.map(({ id }) => id) }));
}

export function endTurn({ folder }: Run): void {
  unlessBroken(() => folder.updateState({ [OPEN_KEY]: undefined }));
}

/** Those that were closed in a turn that is under way or was cut off. That may be only the agent's word. */
export function closedUnchecked({ folder, queue, records, workplace }: Run, features: readonly Feature[]): Feature[] {
  const open = new Set([unlessBroken(() => folder.state())?.[OPEN_KEY]].flat());
  const closed = features.filter((feature) => open.has(feature.id) && isFinished(feature));
  const rows = closed.length > 0 ? queue.listFor(records.run) : [];
  if (rows.some(({ state }) => STATUS_OF[state] === 'in-progress')) return closed;
  // Git or a load has brought back a state.json from the middle of a turn.
  const seenThrough = rows.filter(({ state, save }) => state === 'done' && save && !workplace.isRewoundPast(save));
  return closed.filter(({ id }) => !seenThrough.some(({ key }) => key === FEATURE_KEY + id));
}

/** In the order in which they are worked on, priorities aside. Without `features`, the queue tells of those that were begun. */
export function itemsOf(run: Run, features: Feature[] | null = run.folder.features()): Item[] {
  const rows = run.queue.listFor(run.records.run);
  const isFeature = (row: Row): boolean => row.run !== null && row.key?.startsWith(FEATURE_KEY) === true;
  const claims = new Map(rows.filter(isFeature).map((row) => [row.key, row]));
  const unchecked = new Set(closedUnchecked(run, features ?? []));
  return [
    ...(features ?? []).map((feature) => {
      const { id, title } = feature;
      const row = claims.get(FEATURE_KEY + id) ?? null;
      const isUnchecked = feature.status === 'done' && unchecked.has(feature);
      return { id, title, status: isUnchecked ? (row ? 'in-progress' : 'pending') : feature.status, feature, row };
    }),
    ...rows
      .filter((row) => !features || !isFeature(row))
      .map((row) => ({
        id: shortId(row.id),
        title: wordsOf(row.prompt.split('\n', 1).join(), TITLE_LENGTH),
        status: statusOfPrompt(run, row),
        feature: null,
        row,
      })),
  ];
}

export function adoptStranded(run: Run, worktrees: ReadonlySet<string>): void {
  const ids = run.queue.adopt(run.records.run, worktrees).map(({ id }) => shortId(id));
  if (ids.length > 0)
    run.log('note', `Took over ${count(ids.length, 'queued prompt')} from a removed worktree: ${ids.join(', ')}.`);
}

/** A run that lists no work has its objective for its one item. */
export function requireWork(run: Run): void {
  if (itemsOf(run).length > 0) return;
  const { objective } = run.folder.contract();
  if (objective !== null) run.queue.add({ prompt: objective, key: OBJECTIVE_KEY, run: run.records.run });
  else
    throw new QuicksaveError(
      'bad-argument',
      `The run in ${run.place} has no work: its objective and its list of features are still the template's.`,
      'Write the objective in contract.md and the items in feature_list.json, or add one with `quicksave queue add`.',
    );
}

/** The queue's claim on a feature follows the list, which a person, a load or a crash may have put out of step with it. */
function rowFor(run: Run, { feature, row }: Item): string {
  const prompt = feature ? `${feature.id}: ${feature.title}\n${feature.details}`.trim() : (row?.prompt ?? '');
  const known = row ?? run.queue.add({ prompt, key: FEATURE_KEY + feature?.id, run: run.records.run });
  const reopened = hasEnded(known) && ({ state: known.attempts > 0 ? 'interrupted' : 'queued', failures: 0 } as const);
  if (reopened || prompt !== known.prompt || known.run === null)
    run.queue.amend(known.id, { prompt, run: run.records.run, ...reopened });
  return known.id;
}

/** Null when nothing is left that this supervisor can take. */
export function claimNext(run: Run, leaseMs: number, mayTake: (id: string) => boolean): (Item & { row: Row }) | null {
  const items = itemsOf(run);
  for (const { status, row } of items)
    if (status === 'done' && row && !hasEnded(row)) run.queue.amend(row.id, { state: 'done' });
  const rank = ({ row, status }: Item): number => 2 * (row?.priority ?? 0) + Number(status === 'in-progress');
  for (const item of items.filter(isOpen).sort((a, b) => rank(b) - rank(a))) {
    const row = mayTake(item.id) && run.queue.claim(leaseMs, rowFor(run, item));
    if (row) return { ...item, row };
  }
  return null;
}
