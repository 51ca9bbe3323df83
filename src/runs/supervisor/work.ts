// Takes one item from its claim to its ending.
import type { TurnResult } from '../../model/headless.js';
import type { Sitting } from '../../model/run.js';
import { wordsOf } from '../../model/text.js';
import type { Row } from '../queue/tables.js';
import type { Run } from '../run.js';
import { requireReadOnly, requireTerms } from './bounds.js';
import { type Crew, type Setback, setbackIn } from './crew.js';
import type { Item } from './items.js';
import { blockerIn, promptFor } from './prompt.js';
import type { Shift } from './shift.js';
import { watchTurn } from './watch-turn.js';

export const LEASE_MS = 5 * 60_000;
const HEARTBEAT_MS = 20_000;

type Claimed = Item & { row: Row };

const nameOf = ({ id, title }: Item): string => `${id}: ${wordsOf(title, 200)}`;

function announce(run: Run, item: Claimed): void {
  const { folder } = run;
  if (item.feature) folder.setFeatureStatus(item.id, 'in-progress');
  folder.updateState({ status: 'running', current_owner_role: 'generator', current_step: nameOf(item) });
  folder.updateProgress({
    fields: { current_state: 'running', current_owner_role: 'generator' },
    // The agent's own account of an item that it has begun says more.
    sections: item.row.attempts > 0 && item.status === 'in-progress' ? {} : { 'Current Step': nameOf(item) },
  });
}

async function attempt(shift: Shift, crew: Crew, item: Claimed, sitting: Sitting): Promise<TurnResult> {
  const { run, limits } = shift;
  const { queue, workplace } = run;
  const { agent } = crew;
  const resume = await workplace.sessionFor(item.row, agent);
  const effects = item.row.startedAt === null ? [] : workplace.ledger.since(item.row.startedAt);
  const prompt = promptFor(run, item.row, effects, limits.allowWrites);
  run.log('step', `${agent.title} ${item.row.attempts > 0 ? 'carries on with' : 'starts'} ${nameOf(item)}`);
  const before = await workplace.save(`Before ${nameOf(item)}`);
  await shift.advance(before);
  workplace.ledger.guardAgainst(effects, resume);
  item.row = queue.start(item.row, before);
  const noteTrespasses = watchTurn(run, { agent: agent.name, item: item.id });
  const result = await shift.takeTurn({
    ...{ agent, prompt, resume, allowedEffects: run.folder.contract().allowedEffects },
    writable: limits.allowWrites ? 'project' : { folder: run.folder.path },
    onSession(id) {
      if (id !== item.row.session?.id) item.row = queue.note(item.row, { session: { agent: agent.name, id } });
    },
  });
  noteTrespasses();
  await workplace.save(`After a turn on ${nameOf(item)}`, item.row.session);
  if (!limits.allowWrites) await requireReadOnly(run, before);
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

/** The list is written before the queue, so a kill in between leaves nothing to be done twice. */
async function finish(shift: Shift, item: Claimed, { reply }: TurnResult, agent: string): Promise<void> {
  const { run } = shift;
  const { folder, queue } = run;
  const isMarkedBlocked = folder.features().some(({ id, status }) => id === item.feature?.id && status === 'blocked');
  const blocker = blockerIn(reply) ?? (isMarkedBlocked ? 'The agent marked it as blocked.' : null);
  if (reply.trim() !== '')
    folder.write(`artifacts/replies/${item.id.replace(/[^\w-]/g, '_').slice(0, 100)}.md`, `${reply.trim()}\n`);
  if (blocker !== null) return giveUp(run, item, { kind: 'blocked', message: blocker }, agent);
  if (item.feature) folder.setFeatureStatus(item.id, 'done');
  folder.updateState({ iteration: (Number(folder.state().iteration) || 0) + 1 });
  folder.updateProgress({ sections: { 'Last Completed Step': nameOf(item) } });
  run.log('done', nameOf(item));
  const save = await run.workplace.save(`Finished ${nameOf(item)}`, item.row.session);
  queue.complete(item.row, reply, save);
  await shift.advance(save);
}

function giveUp(run: Run, item: Claimed, setback: Setback, agent: string): void {
  run.noteFailure({ ...setback, agent, item: item.id });
  if (item.feature) run.folder.setFeatureStatus(item.id, 'blocked');
  run.queue.fail(item.row, setback.message, { isFinal: true });
}

async function workUntilEnded(shift: Shift, crew: Crew, item: Claimed, sitting: Sitting): Promise<void> {
  const { run } = shift;
  announce(run, item);
  for (;;) {
    const { agent } = crew;
    if (item.row.failures >= item.row.maxAttempts)
      return giveUp(
        run,
        item,
        { kind: 'blocked', message: `It was given up after ${item.row.failures} failed attempts.` },
        agent.name,
      );
    shift.requireRoom();
    const result = await attempt(shift, crew, item, sitting);
    const setback = setbackIn(result) ?? damageTo(run);
    if (setback) shift.signal.throwIfAborted();
    if (await crew.wasLimited(result)) continue;
    if (!setback) return finish(shift, item, result, agent.name);
    item.row = run.queue.note(item.row, { result: setback.message, failures: item.row.failures + 1 });
    await crew.fail(setback, item.id);
    if (crew.agent !== agent) item.row = run.queue.note(item.row, { failures: 0 });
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
