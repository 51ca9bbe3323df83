// Takes one item from its claim to its ending.
import { entriesWhere } from '../../effects/tables.js';
import type { Denial, TurnResult } from '../../model/headless.js';
import type { Sitting } from '../../model/run.js';
import { wordsOf } from '../../model/text.js';
import { FEATURE_KEY } from '../queue/identity.js';
import type { Row } from '../queue/tables.js';
import type { Run } from '../run.js';
import { requireInBounds, requireTerms } from './bounds.js';
import { type Crew, type Setback, setbackIn } from './crew.js';
import type { Item } from './items.js';
import { outcomeIn } from './outcome.js';
import { promptFor } from './prompt.js';
import type { Shift } from './shift.js';
import { describeDenial, watchTurn } from './watch-turn.js';

export const LEASE_MS = 5 * 60_000;
const HEARTBEAT_MS = 20_000;
/** Turns that may end with no outcome to be believed, before the item is given up. */
const MOST_UNSETTLED = 3;

type Claimed = Item & { row: Row };

const nameOf = ({ id, title }: Item): string => `${id}: ${wordsOf(title, 200)}`;
/** The same in a copy of the folder, whose queue is new. */
const keyOf = ({ feature, row }: Claimed): string => (feature ? FEATURE_KEY + feature.id : (row.key ?? row.id));

/** When it was first begun, here or where the folder came from. */
function begunAt({ journal }: Run, item: Claimed): string | undefined {
  return [item.row.startedAt ?? [], journal.begunAt(keyOf(item)) ?? []].flat().sort()[0];
}

function announce(run: Run, item: Claimed): void {
  const { folder } = run;
  if (item.feature) folder.setFeatureStatus(item.id, 'in-progress');
  folder.updateState({ status: 'running', current_owner_role: 'generator', current_step: nameOf(item) });
  folder.updateProgress({
    fields: { current_state: 'running', current_owner_role: 'generator' },
    // The agent's own account of an item that it has begun says more.
    sections: begunAt(run, item) && item.status === 'in-progress' ? {} : { 'Current Step': nameOf(item) },
  });
}

async function attempt(shift: Shift, crew: Crew, item: Claimed, sitting: Sitting): Promise<TurnResult> {
  const { run, limits } = shift;
  const { queue, workplace, journal } = run;
  const { agent } = crew;
  const resume = await workplace.sessionFor(item.row, agent);
  const since = begunAt(run, item);
  const effects = since === undefined ? null : workplace.ledger.since(since);
  const leftBehind = workplace.ledger
    .leftBehindBy(run.records.run)
    .filter(({ id }) => !effects?.some((one) => one.id === id));
  const prompt = promptFor(run, item, { effects, leftBehind }, limits);
  run.log('step', `${agent.title} ${since === undefined ? 'starts' : 'carries on with'} ${nameOf(item)}`);
  journal.begin(keyOf(item), since ?? new Date().toISOString());
  const before = await workplace.save(`Before ${nameOf(item)}`);
  await shift.advance(before);
  workplace.ledger.guardAgainst([...(effects ?? []), ...leftBehind], resume);
  item.row = queue.start(item.row, before);
  const noteTrespasses = watchTurn(run, { agent: agent.name, item: item.id });
  const result = await shift.takeTurn({
    ...{ agent, prompt, resume, item: keyOf(item) },
    onSession(id) {
      if (id !== item.row.session?.id) item.row = queue.note(item.row, { session: { agent: agent.name, id } });
    },
  });
  noteTrespasses(result.denials);
  // Those whose hook was cut off, or that no hook saw end.
  const own = entriesWhere(workplace.ledger.store, 'session_id = ?', result.session);
  await journal.record(keyOf(item), own, () => workplace.secrets());
  await workplace.save(`After a turn on ${nameOf(item)}`, item.row.session);
  await requireInBounds(run, sitting, before, result.turns);
  requireTerms(run, sitting.terms, sitting.save);
  return result;
}

function damageTo({ folder }: Run): Setback | null {
  folder.mend();
  const [problem] = folder.check().failures;
  return problem
    ? { kind: 'folder', message: `The agent left the run's folder invalid, and must mend it: ${problem}` }
    : null;
}

/** `since` is the save from before its work, or null where that is not known. */
async function hasDoneNothing(run: Run, item: Claimed, since: string | null): Promise<boolean> {
  const changed = since === null ? null : await run.workChangedSince(since);
  const effects = run.workplace.ledger.since(begunAt(run, item) ?? '');
  return changed?.every((path) => run.isOwnFile(path)) === true && effects.length === 0;
}

/** The list is written before the queue, so a kill in between leaves nothing to be done twice. */
async function finish(shift: Shift, item: Claimed, reply: string): Promise<void> {
  const { run } = shift;
  const { folder, queue } = run;
  if (item.feature) folder.setFeatureStatus(item.id, 'done');
  folder.updateState({ iteration: (Number(folder.state().iteration) || 0) + 1 });
  folder.updateProgress({ sections: { 'Last Completed Step': nameOf(item) } });
  run.log('done', nameOf(item));
  const save = await run.workplace.save(`Finished ${nameOf(item)}`, item.row.session);
  queue.complete(item.row, reply, save);
  await shift.advance(save);
}

function giveUp(run: Run, item: Claimed, message: string, agent: string): void {
  run.noteFailure({ kind: 'blocked', message, agent, item: item.id });
  if (item.feature) run.folder.setFeatureStatus(item.id, 'blocked');
  run.queue.fail(item.row, message, { isFinal: true });
}

async function workUntilEnded(shift: Shift, crew: Crew, item: Claimed, sitting: Sitting): Promise<void> {
  const { run } = shift;
  const isNew = begunAt(run, item) === undefined && item.status === 'pending';
  let [firstSave, unsettled] = [null as string | null, 0];
  /** A refused command may have been only a look, so it stands in the way once. A refused write always does. */
  let refusedWrite: Denial | undefined;
  announce(run, item);
  for (;;) {
    const { agent } = crew;
    if (item.row.failures >= item.row.maxAttempts)
      return giveUp(run, item, `It was given up after ${item.row.failures} failed attempts.`, agent.name);
    shift.requireRoom();
    const result = await attempt(shift, crew, item, sitting);
    firstSave ??= isNew ? item.row.save : null;
    refusedWrite ??= result.denials.find(({ kind }) => kind === 'edit');
    const setback = setbackIn(result) ?? damageTo(run);
    if (setback) shift.signal.throwIfAborted();
    // It was stopped for want of the lease, which the next attempt waits for.
    if (result.ending === 'aborted' || (await crew.hasWaitedOut(result))) continue;
    if (setback) {
      item.row = run.queue.note(item.row, { result: setback.message, failures: item.row.failures + 1 });
      await crew.fail(setback, item.id);
      if (crew.agent !== agent) item.row = run.queue.note(item.row, { failures: 0 });
      continue;
    }
    const { reply, denials } = result;
    if (reply.trim() !== '')
      run.write(`artifacts/replies/${item.id.replace(/[^\w-]/g, '_').slice(0, 100)}.md`, `${reply.trim()}\n`);
    const outcome = outcomeIn(reply, run.folder.features().find(({ id }) => id === item.feature?.id)?.status);
    if (outcome?.isDone === false) return giveUp(run, item, outcome.blocker, agent.name);
    const denial = refusedWrite ?? denials[0];
    const isDoubted = outcome && denial && (await hasDoneNothing(run, item, firstSave));
    if (outcome && !isDoubted) return finish(shift, item, reply);
    const message = isDoubted
      ? `The agent called it done, but has changed nothing, and this was denied: ${describeDenial(denial)}`
      : 'The turn ended with neither DONE nor BLOCKED.';
    if (++unsettled === MOST_UNSETTLED) return giveUp(run, item, message, agent.name);
    if (item.feature) run.folder.setFeatureStatus(item.id, 'in-progress');
    run.noteFailure({ kind: 'outcome', message, agent: agent.name, item: item.id });
    item.row = run.queue.note(item.row, { result: message });
  }
}

export async function workOn(shift: Shift, crew: Crew, item: Claimed, sitting: Sitting): Promise<void> {
  const { queue } = shift.run;
  const heartbeat = setInterval(() => {
    try {
      queue.heartbeat(item.row, LEASE_MS);
    } catch (error) {
      shift.abort(error);
    }
  }, HEARTBEAT_MS);
  try {
    await workUntilEnded(shift, crew, item, sitting);
  } finally {
    clearInterval(heartbeat);
    queue.release(item.row);
  }
}
