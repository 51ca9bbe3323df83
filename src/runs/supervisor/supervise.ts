// One sitting: the items in turn, then the review, until the run is complete or a limit ends it.

import { messageAndHint, QuicksaveError } from '../../model/errors.js';
import type { RunOutcome, RunSettings, Sitting } from '../../model/run.js';
import { describeWait } from '../../model/run.js';
import { count, shellCommand } from '../../model/text.js';
import { machineName } from '../../store/machine-folder.js';
import { REWORK_KEY } from '../queue/identity.js';
import { evaluate, latestVerdict, reworkPrompt } from '../review/evaluate.js';
import { describeVerdict } from '../review/verdict-page.js';
import type { Run } from '../run.js';
import { named, requireNoLogInWork, requireTerms } from './bounds.js';
import { Crew } from './crew.js';
import { describeLimits, type Team } from './describe-limits.js';
import { claimNext, isFinished, itemsOf } from './items.js';
import { type Limits, SETTINGS_KEY } from './limits.js';
import { checkClosedItems, checkCutOffTurn, noteRestart } from './restart.js';
import { Ending, type Hold, INTERRUPTED, Shift } from './shift.js';
import { LEASE_MS, workOn } from './work.js';

const UNBLOCK_HINT =
  'Set an item of feature_list.json to pending or skipped, and take a prompt out with `quicksave queue rm`.';

/** In one sitting. Two blocked items can open each other for ever, if each one's doer runs `git checkout`. */
const MOST_CLAIMS = 3;

/** Returns only if there is more to do. */
async function review(shift: Shift, reviewer: Crew | 'person', sitting: Sitting): Promise<void> {
  const { run, limits } = shift;
  const unfinished = itemsOf(run).filter((item) => !isFinished(item));
  if (unfinished.length > 0)
    throw new Ending(
      'partial',
      `${count(unfinished.length, 'item')} could not be finished: ${named(unfinished.map(({ id }) => id))}. ${UNBLOCK_HINT}`,
    );
  const verdict = await latestVerdict(run);
  if (verdict?.isCurrent && verdict.passed)
    throw new Ending('completed', `The verdict is ${describeVerdict(verdict)}.`);
  if (verdict?.isCurrent) {
    const failing = run.records.inThisTry('verdict').filter(({ passed }) => !passed).length;
    if (failing > limits.maxReworks)
      throw new Ending('failed', `The work has failed its review ${count(failing, 'time')}. evaluator.md says why.`);
    const rework = { prompt: reworkPrompt(run, verdict), key: REWORK_KEY + verdict.id, run: run.records.run };
    if (run.queue.add(rework).isNew) return;
  }
  if (reviewer === 'person')
    throw new Ending(
      'partial',
      `All items are done. Score them with \`${shellCommand('quicksave', 'run', 'evaluate', run.place)} --score AXIS=N\`.`,
    );
  requireTerms(run, sitting.terms, sitting.save);
  await evaluate(shift, reviewer);
}

async function workUntilEnding(shift: Shift, { doers, evaluator }: Team, sitting: Sitting): Promise<never> {
  const crew = new Crew(shift, doers);
  const reviewer = evaluator === null ? crew : evaluator === 'person' ? evaluator : new Crew(shift, [evaluator]);
  const claimed: string[] = [];
  const mayTake = (id: string): boolean => claimed.filter((other) => other === id).length < MOST_CLAIMS;
  for (;;) {
    const item = claimNext(shift.run, LEASE_MS, mayTake);
    if (item) claimed.push(item.id);
    await (item ? workOn(shift, crew, item, sitting) : review(shift, reviewer, sitting));
  }
}

async function prepare(run: Run, { doers, evaluator }: Team): Promise<void> {
  for (const agent of new Set([...doers, ...(evaluator && evaluator !== 'person' ? [evaluator] : [])])) {
    const { notes, obstacle } = await run.workplace.prepare(agent);
    for (const text of notes) run.tell({ kind: 'note', text });
    if (obstacle === null) continue;
    // A restart could not tell what had gone out.
    if (doers.includes(agent) && run.folder.contract().allowedEffects.length > 0)
      throw new Ending('failed', obstacle, 'agent');
    run.tell({ kind: 'note', text: obstacle });
  }
}

function endingFor(error: unknown): Ending {
  if (error instanceof Ending) return error;
  return new Ending('failed', messageAndHint(error), 'error');
}

/** Gives the save. A file that the agent has broken is left for a person, and must not keep the ending from being saved. */
export async function showOutcome(run: Run, outcome: RunOutcome, reason: string): Promise<string> {
  const { folder } = run;
  run.log('end', `${outcome}. ${reason}`);
  const sections = {
    'Last Sitting': run.redact(`It ended ${outcome}. ${reason}`),
    ...(outcome === 'completed' && { 'Current Step': 'None.' }),
  };
  try {
    folder.updateProgress({ fields: { current_state: outcome }, sections });
    folder.updateState({ status: outcome, ...(outcome === 'completed' && { current_step: null }) });
  } catch (error) {
    if (!(error instanceof QuicksaveError)) throw error;
    run.tell({ kind: 'note', text: error.message });
  }
  // With the doer's conversation, which is the one to carry on, and not the evaluator's.
  const { session } = run.queue.listFor(run.records.run).findLast((row) => row.session) ?? {};
  return run.workplace.save(`The run ended ${outcome}`, session);
}

/** The caller holds the run's lock, and has cleared up after the last sitting. */
export async function supervise(
  run: Run,
  limits: Limits,
  settings: RunSettings,
  team: Team,
  hold: Hold,
): Promise<void> {
  const { records, workplace } = run;
  const last = records.all('sitting').at(-1);
  for (const text of await describeLimits(run, limits, team, settings.model))
    run.tell({ kind: 'limits', text: run.redact(text) });
  const { budgetUsd, budgetTokens, allowWrites: allowsWrites, write } = limits;
  run.folder.updateState({ [SETTINGS_KEY]: settings });
  const sitting = {
    ...{ at: new Date().toISOString(), machine: machineName(), agent: team.doers[0].name, budgetUsd, budgetTokens },
    ...{ allowsWrites, write, settings, isConfined: true, terms: run.terms() },
    save: await workplace.save('The run starts'),
    ending: null,
  };
  // Before the sitting is on record, so that a kill here does not pass for a sitting that checked.
  const trespass = await checkCutOffTurn(run, last).catch(endingFor);
  const id = records.add('sitting', sitting);
  const shift = new Shift(run, limits, settings, hold, (news) => records.update('sitting', id, news));
  let ending: Ending;
  try {
    noteRestart(run, last);
    run.log('start', `A sitting begins on ${sitting.machine}, with ${team.doers[0].title}.`);
    if (trespass) throw trespass;
    checkClosedItems(run);
    await requireNoLogInWork(run, sitting.save);
    await prepare(run, team);
    ending = await workUntilEnding(shift, team, sitting);
  } catch (error) {
    ending = endingFor(error);
  } finally {
    shift.close();
  }
  const { outcome, message, kind } = ending;
  const waiting = (kind === 'time-box' && records.all('sitting').at(-1)?.waiting) || null;
  const reason = run.redact(waiting ? `${message} ${describeWait(waiting)}` : message);
  let save: string | undefined;
  try {
    if (kind) run.noteFailure({ kind, message: reason });
    save = await showOutcome(run, outcome, reason);
  } finally {
    const isInterrupted = message === INTERRUPTED || waiting !== null;
    // Last, so that after a kill the next sitting finishes a folder that still says it is running.
    records.update('sitting', id, {
      waiting,
      ending: { at: new Date().toISOString(), outcome, reason, isInterrupted, save },
    });
  }
}
