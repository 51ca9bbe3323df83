// An agent's own rewind leaves a future behind, as a load does. Few agents tell a hook of one, but each transcript shows it.
import { AGENTS } from '../agents/registry.js';
import type { Entry } from '../effects/tables.js';
import type { CallStart, HookSession } from '../model/hook.js';
import type { Draft } from '../model/storage.js';
import type { Turn } from '../model/turn.js';
import { currentSession, type LiveSession } from '../sessions/choose.js';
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

function asHookSession({ agent, id, path }: LiveSession): HookSession {
  return { agent: agent.name, id, transcript: path, pid: null };
}

/**
 * When the turns began that a conversation had under its earlier ids. Codex forgets those that it takes back, perhaps
 * before any save under the new id. Those before `first` were left out of a rewritten conversation, and not taken back.
 */
function startsBefore(draft: Draft, id: string, effects: readonly Entry[], first?: string): string[] {
  const agents = new Map(effects.flatMap(({ session }) => (session ? [[session.id, session.agent]] : [])));
  agents.delete(id);
  const starts = startsOf([...agents].flatMap(([earlier, agent]) => savedTurnStarts(draft, agent, earlier)));
  return starts.filter((start) => first !== undefined && start >= first);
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
  // By time, since the transcript does not have the calls of a subagent or a script.
  const own = startsOf(now.all);
  const starts = [...startsOf(saved), ...own, ...startsBefore(draft, elder, effects, own[0])].sort();
  const noted = ledger.takenBack();
  // A branch can start in the middle of a turn, which only `leftCalls` shows.
  const mayBeBack = leftCalls ? effects : ledger.unguarded(effects, session.id);
  const isLeft = (effect: Entry): boolean => {
    const { id, startedAt, callId } = effect;
    const start = starts.findLast((one) => one <= startedAt);
    const turn = standing.get(start ?? '');
    if (leftCalls?.includes(callId ?? '')) return true;
    // Only a turn that spans it shows it to be back.
    if (noted.has(id)) return (turn?.endedAt ?? '') < startedAt || !mayBeBack.includes(effect);
    return start !== undefined && !turn;
  };
  const left = effects.filter(isLeft);
  const newlyOut = left.filter(({ id }) => !noted.has(id));
  const back = effects.filter((effect) => noted.has(effect.id) && !left.includes(effect));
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
