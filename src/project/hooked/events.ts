// The work of a hook that needs the store. A hook that does not, as for an ordinary tool call, never loads this.

import type { ShellReading } from '../../model/action.js';
import { type HookEvent, type HookSession, tellUser } from '../../model/hook.js';
import type { OpenCall } from '../../sessions/presence.js';
import { superviseGit } from '../../workspace/git/git.js';
import { isUnattended } from '../remotes/bulletins/due.js';
import { startAutoPush } from '../remotes/start-auto-push.js';
import { collectIfDue } from '../sweep.js';
import { awaitBulletins } from './bulletins.js';
import { catchUpOnTyping, closeLeftovers, endCalls, guardCall, guardShell } from './calls.js';
import { catchUp } from './catch-up.js';
import type { Hooked, HookRun } from './context.js';
import { noteRewindAtEnd, noteUnseenRewind, tellOfRewind } from './rewinds.js';
import { saveFilesNow, saveWhenCalm } from './saving.js';
import { inWorktree, openSite } from './site.js';
import { otherWorktreesOf } from './worktrees.js';

/** What the quick part of the hook has found out. */
export interface Findings {
  reading?: Pick<ShellReading, 'actions' | 'destroys'>;
  /** The call starts a shell for the agent to type into. */
  opensShell?: boolean;
  /** The calls that this event has closed. */
  closed?: OpenCall[];
  isSaveDue?: boolean;
  /** The agent has no hook for this start: it has compacted or is about to, or has gone to another session. */
  unannounced?: 'compact' | 'resume';
  lost?: HookSession[];
  /** The notice of a load that the hook is passing on. */
  notice?: string;
  /** A destructive command has deleted the agent's settings, and the hooks with them. */
  isUnwired?: boolean;
}

const REPLY_ENDING_LENGTH = 200;
const MOST_NOTICES = 5;

/** Saves the files that the session changed in worktrees that it has since left, and stops counting it as open there. */
async function leaveOtherWorktrees(hooked: Hooked, trigger: 'turn-end' | 'session-end'): Promise<void> {
  const { session } = hooked.event;
  for (const { root } of otherWorktreesOf(hooked.root, session)) {
    await inWorktree(hooked, root, async (there) => {
      await closeLeftovers(there, session, { isOver: false, subagentsToo: true });
      there.presence.leave(session);
      await saveWhenCalm(there, { trigger, watched: 'files' });
    });
  }
}

function* stepsFor(hooked: Hooked, event: HookEvent, findings: Findings): Generator<() => unknown> {
  const { site, presence } = hooked;
  const { reading, closed = [], isSaveDue, lost = [] } = findings;
  const destroys = reading?.destroys;
  const tidy =
    (isOver: boolean, subagentsToo = isOver) =>
    () =>
      closeLeftovers(hooked, event.session, { isOver, subagentsToo });
  const tendMemory = (isHurried: boolean) => () => site.run('read', () => site.tendMemory({ isHurried }));
  const keepJournal = async (): Promise<void> => {
    if (isUnattended()) await (await import('../runs/journal.js')).keepJournal(site, event.session.id);
  };
  const { unannounced: cause } = findings;
  if (cause) yield async () => (await import('./start.js')).startSession(hooked, { cause, fork: null }, []);
  // Before any save, after which the turns that it holds are not read again.
  yield () => catchUpOnTyping(hooked);
  switch (event.type) {
    case 'session-start':
      yield async () => (await import('./start.js')).startSession(hooked, event, lost);
      // Node or Quicksave may have been upgraded since `init`.
      yield async () => (await import('../setup/program.js')).speedUpHooks();
      return;
    case 'prompt':
      if (event.finished.length > 0) yield () => endCalls(hooked, event.finished);
      // The report of a background task can arrive in the middle of a turn.
      else yield tidy(false);
      yield () => tellOfRewind(hooked, event.leftCalls);
      yield () => catchUp(hooked);
      if (event.text !== '') yield async () => (await import('./recall.js')).recallForPrompt(hooked, event.text);
      yield () => saveWhenCalm(hooked, { trigger: 'prompt' });
      yield () => site.ledger().stopWaitingForSession();
      return;
    case 'before-call':
      if (reading?.actions.length) yield () => guardCall(hooked, event.call, reading.actions);
      if (reading?.actions.length) yield keepJournal;
      if (findings.opensShell) yield () => guardShell(hooked, event.call);
      if (!destroys && isSaveDue) {
        const pin = event.call.isSubagent ? null : ({ at: 'call', id: event.call.id } as const);
        yield () => saveWhenCalm(hooked, { trigger: 'mid-turn', isUrgent: true, watched: 'files', pin });
      }
      if (!destroys) return;
      yield tendMemory(false);
      yield async () => (await import('./destructive.js')).saveBeforeDestroying(hooked, event.call, destroys);
      return;
    case 'after-calls': {
      const outside = event.calls.filter(({ id }) => closed.some((call) => call.id === id && call.hasEffects));
      const ids = event.calls.filter(({ isSubagent }) => !isSubagent).map(({ id }) => id);
      if (outside.length > 0) yield () => endCalls(hooked, outside);
      if (outside.length > 0) yield keepJournal;
      // Otherwise the automatic push tells the outcome, and nobody waits. A run stops that with its agent.
      if (outside.length > 0 && isUnattended()) yield () => awaitBulletins(site);
      if (findings.isUnwired) yield async () => (await import('../setup/init.js')).rewire(site, [event.session.agent]);
      for (const session of isSaveDue ? presence.waitingSessions() : [])
        if (session.id !== event.session.id) yield () => saveWhenCalm(hooked, { trigger: 'turn-end', session });
      const trigger = event.isInterrupted ? 'interrupt' : 'mid-turn';
      if (isSaveDue) yield () => saveWhenCalm(hooked, { trigger, pin: ids.length > 0 ? { at: 'results', ids } : null });
      return;
    }
    case 'turn-end': {
      const ending = event.reply?.trim().slice(-REPLY_ENDING_LENGTH).split('\n').at(-1) ?? null;
      const pin = { at: 'reply', ending, promptId: event.promptId } as const;
      yield tidy(false, !event.hasSubagents);
      const trigger = event.isInterrupted ? 'interrupt' : ending === null ? 'turn-failed' : 'turn-end';
      yield () => saveWhenCalm(hooked, { trigger, pin });
      if (!event.hasSubagents) yield () => leaveOtherWorktrees(hooked, 'turn-end');
      yield tendMemory(true);
      yield () => collectIfDue(site, 'atTurnEnd');
      return;
    }
    case 'own-undo':
      yield () => saveFilesNow(hooked, 'own-undo');
      return;
    case 'own-rewind':
      yield () => noteUnseenRewind(hooked, event.firstLeft);
      return;
    case 'before-compaction':
      yield () => saveWhenCalm(hooked, { trigger: 'before-compaction' });
      return;
    case 'session-end':
      yield tidy(true);
      yield () => noteRewindAtEnd(hooked, event.leftCalls);
      yield () => saveWhenCalm(hooked, { trigger: 'session-end' });
      yield () => leaveOtherWorktrees(hooked, 'session-end');
      if (!event.isCleared) yield () => collectIfDue(site, 'atSessionEnd');
  }
}

export async function handleEvent(run: HookRun, findings: Findings): Promise<void> {
  process.once('exit', superviseGit());
  // The agent may stop a hook, and the default way of dying would leave git running.
  process.once('SIGTERM', () => process.exit(0));
  const notices: string[] = [];
  const tell = (text: string): void => {
    if (notices.push(text) <= MOST_NOTICES) tellUser(run.reply, `Quicksave: ${text}`);
  };
  const hooked = { ...run, site: openSite(run.root, run.event.session.agent, tell) };
  try {
    for (const step of stepsFor(hooked, run.event, findings)) await run.attempt(step);
    if (run.event.type !== 'before-call') await run.attempt(() => startAutoPush(hooked.site));
    const { notice } = findings;
    if (notice === undefined) return;
    const { snapshot } = await import('./snapshot.js');
    await hooked.site.run('record', () => snapshot(hooked, 'load', [{ id: 'notice', text: notice, isCut: false }]));
  } finally {
    hooked.site.close();
  }
}

/** For `doctor`: whether a hook can write to the store. */
export async function probeStore(root: string): Promise<void> {
  const site = openSite(root, null);
  try {
    await site.run('record', async (draft) => draft.commit(site.store()));
  } finally {
    site.close();
  }
}
