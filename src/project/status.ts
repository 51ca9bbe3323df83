import { AGENTS } from '../agents/registry.js';
import { lastChecks } from '../continuity/last-checks.js';
import { closingWords } from '../continuity/sections/progress.js';
import { openTasks } from '../continuity/sections/tasks.js';
import type { ActiveRun } from '../model/brief.js';
import type { Effect } from '../model/effect.js';
import { messageAndHint, systemCode } from '../model/errors.js';
import { OF_HOME } from '../model/layers.js';
import type { Plan } from '../model/plan.js';
import type { LeftOut, Save } from '../model/save.js';
import type { Task, Turn } from '../model/turn.js';
import type { Conversation } from '../sessions/conversation.js';
import { agentNamed } from '../sessions/manifest.js';
import type { StoreDraft } from '../store/store-draft.js';
import { usedBytes } from '../store/sweep.js';
import { remotesIn } from '../sync/tables.js';
import { DEPENDENCIES } from '../workspace/capture/walk.js';
import { changesBetween, conversationIn, effectsInDoubt } from './brief.js';
import { Faults, type HookFailure } from './faults.js';
import { requireProjectFolder } from './location.js';
import { lookAtPresent } from './present.js';
import type { ProjectSite } from './project-site.js';
import type { RemoteInfo } from './remotes/api.js';
import { infoOf } from './remotes/info.js';
import { activeRunHere } from './runs/active.js';
import { commandToCarryOn } from './runs/carry-on.js';
import { runsInSave } from './runs/saved.js';
import { storeCapBytes } from './settings.js';
import { wiringState } from './setup/wiring-state.js';

/** What the person was doing, and what comes next. */
export interface Recap {
  session: { agent: string; id: string; title: string | null; turns: number };
  lastTurn: Pick<Turn, 'prompt' | 'reply' | 'status' | 'endedAt'> | null;
  openTasks: Task[];
  check: { command: string; passed: boolean } | null;
  resume: string[];
}

export interface Status {
  root: string;
  /** The agents that will run Quicksave's hooks here, by `init` or by the plugin. */
  autosave: string[];
  /** What stands in the way for those that were set up, and are not among them. */
  obstacles: { agent: string; detail: string }[];
  head: Save | null;
  /** The files that differ from the head, or from the last commit where there is no save. */
  unsavedFiles: number;
  recap: Recap | null;
  /** With `resume`, a supervisor has begun it, and that command carries it on. */
  run: (ActiveRun & { resume: string[] }) | null;
  inDoubt: Effect[];
  openSessions: { agent: string; id: string }[];
  /** What an ordinary save does not hold, less dependencies and build output. */
  unprotected: LeftOut[];
  storeBytes: number;
  /** What `gc` tries to keep the store under. */
  storeCapBytes: number;
  remotes: RemoteInfo[];
  lastFailure: HookFailure | null;
  /** Why the rest could not be read, such as a damaged store. */
  problem: string | null;
}

function recapOf(conversation: Conversation, plan: Plan): Recap {
  const { agent, id, title, turns, tasks } = conversation;
  const [last, [check]] = [turns.at(-1), lastChecks(conversation, plan).reverse()];
  const prompt = turns.findLast(({ automatic }) => !automatic)?.prompt ?? '';
  return {
    session: { agent, id, title, turns: last?.number ?? 0 },
    lastTurn: last ? { prompt, reply: closingWords(last), status: last.status, endedAt: last.endedAt } : null,
    openTasks: openTasks(tasks),
    check: check ? { command: check.command, passed: check.passed } : null,
    resume: agentNamed(AGENTS, agent)?.resumeCommand(id) ?? [],
  };
}

async function readStatus(site: ProjectSite, draft: StoreDraft): Promise<Partial<Status>> {
  const timeline = site.timeline();
  const head = timeline.readIfSound(timeline.head() ?? '');
  // The session that ran a load was active after it, but it is the loaded one that goes with the files.
  const load = timeline.lastLoad();
  const loaded = load?.saveId === timeline.head() ? load?.session : undefined;
  const session = AGENTS.some((agent) => loaded && agent.findById(loaded)) ? loaded : undefined;
  const present = await lookAtPresent(site, draft, { session });
  const conversation = conversationIn(site, draft, present);
  const run = activeRunHere(site.root, runsInSave(site, draft, present));
  const unprotected = present.metadata.skipped.filter(
    ({ path, reason }) => site.rules.layerOf(path) !== 'local' && reason !== DEPENDENCIES && reason !== OF_HOME,
  );
  return {
    head: head && timeline.describe(head),
    unsavedFiles: head
      ? (await changesBetween(site, draft, head.envelope, present)).length
      : (present.metadata.summary.workspace?.changedFiles ?? 0),
    recap: conversation && recapOf(conversation, site.plan),
    run: run && { ...run, resume: commandToCarryOn(site, run) },
    inDoubt: effectsInDoubt(draft),
    openSessions: site
      .presence()
      .openSessions()
      .map(({ agent, id }) => ({ agent, id })),
    unprotected,
    storeBytes: site.cacheFolder() === null ? 0 : usedBytes(site.store()),
    remotes: remotesIn(draft).map(infoOf),
  };
}

async function autosaveIn(root: string): Promise<Pick<Status, 'autosave' | 'obstacles'>> {
  const found: Pick<Status, 'autosave' | 'obstacles'> = { autosave: [], obstacles: [] };
  for (const agent of AGENTS) {
    const { checkout, isByPlugin, problems, gaps, approvals } = await wiringState(root, agent);
    found.obstacles.push(...[...problems, ...gaps, ...approvals].map((detail) => ({ agent: agent.name, detail })));
    if ((checkout !== null || isByPlugin) && problems.length + approvals.length === 0) found.autosave.push(agent.name);
  }
  return found;
}

/** It answers even when the store is broken, since that is when people ask. */
export async function status(site: ProjectSite): Promise<Status> {
  requireProjectFolder(site.root, site);
  const read = await site
    .run('inspect', (draft) => readStatus(site, draft))
    .catch((error: unknown): Partial<Status> => {
      if (!systemCode(error)) throw error;
      return { problem: messageAndHint(error) };
    });
  return {
    root: site.root,
    ...(await autosaveIn(site.root)),
    head: null,
    unsavedFiles: 0,
    recap: null,
    run: null,
    inDoubt: [],
    openSessions: [],
    unprotected: [],
    storeBytes: 0,
    storeCapBytes: storeCapBytes(site.plan),
    remotes: [],
    lastFailure: new Faults(site.root).last(),
    problem: null,
    ...read,
  };
}
