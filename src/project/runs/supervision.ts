// `run start`, `run evaluate` and `run status`.
import { AGENTS } from '../../agents/registry.js';
import type { AgentAdapter } from '../../model/agent.js';
import { messageOf, QuicksaveError } from '../../model/errors.js';
import { joinPath } from '../../model/paths.js';
import { RUN_REPORT, RUN_VARIABLES } from '../../model/run.js';
import { evaluate } from '../../runs/review/evaluate.js';
import { verifyScript } from '../../runs/review/verify.js';
import type { Run } from '../../runs/run.js';
import { type RunStatus, statusOf } from '../../runs/status.js';
import { Crew } from '../../runs/supervisor/crew.js';
import type { Team } from '../../runs/supervisor/describe-limits.js';
import { adoptStranded, requireWork } from '../../runs/supervisor/items.js';
import { limitsFor } from '../../runs/supervisor/limits.js';
import { clearUp } from '../../runs/supervisor/restart.js';
import { Ending, Shift } from '../../runs/supervisor/shift.js';
import { showOutcome, supervise } from '../../runs/supervisor/supervise.js';
import type { ProjectSite } from '../project-site.js';
import { agentsInUse, isOnPath, namedAgent, plannedAgent } from '../setup/chosen-agents.js';
import { worktreeNames } from '../worktree-names.js';
import { activeRunHere } from './active.js';
import type { RunEvaluateOptions, RunStartOptions } from './api.js';
import { adoptRun, holding, isHeld, openRun } from './open-run.js';

function installed(site: ProjectSite, agent: AgentAdapter): AgentAdapter {
  if (isOnPath(agent, site.root)) return agent;
  throw new QuicksaveError(
    'not-found',
    `${agent.title} is not on the PATH.`,
    'Install it, or choose another with --agent.',
  );
}

/** By default the one that the run last had, or else the plan's, or else the first in use here. */
function chooseAgent(site: ProjectSite, run: Run, name: string | undefined): AgentAdapter {
  if (name !== undefined) return installed(site, namedAgent(name));
  const last = AGENTS.find((agent) => agent.name === run.records.all('sitting').at(-1)?.agent);
  const likely = [last, plannedAgent(site.plan), ...agentsInUse(site.root), ...AGENTS];
  const agent = likely.find((one) => one && isOnPath(one, site.root));
  if (agent) return agent;
  throw new QuicksaveError(
    'not-found',
    'No agent is on the PATH.',
    `Install one of: ${AGENTS.map(({ title }) => title).join(', ')}.`,
  );
}

function teamFor(site: ProjectSite, run: Run, { agent, fallback = [], evaluator }: RunStartOptions): Team {
  const first = chooseAgent(site, run, agent);
  const others = new Set(fallback.map((name) => installed(site, namedAgent(name))).filter((other) => other !== first));
  return {
    doers: [first, ...others],
    evaluator:
      evaluator === undefined ? null : evaluator === 'person' ? evaluator : installed(site, namedAgent(evaluator)),
  };
}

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
  verifyScript(folder.contract().verify ?? '');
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

export async function startRun(site: ProjectSite, dir: string, options: RunStartOptions): Promise<RunStatus> {
  const run = await openRun(site, dir, 'record', options.onEvent);
  return holding(site, run, options, async (hold) => {
    const last = run.records.all('sitting').at(-1);
    const limits = limitsFor(options, last);
    await clearUp(run, limits.price);
    requireValid(run);
    const wasInterrupted = last !== undefined && (last.ending?.isInterrupted ?? true);
    if (wasInterrupted || !options.ifInterrupted) adoptStranded(run, worktreeNames(site.root));
    const before = await statusOf(run, false);
    if (options.ifInterrupted ? !wasInterrupted : before.status === 'completed' && last?.ending !== null) return before;
    if (run.path === '' && !limits.allowWrites)
      throw new QuicksaveError(
        'bad-argument',
        "This run's folder is the whole project, so nothing would be read-only.",
        'Move its files to a folder such as .planning/loops/NAME, or give --allow-writes.',
      );
    const team = teamFor(site, run, options);
    requireWork(run);
    adoptRun(site, run);
    await supervise(run, limits, team, hold);
    const status = await statusOf(run, false);
    if (!hold.signal?.aborted) await leaveReport(site, run, status);
    return status;
  });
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
  const { scores, findings, agent, onEvent } = options;
  if (scores) requirePerson(site.root);
  const run = await openRun(site, dir, 'record', onEvent);
  return holding(site, run, options, async (hold) => {
    const limits = limitsFor(options, run.records.all('sitting').at(-1));
    await clearUp(run, limits.price);
    requireValid(run);
    const evaluator = scores ? null : chooseAgent(site, run, agent);
    adoptRun(site, run);
    const shift = new Shift(run, limits, hold);
    try {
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

export async function runStatus(site: ProjectSite, given: string | undefined): Promise<RunStatus> {
  const latest = (): Promise<string | undefined> =>
    site.run(
      'read',
      async () =>
        site
          .store()
          .get<{ folder: string }>('SELECT folder FROM run_keys WHERE worktree = ? ORDER BY rowid DESC', site.worktree)
          ?.folder,
    );
  const path = given === undefined ? (activeRunHere(site.root)?.path ?? (await latest())) : null;
  if (path === undefined)
    throw new QuicksaveError(
      'not-found',
      'This project has no run under way.',
      'Name its folder, or make one with `quicksave run init DIR --title TITLE`.',
    );
  const run = await openRun(site, given ?? `${site.root}/${path}`, 'read');
  return statusOf(run, isHeld(site, run));
}
