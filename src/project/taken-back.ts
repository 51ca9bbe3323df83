// An agent's own rewind leaves a future behind, as a load does. Few agents tell a hook of one, but each transcript shows it.
import { AGENTS } from '../agents/registry.js';
import type { Entry } from '../effects/tables.js';
import type { CallStart, HookSession } from '../model/hook.js';
import type { Draft } from '../model/storage.js';
import type { Turn } from '../model/turn.js';
import { asHookSession, currentSession } from '../sessions/choose.js';
import { latestTurns, savedTurnStarts } from '../sessions/latest-turns.js';
import { agentNamed } from '../sessions/manifest.js';
import type { ProjectSite } from './project-site.js';

export interface Clues {
  /** The session that this one was forked from. */
  elder?: string;
  /** Calls that the agent says are no longer in the conversation. A prompt always has this. */
  leftCalls?: readonly string[];
  /** The call that is about to run. A rewind may show only in the prompt that it answers. */
  call?: CallStart;
}

const startsOf = (turns: readonly Pick<Turn, 'startedAt'>[]): string[] =>
  turns.flatMap(({ startedAt }) => startedAt ?? []).sort();

/**
 * Gives the start of the conversation's turn in which an effect was made, if it has or had that turn. It goes by time,
 * since a transcript does not have the calls of a subagent or a script.
 */
function turnFinder(
  draft: Draft,
  id: string,
  starts: readonly string[],
  openedAt: string,
): (effect: Entry) => string | undefined {
  const [startsIn, known, [first = '']] = [new Map([[id, starts]]), new Set(starts), starts];
  return ({ session, startedAt }) => {
    if (session && !startsIn.has(session.id))
      startsIn.set(session.id, startsOf(savedTurnStarts(draft, session.agent, session.id)));
    const itsStarts = startsIn.get(session?.id ?? id) ?? [];
    const start = itsStarts.findLast((one) => one <= startedAt);
    // A rewind straight after a load or a fork may leave no trace of the turn under the new id, or of any old one.
    // Turns before the first were only left out of a rewritten conversation.
    const isOfIt = itsStarts.some((one) => known.has(one)) ? (start ?? '') >= first : first > openedAt;
    return isOfIt ? start : undefined;
  };
}

/** Notes what was done in turns that the session no longer has, and gives those effects. */
export async function noteTakenBack(
  site: ProjectSite,
  draft: Draft,
  session: HookSession,
  { elder = session.id, leftCalls, call }: Clues = {},
): Promise<Entry[]> {
  const [agent, ledger] = [agentNamed(AGENTS, session.agent), site.ledger()];
  const effects = ledger.doneIn(elder);
  if (!agent || effects.length === 0) return [];
  const now = await latestTurns(draft, agent, session, ({ calls }) => !call || call.isSubagent || calls.has(call.id));
  const standing = new Map(now.standing.map((turn) => [turn.startedAt, turn]));
  const saved = savedTurnStarts(draft, agent.name, elder);
  // A fork does not name its elder, so that was a guess.
  if (elder !== session.id && standing.size > 0 && !saved.some(({ startedAt }) => standing.has(startedAt))) return [];
  const load = site.timeline().lastLoad();
  const openedAt =
    (load?.session === session.id && load.at) || new Date(site.presence().openSince(session)).toISOString();
  const turnOf = turnFinder(draft, elder, startsOf([...saved, ...now.all]), openedAt);
  const noted = ledger.takenBack();
  // A branch can start in the middle of a turn, which only `leftCalls` shows.
  const mayBeBack = new Set(leftCalls ? effects : ledger.unguarded(effects, session.id));
  const isLeft = (effect: Entry): boolean => {
    if (leftCalls?.includes(effect.callId ?? '')) return true;
    const start = turnOf(effect);
    const turn = standing.get(start ?? '');
    if (!noted.has(effect.id)) return start !== undefined && !turn;
    if (start === undefined) return effect.session?.id === elder;
    // Only a turn that spans it shows it to be back.
    return (turn?.endedAt ?? '') < effect.startedAt || !mayBeBack.has(effect);
  };
  const left = effects.filter(isLeft);
  const newlyOut = left.filter(({ id }) => !noted.has(id));
  const back = effects.filter((effect) => noted.has(effect.id) && turnOf(effect) && !isLeft(effect));
  ledger.noteRewind(newlyOut, 'out');
  ledger.noteRewind(back, 'in');
  return left;
}

/** Before a save by hand, since no hook may have fired after a rewind. */
export async function noteLatestRewind(site: ProjectSite, draft: Draft): Promise<void> {
  const current = draft.get('SELECT 1 FROM effects') ? currentSession(AGENTS, site.root) : null;
  if (current) await noteTakenBack(site, draft, asHookSession(current));
}

/** What a rewind left behind in a session that had no prompt after it. */
export async function leftUnguardedBy(
  site: ProjectSite,
  draft: Draft,
  { agent: name, id }: Pick<HookSession, 'agent' | 'id'>,
): Promise<Entry[]> {
  const [agent, ledger] = [agentNamed(AGENTS, name), site.ledger()];
  const found = ledger.doneIn(id).length > 0 && agent?.findById(id);
  return agent && found
    ? ledger.unguarded(await noteTakenBack(site, draft, asHookSession({ ...found, agent })), id)
    : [];
}
