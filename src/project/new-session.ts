// `load --agent`, `--convert` and `--fresh`: a new session takes the place of the save's own.

import { AGENTS } from '../agents/registry.js';
import type { Elsewhere } from '../continuity/situation.js';
import type { SessionFormat } from '../model/agent.js';
import type { LoadChoices } from '../model/bucket.js';
import { QuicksaveError } from '../model/errors.js';
import { DEFAULT_BUDGET_TOKENS, MAX_BUDGET_TOKENS } from '../model/limits.js';
import type { Envelope } from '../model/save.js';
import { shortId } from '../model/text.js';
import type { LoadResult } from '../saves/load.js';
import { asHookSession, currentSession, type LiveSession, liveSessions } from '../sessions/choose.js';
import { type Conversation, liveConversation } from '../sessions/conversation.js';
import { agentNamed } from '../sessions/manifest.js';
import type { StoreDraft } from '../store/store-draft.js';
import { briefFor } from './brief.js';
import { turnsBeyond } from './elsewhere.js';
import { bytesOf, type Foreseen } from './plan/lacks.js';
import type { ProjectSite } from './project-site.js';
import { activeRunHere } from './runs/active.js';
import { runsInSave } from './runs/saved.js';
import { CUSTOM_SESSIONS, SESSION_FORMATS } from './sessions/formats.js';
import { namedAgent } from './setup/chosen-agents.js';
import { unreadInstructions } from './unread-instructions.js';

export interface SessionOptions {
  /** Carries the conversation on in this agent. Without a save to load, the present is saved first. */
  agent?: string;
  /** Rewrites the conversation from its neutral form, even for its own agent. */
  convert?: boolean;
  /** The most tokens that a rewritten conversation may take. */
  budgetTokens?: number;
  /** Starts a clean session from the save's brief, in place of its conversation. */
  fresh?: boolean;
}

const formatNamed = (name: string): SessionFormat =>
  name.trim().toLowerCase() === CUSTOM_SESSIONS.name ? CUSTOM_SESSIONS : namedAgent(name);

export function requireSessionOptions(
  { agent, convert, budgetTokens, fresh }: SessionOptions,
  isFilesOnly: boolean,
): void {
  const clash = (message: string): QuicksaveError =>
    new QuicksaveError('bad-argument', message, 'Leave out one or the other.');
  if (agent !== undefined) formatNamed(agent);
  const flag = fresh ? '--fresh' : convert ? '--convert' : agent === undefined ? null : '--agent';
  if (flag && isFilesOnly) throw clash(`${flag} starts a session, which --only files and --path do not.`);
  if (fresh && (convert || budgetTokens !== undefined))
    throw clash('--convert and --budget-tokens are about the conversation, which --fresh leaves behind.');
  if (budgetTokens === undefined) return;
  if (!flag)
    throw new QuicksaveError(
      'bad-argument',
      '--budget-tokens is for a rewritten conversation.',
      'Add --agent or --convert.',
    );
  if (!Number.isInteger(budgetTokens) || budgetTokens < 1 || budgetTokens > MAX_BUDGET_TOKENS) {
    const message = `--budget-tokens takes a whole number from 1 to ${MAX_BUDGET_TOKENS}.`;
    throw new QuicksaveError('bad-argument', message, `The default is ${DEFAULT_BUDGET_TOKENS}.`);
  }
}

/**
 * For `load --agent` from the present, where that agent was also the last one in use: the session of another agent
 * that carried it on. `elsewhere` is what that session lacks in turn.
 */
export function sessionToBring(
  root: string,
  { agent = '', convert, fresh }: SessionOptions,
): { id: string; elsewhere: Elsewhere[] } | null {
  const [target, current] = [formatNamed(agent), currentSession(AGENTS, root)];
  if (convert || fresh || current?.agent.name !== target.name) return null;
  const other = liveSessions(AGENTS, root).find((session) => session.agent.name !== target.name);
  if (!other) return null;
  const read = (session: LiveSession): Conversation => liveConversation(session.agent, asHookSession(session), root);
  const [own, theirs] = [read(current), read(other)];
  const [theirsOnly, ownOnly] = [turnsBeyond(theirs, own), turnsBeyond(own, theirs)];
  // A conversation that is not this one's sequel, or that this one has outgrown, is only told of.
  const isSequel = theirsOnly.length < theirs.turns.length && theirsOnly.length >= Math.max(ownOnly.length, 1);
  return isSequel ? { id: other.id, elsewhere: [{ agent: own.agent, turns: ownOnly }] } : null;
}

/** Null where the save's own session is restored as it is, or there is none. */
function targetOf(
  { metadata: { id, summary } }: Envelope,
  { agent, convert, fresh }: SessionOptions,
): SessionFormat | null {
  const isAnew = fresh || convert;
  if (!summary.session && isAnew) {
    const message = `Save ${shortId(id)} holds no conversation to start a session from.`;
    const hint = `Load it without ${fresh ? '--fresh' : '--convert'}, and start your agent as usual.`;
    throw new QuicksaveError('not-found', message, hint);
  }
  if (!summary.session || (agent === undefined && !isAnew)) return null;
  const target = formatNamed(agent ?? summary.session.agent);
  return isAnew || target.name !== summary.session.agent ? target : null;
}

/** The brief has to say what the load will do, so it is given a `rehearse` that makes a dry run. */
export async function newSessionFor(
  site: ProjectSite,
  draft: StoreDraft,
  save: Envelope,
  options: SessionOptions & { elsewhere?: Elsewhere[] },
  rehearse: (newSession: LoadChoices['newSession']) => Promise<LoadResult & { foreseen: Foreseen }>,
): Promise<LoadChoices['newSession']> {
  const target = targetOf(save, options);
  if (!target) return undefined;
  const { effectsSince, missing, foreseen } = await rehearse({ agent: target.name, brief: '', budgetTokens: null });
  const earlier = agentNamed(SESSION_FORMATS, save.metadata.summary.session?.agent ?? '');
  const { text } = await briefFor(site, draft, {
    occasion: options.fresh ? 'fresh' : 'handover',
    save,
    abandoned: effectsSince,
    elsewhere: options.elsewhere,
    lacks: missing.filter(({ kind }) => kind),
    run: activeRunHere(site.root, runsInSave(site, draft, save), foreseen),
    recall: await site.recaller(null),
    unreadInstructions: unreadInstructions((path) => bytesOf(site.root, path, foreseen), target, earlier),
  });
  const budgetTokens = options.fresh ? null : (options.budgetTokens ?? DEFAULT_BUDGET_TOKENS);
  return { agent: target.name, brief: text, budgetTokens };
}
