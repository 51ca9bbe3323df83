// What a session is in the middle of, as far as its last save shows.
import { readLive } from '../agents/transcript-copy.js';
import type { SessionFormat } from '../model/agent.js';
import type { HookSession } from '../model/hook.js';
import type { Tables } from '../model/storage.js';
import type { ToolCall, Turn } from '../model/turn.js';
import { readHistory } from './conversation.js';
import { snapshotsOf } from './snapshots.js';

type Session = { agent: string; id: string };

const TURNS_IN_PLAY = 2;
const NEW_CONTEXTS = ['startup', 'clear', 'compact', 'crash'];

/** The number of the turn that is running. */
export function runningTurn(tables: Tables, { agent, id }: Session): number {
  const query = 'SELECT turn, status FROM turn_results WHERE agent = ? AND session_id = ? ORDER BY turn DESC LIMIT 1';
  const last = tables.get<{ turn: number; status: Turn['status'] }>(query, agent, id);
  return last?.status === 'open' ? last.turn : (last?.turn ?? 0) + 1;
}

/** The files that the last turns have read or edited, the latest first, as the agent named them. */
export function filesInPlay(tables: Tables, { agent, id }: Session): string[] {
  const query =
    'SELECT tool_calls AS calls FROM turn_results WHERE agent = ? AND session_id = ? ORDER BY turn DESC LIMIT ?';
  return tables
    .all<{ calls: string }>(query, agent, id, TURNS_IN_PLAY)
    .flatMap(({ calls }) => (JSON.parse(calls) as ToolCall[]).reverse())
    .flatMap(({ kind, target, fullTarget }) => (kind === 'read' || kind === 'edit' ? (fullTarget ?? target) : []));
}

interface Context {
  startedAt: string;
  /** When each memory was last put into it. */
  recalledAt: Map<string, string>;
  /** What Quicksave has said in it. This also covers what a fork has from its parent. */
  briefings: string[];
}

function briefingsInContext(tables: Tables, agent: SessionFormat, { id, transcript }: HookSession): { text: string }[] {
  // A fork is in no table until it has done something new.
  if (!tables.get('SELECT 1 FROM sessions WHERE agent = ? AND id = ?', agent.name, id)) {
    const { briefings, boundaries } = readHistory(agent, readLive(agent, { id, path: transcript }));
    return briefings.filter(({ afterBoundary }) => afterBoundary === boundaries.length);
  }
  const query = `SELECT text FROM briefings WHERE agent = ?1 AND session_id = ?2 AND after_boundary =
    (SELECT count(*) FROM compaction_boundaries WHERE agent = ?1 AND session_id = ?2)`;
  return tables.all(query, agent.name, id);
}

/** What the model can still see of what it was told: all since the last compaction. */
export function presentContext(tables: Tables, agent: SessionFormat, session: HookSession): Context {
  const all = snapshotsOf(tables, session);
  const snapshots = all.slice(
    Math.max(
      all.findLastIndex(({ occasion }) => NEW_CONTEXTS.includes(occasion)),
      0,
    ),
  );
  return {
    startedAt: snapshots[0]?.at ?? '',
    recalledAt: new Map(snapshots.flatMap(({ at, memoryIds }) => memoryIds.map((id) => [id, at]))),
    briefings: briefingsInContext(tables, agent, session).map(({ text }) => text),
  };
}
