// The part of a hook that needs only small files. It decides whether the rest is loaded at all.

import { readFileSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { type CallStart, type HookDialect, tellUser } from '../model/hook.js';
import { expandHome } from '../model/paths.js';
import { RUN_VARIABLES } from '../model/run.js';
import type { HookRun } from '../project/hooked/context.js';
import type { Findings } from '../project/hooked/events.js';
import { otherWorktreesOf } from '../project/hooked/worktrees.js';
import { launcherFolder, watchFile } from '../project/location.js';
import { isWarningDue, planOf } from '../project/plan/plan-of.js';
import { autosaveIntervalMs } from '../project/settings.js';
import type { OpenCall } from '../sessions/presence.js';
import { mayMatch, mayMatter } from '../shell/may-matter.js';
import { toolAction } from '../shell/tool-action.js';
import { hasUnsavedLocalState } from '../workspace/local/watch.js';
import { isPlugin } from './project-for.js';

const BARE_SHELL = /^\s*(exec )?(\S*\/)?(ba|z|da|k|fi)?sh( +(-[il]+|--\w+))*\s*$/;

export function loadStoreWork(): Promise<typeof import('../project/hooked/events.js')> {
  return import('../project/hooked/events.js');
}

const MAX_SCRIPT_BYTES = 256 * 1024;

function readScript(path: string): string | null {
  try {
    const stats = statSync(path, { throwIfNoEntry: false });
    // The decoder drops a byte-order mark.
    return stats?.isFile() && stats.size <= MAX_SCRIPT_BYTES ? new TextDecoder().decode(readFileSync(path)) : null;
  } catch {
    // One that cannot be read must not hide what the others send.
    return null;
  }
}

/** The person's own allow rules could let a script run, and that could write anywhere unseen. */
async function refusalOfCommand({ use }: CallStart): Promise<string | undefined> {
  if (use?.type !== 'shell' || !(RUN_VARIABLES.plainCommands in process.env)) return undefined;
  const opaque = (await import('../shell/read-shell.js')).opaqueCommandIn(use.command);
  return (
    opaque &&
    `Quicksave stopped this: the run was started without --allow-writes, and this could write outside its folders: ${opaque}`
  );
}

async function readCall({ use }: CallStart, root: string, folder: string): Promise<Findings['reading']> {
  if (use?.type === 'mcp')
    return { actions: [toolAction(use.server, use.tool, use.input, use.files) ?? []].flat(), destroys: null };
  if (!use) return undefined;
  if (use.type === 'removal') return { actions: [], destroys: { command: use.tool, paths: use.paths ?? [] } };
  const { plan } = await planOf(root);
  if (use.isPowerShell) return (await import('../shell/read-shell.js')).readPowerShell(use.command, plan);
  // A run that allows effects is retried with nobody watching, and has no sandbox to stop a script.
  const read = process.env[RUN_VARIABLES.effects]
    ? (path: string) => readScript(resolve(folder, expandHome(path)))
    : undefined;
  if (!read && !mayMatter(use.command) && !mayMatch(use.command, plan.effects)) return undefined;
  return (await import('../shell/read-shell.js')).readShell(use.command, plan, read);
}

/** Null where there is nothing more to do. */
async function look(
  { root, event, presence, faults, attempt, reply }: HookRun,
  dialect: HookDialect,
): Promise<Findings | null> {
  const { session } = event;
  if (event.type === 'own-undo' || event.type === 'own-rewind') return {};
  if (event.type === 'session-start') {
    const findings: Findings = {};
    await attempt(() => {
      findings.lost = presence.lostSessions();
      presence.attend(session, { isStart: true });
      presence.noteSaveAttempt(session, { isStillDue: false });
      faults.prepare();
      if (!isPlugin()) dialect.offerPrograms?.(launcherFolder());
    });
    return findings;
  }
  await attempt(() => presence.attend(session));
  if (session.screen && (event.type === 'prompt' || event.type === 'turn-end'))
    await attempt(() => presence.set('busy', session, event.type === 'prompt'));
  if (session.screen && event.type === 'prompt') await attempt(() => presence.noteScreen(session));
  if (event.type === 'before-call') {
    reply.ask = await refusalOfCommand(event.call);
    if (reply.ask !== undefined) return null;
    const reading = await readCall(event.call, root, event.folder);
    const [hasEffects, destroys] = [Boolean(reading?.actions.length), Boolean(reading?.destroys)];
    const { id, isSubagent, use } = event.call;
    // Where the settings are stashed, or removed by name, putting them back would be in the way.
    const isCleaning =
      destroys && use?.type === 'shell' && /^(?!.*\b(stash|uninstall)\b).*\bclean\b/s.test(use.command);
    if (!event.call.hasNoEnd)
      await attempt(() =>
        presence.openCall(session, { id, isSubagent, hasEffects, mayUnwire: isCleaning && dialect.isWired(root) }),
      );
    const variables = dialect.sandbox?.variablesFor(session);
    if (variables && use?.type === 'shell' && /\bquicksave\b/.test(use.command))
      await attempt(async () =>
        (await import('../project/relay/start.js')).startRelay({ root, session, callId: id }, variables),
      );
    const isSaveDue =
      !destroys && (await hasUnsavedLocalState(root, watchFile(root), use?.type === 'shell' ? use.command : ''));
    const opensShell = use?.type === 'shell' && BARE_SHELL.test(use.command);
    return hasEffects || destroys || isSaveDue || opensShell ? { reading, isSaveDue, opensShell } : null;
  }
  if (event.type !== 'after-calls') return {};
  // A call that moves the shell to another worktree ends there, and not where it began.
  const closeElsewhere = (id: string): OpenCall[] =>
    otherWorktreesOf(root, session).flatMap((other) => other.presence.closeCall(session, id) ?? []);
  const closed = event.calls.flatMap(
    ({ id, outcome }) => presence.closeCall(session, id) ?? (outcome === 'unseen' ? [] : closeElsewhere(id)),
  );
  const isUnwired = closed.some(({ mayUnwire }) => mayUnwire) && !dialect.isWired(root);
  const isWanted =
    event.isInterrupted ||
    presence.msSinceSaveAttempt(session) > autosaveIntervalMs((await planOf(root)).plan) ||
    presence.waitingSessions().length > 0;
  // An agent's own tools for writing have no hook before them, so what a command has made is saved at once.
  const isSaveDue = !presence.hasOpenCall() && (isWanted || (await hasUnsavedLocalState(root, watchFile(root))));
  return isSaveDue || isUnwired || closed.some(({ hasEffects }) => hasEffects)
    ? { closed, isSaveDue, isUnwired }
    : null;
}

/** The notice of a load is for the main agent, at a hook that both it and the user hear, and that has no brief to give. */
function passOnNotice({ event, presence, reply }: HookRun, dialect: HookDialect): string | undefined {
  const calls = event.type === 'before-call' ? [event.call] : event.type === 'after-calls' ? event.calls : [];
  if (
    event.type === 'session-start' ||
    dialect.audience(event.name) !== 'both' ||
    calls.some(({ isSubagent }) => isSubagent)
  )
    return undefined;
  const notice = presence.takeNotice(event.session);
  const { isBrief, ...said } = notice ?? {};
  Object.assign(reply, said);
  return isBrief ? undefined : notice?.toModel;
}

export async function onEvent(run: HookRun, dialect: HookDialect): Promise<void> {
  const { event, presence } = run;
  // A brief and memories would give an evaluator the doer's account of the work.
  if (process.env[RUN_VARIABLES.role] === 'evaluator' && ['session-start', 'prompt'].includes(event.type)) return;
  let unannounced: Findings['unannounced'];
  if (dialect.hasOneSessionAtATime && event.type === 'prompt')
    await run.attempt(() => {
      if (presence.takeOver(event.session)) unannounced = 'resume';
    });
  const findings = await look(run, dialect);
  const { watchCompaction } = dialect;
  let notice: string | undefined;
  if (watchCompaction && (event.type === 'prompt' || event.type === 'after-calls'))
    await run.attempt(() => {
      if (presence.watch(event.session, (last) => watchCompaction(event, last)).isBriefDue) unannounced = 'compact';
    });
  await run.attempt(() => {
    notice = passOnNotice(run, dialect);
    run.isRewound = presence.has('rewound', event.session);
    if (run.isRewound && event.type === 'prompt' && event.finished.length === 0)
      presence.set('rewound', event.session, false);
  });
  // Before the slow work, so that a session is not taken for crashed because its last save ran out of time.
  if (event.type === 'session-end') await run.attempt(() => presence.leave(event.session, event));
  if (findings || unannounced || notice !== undefined) {
    const isRoutine =
      event.type !== 'session-start' && !(RUN_VARIABLES.folder in process.env) && !unannounced && !findings?.isUnwired;
    const { handleEvent } = await (isRoutine ? import('../project/hooked/routine.js') : loadStoreWork());
    await handleEvent(run, { ...findings, unannounced, notice });
  }
  const { toModel } = run.reply;
  if (toModel !== undefined && dialect.audience(event.name) !== 'both') {
    run.reply.toModel = undefined;
    await run.attempt(() => presence.leaveNotice(event.session, { toModel, isBrief: true }));
  }
  const { warning } =
    event.type === 'session-start' || event.type === 'prompt' ? await planOf(run.root) : { warning: null };
  if (warning && isWarningDue(run.root)) tellUser(run.reply, warning);
}
