import { spawnSync } from 'node:child_process';
import { existsSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { AGENTS } from '../../agents/registry.js';
import { readLive } from '../../agents/transcript-copy.js';
import type { AgentAdapter } from '../../model/agent.js';
import { messageAndHint, messageOf, systemCode } from '../../model/errors.js';
import { HOOK_DEADLINE_MS, type OwnServer, PROBE_VARIABLE, type Wiring } from '../../model/hook.js';
import { formatBytes, oneLine, shellCommand } from '../../model/text.js';
import { readHistory } from '../../sessions/conversation.js';
import { withScratchFolder } from '../../store/scratch.js';
import { usedBytes } from '../../store/sweep.js';
import { gitFoldersAt, readIfPresent } from '../../workspace/git/folders.js';
import { Faults, type HookFailure } from '../faults.js';
import { mainCheckout, requireProjectFolder } from '../location.js';
import type { ProjectSite } from '../project-site.js';
import { agentsInUse, foundAgents, isOnPath } from './chosen-agents.js';
import { OUTSIDE_GIT } from './init.js';
import { isLauncherCurrent, launcherPath } from './launcher.js';
import { wiringState } from './wiring-state.js';

export interface DoctorCheck {
  name: string;
  /** Left out where the check is about no one agent. */
  agent?: string;
  /** Null where it could not be tried. */
  ok: boolean | null;
  detail: string;
}

export interface DoctorResult {
  ok: boolean;
  checks: DoctorCheck[];
  lastFailure: HookFailure | null;
}

const PROBE_PATIENCE_MS = 30_000;
const RUN_INIT = 'Run `quicksave init`.';

/** Runs a program that should fire a hook. Told that it is a probe, the hook only tries the store and reports. */
function probe(
  root: string,
  [program = '', ...args]: readonly string[],
  given: { input?: string; env?: Record<string, string> },
) {
  return withScratchFolder(async (folder): Promise<{ report: string | null; isMissing: boolean; output: string }> => {
    const file = join(folder, 'probe');
    const env = { ...process.env, ...given.env, [PROBE_VARIABLE]: file };
    const { error, stdout, stderr } = spawnSync(program, args, {
      cwd: root,
      env,
      input: given.input ?? '',
      encoding: 'utf8',
      timeout: PROBE_PATIENCE_MS,
    });
    const output = oneLine(error ? messageOf(error) : stderr || stdout, 300);
    return { report: readIfPresent(file), isMissing: systemCode(error) === 'ENOENT', output };
  });
}

async function checkCommand(root: string, checkout: string, wiring: Wiring): Promise<DoctorCheck> {
  const hook = wiring.startHook(checkout, root);
  const { report, output } = hook ? await probe(root, ['sh', '-c', hook.command], hook) : { report: null, output: '' };
  if (report === null)
    return { name: 'hook', ok: false, detail: `Its command does not reach Quicksave. ${output} ${RUN_INIT}` };
  if (report !== 'ok') return { name: 'hook', ok: false, detail: report };
  const other =
    existsSync(launcherPath()) && !isLauncherCurrent()
      ? ` It was set up by another install of Node or Quicksave; \`quicksave init\` points it at this one.`
      : '';
  return { name: 'hook', ok: true, detail: `Its command runs, and reaches the store.${other}` };
}

/** Where the agent cannot be tried, its last session shows whether it has been running the hooks. */
function checkTraces(site: ProjectSite, agent: AgentAdapter, settingsFile: string, why: string): DoctorCheck {
  const [latest] = agent.sessions(site.root);
  const lastTurn = latest && readHistory(agent, readLive(agent, latest)).turns.at(-1);
  const { lastHookMs } = site.presence().times(agent.name);
  // A turn from before the hooks were there, or one that a load brought, shows nothing.
  const since = Math.max(
    statSync(settingsFile, { throwIfNoEntry: false })?.mtimeMs ?? 0,
    Date.parse(site.timeline().lastLoad()?.at ?? '') || 0,
    lastHookMs === null ? 0 : lastHookMs + HOOK_DEADLINE_MS,
  );
  if (Date.parse(lastTurn?.startedAt ?? '') > since) {
    const detail = `${why} It has been used here lately with no hook firing. Restart it, and approve the hooks if it asks.`;
    return { name: agent.title, ok: false, detail };
  }
  const trace =
    lastHookMs === null ? 'No hook has fired yet.' : `A hook last fired at ${new Date(lastHookMs).toISOString()}.`;
  return { name: agent.title, ok: null, detail: `${why} ${trace}` };
}

/** The entry goes by the project's path, so it is lost when the folder moves. */
function checkServer(root: string, ownServer: OwnServer): DoctorCheck {
  const name = 'MCP server';
  try {
    if (ownServer.isRegistered(mainCheckout(root)))
      return { name, ok: true, detail: 'It is registered for this project.' };
    return {
      name,
      ok: null,
      detail: `It is not registered for this folder, so the agent cannot store memories. ${RUN_INIT}`,
    };
  } catch (error) {
    return { name, ok: null, detail: messageOf(error) };
  }
}

/** Null where the agent has no way to run its hooks without calling a model. */
async function tryAgent(site: ProjectSite, agent: AgentAdapter, wiring: Wiring): Promise<DoctorCheck | null> {
  if (!wiring.dryStart) return null;
  const { report, isMissing, output } = await probe(site.currentFolder, wiring.dryStart, {});
  const [name, started] = [agent.title, `when started with \`${shellCommand(...wiring.dryStart)}\`.`];
  if (isMissing) return null;
  if (report !== null) return { name, ok: true, detail: `It fired the hook ${started}` };
  const advice =
    site.currentFolder !== site.root && !gitFoldersAt(site.root)
      ? OUTSIDE_GIT
      : `Check that it is up to date, that its settings allow hooks, and that ${wiring.settingsPath} has no value of the wrong type, for which it may skip the whole file.`;
  return { name, ok: false, detail: `It did not fire the hook ${started} ${output} ${wiring.ifSilent ?? advice}` };
}

async function checkAgent(site: ProjectSite, agent: AgentAdapter, isExpected: boolean): Promise<DoctorCheck[]> {
  const [wiring, state] = [await agent.wiring(), await wiringState(site.root, agent)];
  const { checkout, isByPlugin, approvals } = state;
  const problems = checkout === null && isExpected ? wiring.problems(site.root) : [...state.problems, ...state.gaps];
  if (problems.length > 0) return problems.map((detail) => ({ name: 'settings', ok: false, detail }));
  if (checkout === null) {
    const tried = await tryAgent(site, agent, wiring);
    if (isByPlugin || tried?.ok)
      return [{ name: 'settings', ok: true, detail: 'The hooks come from the plugin.' }, ...(tried ? [tried] : [])];
    const next = isExpected ? RUN_INIT : `To save its work too, run \`quicksave init --agent ${agent.name}\`.`;
    return [
      {
        name: 'settings',
        ok: isExpected ? false : null,
        detail: `${agent.title} has no Quicksave hooks here. ${next}`,
      },
    ];
  }
  const settingsFile = join(checkout, wiring.settingsPath);
  const untrusted = approvals.map((detail): DoctorCheck => ({ name: agent.title, ok: false, detail }));
  const why = isOnPath(agent, site.root) ? 'It was not started.' : 'It is not on the PATH, so it was not tried.';
  const traces = (): Promise<DoctorCheck> =>
    site
      .run('read', async () => checkTraces(site, agent, settingsFile, why))
      .catch((error: unknown) => ({ name: agent.title, ok: null, detail: messageOf(error) }));
  return [
    { name: 'settings', ok: true, detail: `The hooks are in ${settingsFile}.` },
    await checkCommand(site.root, checkout, wiring),
    ...(untrusted.length > 0 ? untrusted : [(await tryAgent(site, agent, wiring)) ?? (await traces())]),
    ...(wiring.ownServer ? [checkServer(site.root, wiring.ownServer)] : []),
  ];
}

function checkStore(site: ProjectSite): Promise<DoctorCheck> {
  return site
    .run('inspect', async (): Promise<DoctorCheck> => {
      if (site.cacheFolder() === null)
        return { name: 'store', ok: true, detail: 'There is none yet. The first save makes it.' };
      const store = site.store();
      const verdict = store.get<{ quick_check: string }>('PRAGMA quick_check(1)')?.quick_check;
      if (verdict !== 'ok')
        return { name: 'store', ok: false, detail: `${store.path} is damaged: ${verdict} Run \`quicksave verify\`.` };
      const hasLog = store.get<{ journal_mode: string }>('PRAGMA journal_mode')?.journal_mode === 'wal';
      const mode = hasLog
        ? ''
        : ' Its disk is not known to be local, so it uses a rollback journal, which is safe on shared mounts.';
      return {
        name: 'store',
        ok: true,
        detail: `${store.path} is sound, and takes ${formatBytes(usedBytes(store))}.${mode}`,
      };
    })
    .catch((error: unknown) => ({
      name: 'store',
      ok: false,
      detail: messageAndHint(error),
    }));
}

export async function doctor(site: ProjectSite): Promise<DoctorResult> {
  requireProjectFolder(site.root, site);
  const checks = [await checkStore(site)];
  const [inUse, found] = [agentsInUse(site.root), foundAgents(site.root)];
  for (const agent of AGENTS.filter((one) => inUse.includes(one) || found.includes(one))) {
    const own = await checkAgent(site, agent, inUse.includes(agent));
    checks.push(...own.map((check) => ({ ...check, agent: agent.name })));
  }
  return { ok: checks.every(({ ok }) => ok !== false), checks, lastFailure: new Faults(site.root).last() };
}
