// What a sitting owes to the one before it.
import { statSync } from 'node:fs';
import { uptime } from 'node:os';
import { join } from 'node:path';
import { AGENTS } from '../../agents/registry.js';
import { joinPath } from '../../model/paths.js';
import { type Price, totalSpend } from '../../model/spend.js';
import { count } from '../../model/text.js';
import { agentNamed } from '../../sessions/manifest.js';
import { pricerFor } from '../../sessions/spend/prices.js';
import { lastActiveMs, requestsSince, turnsSince } from '../agent/meter.js';
import { stopMarked } from '../agent/processes.js';
import { sessionRequests } from '../agent/turn.js';
import type { Feature } from '../folder/features.js';
import { FEATURE_KEY } from '../queue/identity.js';
import { TOKEN_KEY } from '../records/identity.js';
import type { Recorded } from '../records/records.js';
import { hasBeenStarted, type Run, SUPERVISOR } from '../run.js';
import { named, requireInBounds, requireTerms, writtenIn } from './bounds.js';
import { closedUnchecked, endTurn } from './items.js';
import { Ending } from './shift.js';

/** A call may write this long after it is on record, and be cut off before its result is. */
const CALL_MS = 2000;

/** An agent that outlived its supervisor went on spending, and its transcript says how much. */
async function settleSpend({ records }: Run, price: Price | undefined): Promise<void> {
  for (const { id, agent: name, session, before, tokens } of records.all('spend')) {
    if (before === null) continue;
    const agent = agentNamed(AGENTS, name);
    const requests = agent && session !== null ? requestsSince(before, sessionRequests(agent, session)) : [];
    const spend = totalSpend(requests.map(await pricerFor(price)));
    records.update('spend', id, { ...(spend.tokens > tokens && spend), before: null });
  }
}

/** The caller holds the run's lock, so whoever held its items has gone. */
export async function clearUp(run: Run, price: Price | undefined): Promise<void> {
  const stopped = await stopMarked(run.workplace.marker);
  if (stopped > 0)
    run.log('note', `Stopped ${count(stopped, 'process', 'processes')} that an earlier supervisor had left.`);
  run.queue.free((row) => row.run === run.records.run);
  await settleSpend(run, price);
}

function whyRestarted(last: Recorded<'sitting'> | undefined): string {
  if (!last) return 'The folder shows an earlier sitting, which this store has no record of.';
  const how = last.ending ? `ended ${last.ending.outcome}. ${last.ending.reason}` : 'was cut off.';
  if (!last.isOwn) return `The run came in a save from ${last.machine}, where its last sitting ${how}`;
  const hasRebooted = Date.parse(last.at) < Date.now() - uptime() * 1000;
  return `${hasRebooted && !last.ending ? 'The machine has restarted, and the' : 'The'} last sitting ${how}`;
}

/** The trace is counted too, since a load may have rewound state.json. */
export function noteRestart(run: Run, last: Recorded<'sitting'> | undefined): void {
  // A folder that came as its three resume files has no trace to tell by.
  const state = run.folder.state();
  if (!last && !hasBeenStarted(run.folder) && !(TOKEN_KEY in state && state.current_step)) return;
  const logged = run.folder.entries().filter(({ kind, actor }) => kind === 'restart' && actor === SUPERVISOR).length;
  const restarts = Math.max(Number(state.restart_count) || 0, logged) + 1;
  run.log('restart', `Restart ${restarts}. ${whyRestarted(last)}`);
  run.folder.updateState({ restart_count: restarts });
}

/** Items that were closed during or after a turn that was cut off stay so only if the agent did not close them. */
export function checkClosedItems(run: Run): void {
  const { folder, journal, queue, records, workplace } = run;
  const closed = closedUnchecked(run, folder.features());
  const sessions = queue.listFor(records.run).flatMap(({ state, session }) => {
    const agent = closed.length > 0 && state === 'interrupted' && agentNamed(AGENTS, session?.agent ?? '');
    return agent && session ? { agent, id: session.id } : [];
  });
  const turns = sessions.flatMap(({ agent, id }) => turnsSince(agent, id, ''));
  const hasAgentWritten = writtenIn(turns, workplace.root).has(joinPath(run.path, 'feature_list.json'));
  const writtenMs = statSync(join(folder.path, 'feature_list.json')).mtimeMs;
  // If the list was written after the agent had gone, nothing tells the person's marks from the agent's.
  const isByAgent = hasAgentWritten && sessions.some(({ agent, id }) => writtenMs < lastActiveMs(agent, id) + CALL_MS);
  const unexplained = isByAgent
    ? []
    : closed.filter(({ status }) => hasAgentWritten || (turns.length === 0 && status === 'done'));
  const wasBegun = ({ id }: Feature): boolean => journal.begunAt(FEATURE_KEY + id) !== undefined;
  const reopened = isByAgent ? closed : unexplained.filter((one) => one.status === 'done' && wasBegun(one));
  for (const feature of reopened) {
    folder.setFeatureStatus(feature.id, wasBegun(feature) ? 'in-progress' : 'pending');
    run.log('note', `${feature.id} was marked ${feature.status} in a turn that was cut off, so it is open again.`);
  }
  endTurn(run);
  // If the person has done these by hand, doing them again could send something twice.
  const doubtful = unexplained.filter((feature) => !reopened.includes(feature)).map(({ id }) => id);
  if (doubtful.length > 0)
    throw new Ending(
      'partial',
      `These were marked done or skipped during or after a turn that was cut off, perhaps by its agent: ${named(doubtful)}. Set any that is still to do to pending in feature_list.json. Starting the run again accepts the rest.`,
      'folder',
    );
}

/** Makes the checks that a kill kept from being made. After a load, the files are what the user chose. */
export async function checkCutOffTurn(run: Run, last: Recorded<'sitting'> | undefined): Promise<void> {
  if (!last || last.ending) return;
  // An item that an earlier sitting left has been checked, and what changed since was allowed or accepted.
  const { save, session } =
    run.queue
      .listFor(run.records.run)
      .find(({ state, save }) => state === 'interrupted' && save !== null && run.workplace.descends(save, last.save)) ??
    {};
  const entries = run.folder.entries();
  const isLoadedSince =
    entries.findLastIndex(({ kind }) => kind === 'load') > entries.findLastIndex(({ kind }) => kind === 'step');
  if (!save || isLoadedSince) return;
  const agent = agentNamed(AGENTS, session?.agent ?? '');
  await requireInBounds(run, last, save, agent && session ? turnsSince(agent, session.id, last.at) : []);
  requireTerms(run, last.terms, last.save);
}
