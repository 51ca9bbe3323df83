// Takes one item from its claim to its ending.
import { posix } from 'node:path';
import { type Effect, HELD_BACK } from '../../model/effect.js';
import type { TurnResult } from '../../model/headless.js';
import type { Sitting } from '../../model/run.js';
import { wordsOf } from '../../model/text.js';
import { RUN_FILES, unlessBroken } from '../folder/files.js';
import { FEATURE_KEY, REWORK_KEY } from '../queue/identity.js';
import type { Row } from '../queue/tables.js';
import type { Run } from '../run.js';
import { requireHooks, requireInBounds, requireTerms } from './bounds.js';
import { type Crew, type Setback, setbackIn } from './crew.js';
import { beginTurn, endTurn, type Item } from './items.js';
import { outcomeIn } from './outcome.js';
import { promptFor } from './prompt.js';
import type { Shift } from './shift.js';
import { describeDenial, watchTurn } from './watch-turn.js';

export const LEASE_MS = 5 * 60_000;
const HEARTBEAT_MS = 20_000;
/** Turns that may end with no outcome to be believed, before the item is given up. */
const MOST_UNSETTLED = 3;

const SCRATCH = /(^|[/._-])(te?mp|scratch(pad)?)([/._-]|$)|\.(log|bak)$/i;

type Claimed = Item & { row: Row };

const nameOf = ({ id, title }: Item): string => `${id}: ${wordsOf(title, 200)}`;
/** The same in a copy of the folder, whose queue is new. */
const keyOf = ({ feature, row }: Claimed): string => (feature ? FEATURE_KEY + feature.id : (row.key ?? row.id));

/** When it was first begun, here or where the folder came from. */
function begunAt({ journal }: Run, item: Claimed): string | undefined {
  return [item.row.startedAt ?? [], journal.begunAt(keyOf(item)) ?? []].flat().sort()[0];
}

/**
 * What an item must not repeat, besides what this worktree has done since it began. A rework goes over the ground of
 * every other item.
 */
function othersToMind({ workplace: { ledger }, records, journal }: Run, item: Claimed): Effect[] {
  const isRework = item.row.key?.startsWith(REWORK_KEY);
  const ofRun = [...journal.effects()].flatMap(([id, line]) => (isRework || line.item === keyOf(item) ? id : []));
  return ledger.withIds([...ofRun, ...ledger.leftBehindBy(records.run)]).filter(({ state }) => state !== 'failed');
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

async function attempt(
  shift: Shift,
  crew: Crew,
  item: Claimed,
  sitting: Sitting,
): Promise<TurnResult & { marked?: Item['status'] }> {
  const { run, limits } = shift;
  const { queue, workplace, journal } = run;
  const { agent } = crew;
  const resume = await workplace.sessionFor(item.row, agent);
  const since = begunAt(run, item);
  const effects = since === undefined ? null : workplace.ledger.since(since);
  const others = othersToMind(run, item).filter(({ id }) => !effects?.some((one) => one.id === id));
  const prompt = promptFor(run, item, { effects, others }, limits);
  run.log('step', `${agent.title} ${since === undefined ? 'starts' : 'carries on with'} ${nameOf(item)}`);
  journal.begin(keyOf(item), since ?? new Date().toISOString());
  const before = await workplace.save(`Before ${nameOf(item)}`);
  await shift.advance(before);
  workplace.ledger.guardAgainst([...(effects ?? []), ...others], resume);
  item.row = queue.start(item.row, before);
  const noteTrespasses = watchTurn(run, sitting, { agent: agent.name, item: item.id });
  beginTurn(run);
  const result = await shift.takeTurn({
    ...{ agent, prompt, resume, item: keyOf(item) },
    onSession(id) {
      if (id !== item.row.session?.id) item.row = queue.note(item.row, { session: { agent: agent.name, id } });
    },
  });
  noteTrespasses(result);
  const marked = unlessBroken(() => run.folder.features())?.find(({ id }) => id === item.feature?.id)?.status;
  // That is only the agent's word so far, and the sitting may end before it is weighed.
  if (marked === 'done') run.folder.setFeatureStatus(item.id, 'in-progress');
  endTurn(run);
  // Those whose hook was cut off, or that no hook saw end.
  const own = workplace.ledger.ofSessions([result.session]);
  await journal.record(keyOf(item), own, () => workplace.secrets());
  await workplace.save(`After a turn on ${nameOf(item)}`, item.row.session);
  await requireInBounds(run, sitting, before, result.turns);
  requireTerms(run, sitting.terms, sitting.save);
  return { ...result, marked };
}

function damageTo({ folder }: Run): Setback | null {
  folder.mend();
  const [problem] = folder.check().failures;
  return problem
    ? { kind: 'folder', message: `The agent left the run's folder invalid, and must mend it: ${problem}` }
    : null;
}

/** Whether an effect was refused for want of a remote, and not made later in the turn. Whatever the agent says then is too soon. */
function isHeldBack({ workplace: { ledger } }: Run, since: string): boolean {
  const made = new Set(ledger.since(since).map(({ command }) => command));
  return ledger
    .since(since, { wereDenied: true })
    .some(({ result, command }) => result === HELD_BACK && !made.has(command));
}

/** Whether it has tried an effect that the contract does not allow. */
function wasForbidden({ folder, workplace }: Run, since: string): boolean {
  const { allowedEffects } = folder.contract();
  return workplace.ledger
    .since(since, { wereDenied: true })
    .some(({ kind }) => !allowedEffects.some((one) => one === 'all' || one === kind));
}

/** A scratch file is no result, and nor is one of the run's own that was sought in the wrong folder. */
const mayBeResult = (path: string): boolean =>
  !SCRATCH.test(path) && !RUN_FILES.some((name) => name === posix.basename(path));

/** Why a DONE is not believed, if it is not. `since` is the save from before its work, and `doubtedAt` is when the turn after a doubt began. */
async function doubtAbout(
  run: Run,
  item: Claimed,
  { denials }: TurnResult,
  since: string,
  doubtedAt: string | null,
): Promise<string | null> {
  // A refused command may have been only a look, so it counts only in its own turn.
  const writes = run.records.all('failure').filter((one) => one.item === item.id && one.path !== undefined);
  const [denial] = [...writes.map(({ message }) => message), ...denials.map(describeDenial)];
  if (denial === undefined) return null;
  const begun = begunAt(run, item) ?? '';
  const changed = await run.workChangedSince(since);
  const written = changed?.filter((path) => !run.isOwnFile(path));
  if (written?.length === 0 && run.workplace.ledger.since(begun).length === 0)
    return `The agent called it done, but has changed nothing. ${denial}`;
  const names = changed?.map((path) => posix.basename(path));
  const unwritten = writes.find(({ path = '' }) => mayBeResult(path) && !names?.includes(posix.basename(path)));
  if (unwritten)
    return `The agent called it done, but the write of ${unwritten.path} was denied, and no open folder has a new file of that name in its place. If the item can do without it there, write one in artifacts/; if not, it is blocked.`;
  // Such as one outside the project, which nothing here can show to be made up for.
  const isUnanswered = doubtedAt === null && denials.some(({ kind }) => kind === 'edit');
  return isUnanswered || wasForbidden(run, doubtedAt ?? begun)
    ? `The agent called it done, and must say again whether it is so without this. ${denial}`
    : null;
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
  let firstSave = item.status === 'in-progress' ? item.row.save : null;
  let unsettled = 0;
  announce(run, item);
  for (;;) {
    const { agent } = crew;
    if (item.row.failures >= item.row.maxAttempts)
      return giveUp(run, item, `It was given up after ${item.row.failures} failed attempts.`, agent.name);
    shift.requireRoom();
    const startedAt = new Date().toISOString();
    const result = await attempt(shift, crew, item, sitting);
    requireHooks(run, startedAt);
    firstSave ??= item.row.save;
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
    if (isHeldBack(run, startedAt)) {
      if (item.feature) run.folder.setFeatureStatus(item.id, 'in-progress');
      item.row = run.queue.note(item.row, { result: 'An outside effect was held back, and can be made now.' });
      await shift.waitForRemotes();
      continue;
    }
    const { reply } = result;
    if (reply.trim() !== '')
      run.write(`artifacts/replies/${item.id.replace(/[^\w-]/g, '_').slice(0, 100)}.md`, `${reply.trim()}\n`);
    const outcome = outcomeIn(reply, result.marked);
    if (outcome?.isDone === false) return giveUp(run, item, outcome.blocker, agent.name);
    const message = outcome
      ? await doubtAbout(run, item, result, firstSave ?? sitting.save, unsettled === 0 ? null : startedAt)
      : 'The turn ended with neither DONE nor BLOCKED.';
    if (message === null) return finish(shift, item, reply);
    if (++unsettled === MOST_UNSETTLED) return giveUp(run, item, message, agent.name);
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
