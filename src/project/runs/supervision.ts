// `run start`, `run stop`, `run evaluate` and `run status`.
import { exec } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { AGENTS } from '../../agents/registry.js';
import { messageOf, QuicksaveError } from '../../model/errors.js';
import { joinPath } from '../../model/paths.js';
import { RUN_REPORT, RUN_VARIABLES } from '../../model/run.js';
import { shellCommand, tailOf } from '../../model/text.js';
import { evaluate } from '../../runs/review/evaluate.js';
import { requireJudgeable } from '../../runs/review/verify.js';
import type { Run } from '../../runs/run.js';
import { type RunStatus, statusOf } from '../../runs/status.js';
import { Crew } from '../../runs/supervisor/crew.js';
import { adoptStranded, requireWork } from '../../runs/supervisor/items.js';
import { limitsFor, settingsFor } from '../../runs/supervisor/limits.js';
import { checkClosedItems, clearUp } from '../../runs/supervisor/restart.js';
import { doerPermissions, Ending, type Hold, Shift, STOPPED } from '../../runs/supervisor/shift.js';
import { showOutcome, supervise } from '../../runs/supervisor/supervise.js';
import type { ProjectSite } from '../project-site.js';
import { worktreeNames } from '../worktree-names.js';
import { activeRunHere } from './active.js';
import type { RunEvaluateOptions, RunStartOptions } from './api.js';
import { grantsFor, keepGrants, requireSaved } from './grants.js';
import { isLocked, stopFileOf } from './locks.js';
import { adoptRun, holding, isHeld, openRun } from './open-run.js';
import { agreeToUnconfined, chooseAgent, teamFor } from './team.js';

const ON_END_PATIENCE_MS = 10 * 60_000;
/** The network may come up later than the run. */
const AT_BOOT = { tries: 180, pauseMs: 5000 };
const STOP_PATIENCE_MS = 60_000;
const STOP_POLL_MS = 100;

function requireValid(run: Run): void {
  const { folder, place } = run;
  // It may be the user's own list or rubric that has been lost.
  const made = folder.mend();
  if (made.length > 0) run.log('note', `These were missing or blank, and are now the template's: ${made.join(', ')}.`);
  const [problem] = folder.check(place).failures;
  if (problem)
    throw new QuicksaveError(
      'bad-settings',
      `The run in ${place} is not valid: ${problem}.`,
      `Correct that. \`quicksave run check ${place}\` lists all problems.`,
    );
  // Now, and not after a night's work.
  requireJudgeable(folder.contract().verify ?? '');
}

/** It is saved too, or it would count as work that a save from another machine knows nothing of. */
async function leaveReport(site: ProjectSite, run: Run, status: RunStatus): Promise<void> {
  try {
    await (await import('../report/report.js')).reportOnRun(site, run, status);
    await run.workplace.save('With the report');
    run.tell({ kind: 'note', text: `The report is in ${joinPath(run.path, RUN_REPORT)}.` });
  } catch (error) {
    run.tell({ kind: 'note', text: `No report could be written. ${messageOf(error)}` });
  }
}

/** It is the person's own, and how it comes out changes nothing. What it is told comes in variables, and so stays text. */
async function runOnEnd(run: Run, command: string, { status, reason }: RunStatus): Promise<void> {
  const told = { QUICKSAVE_RUN_FOLDER: run.place, QUICKSAVE_RUN_STATUS: status, QUICKSAVE_RUN_REASON: reason ?? '' };
  const running = promisify(exec)(command, {
    cwd: run.workplace.root,
    env: { ...process.env, ...told },
    timeout: ON_END_PATIENCE_MS,
  });
  running.child.stdin?.end();
  const text = await running.then(
    ({ stdout }) => `The command for the end has run. ${stdout}`,
    (error: unknown) => messageOf(error),
  );
  run.tell({ kind: 'note', text: tailOf(run.redact(text).trim(), 1000) });
}

function wasInterrupted({ records }: Run): boolean {
  const last = records.all('sitting').at(-1);
  return last !== undefined && (last.ending?.isInterrupted ?? true);
}

/** Gives the command to run at the end, unless there was nothing to do. */
async function sit(
  site: ProjectSite,
  run: Run,
  options: RunStartOptions,
  hold: Hold,
): Promise<{ status: RunStatus; onEnd?: string }> {
  const last = run.records.all('sitting').at(-1);
  await clearUp(run, options.price ?? last?.settings?.price);
  await run.workplace.learnSecrets();
  requireValid(run);
  const [settings, grants] = [settingsFor(run, options), grantsFor(site, run, options)];
  const limits = limitsFor(run, settings, grants);
  // Asked again under the lock, since another sitting may have come between.
  if (options.ifInterrupted && !wasInterrupted(run)) return { status: await statusOf(run, false) };
  adoptStranded(run, worktreeNames(site.root));
  const before = await statusOf(run, false);
  if (!options.ifInterrupted && before.status === 'completed' && last?.ending !== null) return { status: before };
  if (run.path === '' && !limits.allowWrites)
    throw new QuicksaveError(
      'bad-argument',
      "This run's folder is the whole project, so nothing would be read-only.",
      'Move its files to a folder such as .planning/loops/NAME, or give --allow-writes.',
    );
  const team = teamFor(site, options, settings);
  requireWork(run);
  for (const path of limits.write) await requireSaved(run, path);
  const unconfined = await agreeToUnconfined(
    team,
    doerPermissions(run, limits),
    grants.unconfined ?? [],
    options.confirm,
  );
  adoptRun(site, run);
  keepGrants(site, run, { ...grants, unconfined });
  await run.journal.intoLedger();
  // What no hook has written there.
  const own = run.workplace.ledger.ofSessions(run.records.all('spend').map(({ session }) => session));
  await run.journal.record('earlier', own, () => run.workplace.secrets());
  run.workplace.ledger.passToRun(run.records.run, run.records.sessionsOfKin(run.madeAt()));
  if (grants.allowWrites === undefined && (last?.allowsWrites || last?.write?.length))
    run.tell({
      kind: 'note',
      text: `The right to write does not travel. To give it again: ${shellCommand(...before.resume)}`,
    });
  const agent = team.doers[0].name;
  const model = options.model ?? (agent === settings.agent ? settings.model : undefined);
  await supervise(run, limits, { ...settings, agent, model }, team, hold);
  const status = await statusOf(run, false);
  if (!hold.signal?.aborted) await leaveReport(site, run, status);
  return { status, onEnd: grants.onEnd };
}

export async function startRun(site: ProjectSite, dir: string, options: RunStartOptions): Promise<RunStatus> {
  const run = await openRun(site, dir, 'record', options.onEvent);
  const { ifInterrupted, signal } = options;
  if (ifInterrupted && (isHeld(site, run) || !wasInterrupted(run))) return statusOf(run, isHeld(site, run));
  const start = async (triesLeft: number): ReturnType<typeof sit> =>
    holding(site, run, options, (hold) => sit(site, run, options, hold)).catch(async (error: unknown) => {
      if (triesLeft === 0 || !(error instanceof QuicksaveError) || error.code !== 'no-authority') throw error;
      if (triesLeft === AT_BOOT.tries) run.tell({ kind: 'wait', text: error.message });
      await sleep(AT_BOOT.pauseMs, null, { signal }).catch(() => Promise.reject(error));
      return start(triesLeft - 1);
    });
  const { status, onEnd } = await start(ifInterrupted ? AT_BOOT.tries : 0);
  if (onEnd && !options.signal?.aborted) await runOnEnd(run, onEnd, status);
  return status;
}

function requirePerson(root: string): void {
  if (process.env[RUN_VARIABLES.folder] === undefined && !AGENTS.some((agent) => agent.callingSession(root))) return;
  throw new QuicksaveError(
    'not-allowed',
    "Scores count only from a person, and this command came from an agent's session.",
    'Run it in your own terminal, or leave out --score to have a new session judge the work.',
  );
}

export async function evaluateRun(site: ProjectSite, dir: string, options: RunEvaluateOptions): Promise<RunStatus> {
  const { scores, findings, onEvent } = options;
  if (scores) requirePerson(site.root);
  const run = await openRun(site, dir, 'record', onEvent);
  return holding(site, run, options, async (hold) => {
    requireValid(run);
    const settings = settingsFor(run, options);
    const limits = limitsFor(run, settings);
    await clearUp(run, limits.price);
    await run.workplace.learnSecrets();
    const evaluator = scores ? null : chooseAgent(site, options, settings);
    adoptRun(site, run);
    const shift = new Shift(run, limits, { ...settings, ...(options.model && { agent: evaluator?.name }) }, hold);
    try {
      checkClosedItems(run);
      await evaluate(shift, evaluator ? new Crew(shift, [evaluator]) : { scores: scores ?? {}, findings });
    } catch (error) {
      if (!(error instanceof Ending)) throw error;
      if (error.kind) run.noteFailure({ kind: error.kind, message: error.message });
      throw new QuicksaveError(
        'agent-failed',
        `No verdict was reached. ${error.message}`,
        'Try again, or score it yourself with --score.',
      );
    } finally {
      shift.close();
    }
    const status = await statusOf(run, false);
    const wasCalledComplete = run.folder.state().status === 'completed';
    if (status.status === 'completed' || wasCalledComplete)
      await showOutcome(run, status.status === 'completed' ? 'completed' : 'partial', status.reason ?? '');
    else await run.workplace.save('After a review');
    await leaveReport(site, run, status);
    return status;
  });
}

/** By default the one at work, or else the active one, or else the latest. */
async function findRun(site: ProjectSite, given: string | undefined): Promise<Run> {
  const query = 'SELECT folder, run FROM run_keys WHERE worktree = ? ORDER BY rowid DESC';
  const known = await site.run('read', async () =>
    site.store().all<{ folder: string; run: string }>(query, site.worktree),
  );
  const atWork = known.find(({ run }) => isLocked(site, run));
  const path = given === undefined ? (atWork?.folder ?? activeRunHere(site.root)?.path ?? known[0]?.folder) : null;
  if (path === undefined)
    throw new QuicksaveError(
      'not-found',
      'This project has no run under way.',
      'Name its folder, or make one with `quicksave run init DIR --title TITLE`.',
    );
  return openRun(site, given ?? `${site.root}/${path}`, 'read');
}

export async function runStatus(site: ProjectSite, given: string | undefined): Promise<RunStatus> {
  const run = await findRun(site, given);
  return statusOf(run, isHeld(site, run));
}

/** By a file and not a signal, since the supervisor may be part of another program. */
export async function stopRun(site: ProjectSite, given: string | undefined): Promise<RunStatus> {
  const run = await findRun(site, given);
  if (
    !isHeld(site, run) &&
    !wasInterrupted(run) &&
    [...worktreeNames(site.root)].some((name) => isLocked(site, name))
  ) {
    const message = `No supervisor is at work on ${run.place} here, but one is on another run, or in another worktree.`;
    throw new QuicksaveError('not-found', message, 'Run `quicksave run stop` in that worktree, with no folder.');
  }
  for (let waitedMs = 0; isHeld(site, run); waitedMs += STOP_POLL_MS) {
    if (waitedMs >= STOP_PATIENCE_MS) {
      const hint = 'It will stop as soon as it can. If it is suspended, resume it or end its process.';
      throw new QuicksaveError('busy', `The supervisor of ${run.place} has not stopped within a minute.`, hint);
    }
    writeFileSync(stopFileOf(site, run.records.run), '');
    await sleep(STOP_POLL_MS);
  }
  const last = run.records.all('sitting').at(-1);
  // So that `--if-interrupted` leaves it be.
  if (last?.isOwn && wasInterrupted(run)) {
    const ending = { at: new Date().toISOString(), outcome: 'partial', reason: STOPPED, isInterrupted: false } as const;
    run.records.update('sitting', last.id, { ending: { ...last.ending, ...ending } });
  }
  return statusOf(run, false);
}
