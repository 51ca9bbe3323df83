import { readTranscript } from '../agents/read-transcript.js';
import { originOf } from '../agents/session-files.js';
import { readLive } from '../agents/transcript-copy.js';
import type { SessionFormat } from '../model/agent.js';
import type { HookSession } from '../model/hook.js';
import type { Draft, Tables } from '../model/storage.js';
import type { Briefing, CompactionBoundary, Goal, Task, TranscriptFacts, Turn } from '../model/turn.js';
import { asSavedSession, type SessionManifest, transcriptOf } from './manifest.js';

export interface History {
  turns: Turn[];
  boundaries: CompactionBoundary[];
  briefings: Briefing[];
}

export interface Conversation extends History {
  agent: string;
  id: string;
  title: string | null;
  /** The turns that the agent's own rewind went back over. It may have left their edits in place. */
  takenBack: Turn[];
  tasks: Task[];
  goal?: Goal;
  /** The paths that the project has had in this conversation. */
  roots: string[];
  /** Where the agent was started, relative to the project. */
  subfolder: string;
}

export function readHistory(agent: SessionFormat, blocks: Iterable<Buffer>): History & { facts: TranscriptFacts } {
  const history: History = { turns: [], boundaries: [], briefings: [] };
  const facts = readTranscript(agent, blocks, {
    turn: (turn) => history.turns.splice(turn.number - 1, 1, turn),
    boundary: (boundary) => history.boundaries.splice(boundary.number - 1, 1, boundary),
    briefing: (briefing) => history.briefings.push(briefing),
  });
  return { ...history, facts };
}

const OF_SESSION = 'WHERE agent = ? AND session_id = ?';

export function turnsInTables(
  tables: Tables,
  agent: string,
  id: string,
  first = 1,
  last = Number.MAX_SAFE_INTEGER,
): Turn[] {
  const query = `SELECT turn AS number, prompt, reply, tool_calls AS toolCalls, files, usage, status, started_at AS startedAt,
    ended_at AS endedAt, details FROM turn_results ${OF_SESSION} AND turn BETWEEN ? AND ? ORDER BY 1`;
  return tables
    .all<Record<'toolCalls' | 'files' | 'usage' | 'details', string>>(query, agent, id, first, last)
    .map(({ toolCalls, files, usage, details, ...rest }) => {
      const parsed = JSON.parse(`{"toolCalls":${toolCalls},"files":${files},"usage":${usage}}`) as object;
      return { ...rest, ...parsed, ...(JSON.parse(details) as object) } as Turn;
    });
}

export function boundariesInTables(tables: Tables, agent: string, id: string): CompactionBoundary[] {
  const columns = 'boundary AS number, after_turn AS afterTurn, trigger, summary, at';
  return tables.all(`SELECT ${columns} FROM compaction_boundaries ${OF_SESSION} ORDER BY 1`, agent, id);
}

function historyInTables(tables: Tables, agent: string, id: string): History {
  const columns = 'briefing AS number, after_turn AS afterTurn, after_boundary AS afterBoundary, text';
  return {
    turns: turnsInTables(tables, agent, id),
    boundaries: boundariesInTables(tables, agent, id),
    briefings: tables.all(`SELECT ${columns} FROM briefings ${OF_SESSION} ORDER BY 1`, agent, id),
  };
}

/** The agent's own rewind leaves the turns that it went back over in the transcript. */
export function withoutRewound<One extends Pick<Turn, 'follows'>>(
  turns: readonly One[],
  rewoundTo: string | undefined,
): One[] {
  const kept: One[] = [];
  const places = new Map<string, number>();
  for (const turn of turns) {
    const place = turn.follows === undefined ? undefined : places.get(turn.follows);
    if (place !== undefined && kept[place]?.follows === turn.follows) kept.length = place;
    if (turn.follows !== undefined) places.set(turn.follows, kept.length);
    kept.push(turn);
  }
  const end = kept.findIndex(({ follows }) => follows !== undefined && follows === rewoundTo);
  return end === -1 ? kept : kept.slice(0, end);
}

function toConversation({ agent, id, facts, origin }: Omit<SessionManifest, 'files'>, history: History): Conversation {
  const turns = withoutRewound(history.turns, facts.rewoundTo);
  const standing = new Set(turns);
  const tasks = turns.findLast((turn) => turn.tasks)?.tasks ?? [];
  return {
    ...history,
    agent,
    id,
    title: facts.title,
    goal: facts.goal,
    turns,
    takenBack: history.turns.filter((turn) => !standing.has(turn)),
    tasks,
    roots: origin.roots,
    subfolder: origin.subfolder,
  };
}

/** A save's conversation. It comes from the tables if they stand at the same step, as they do for the latest save. */
export function conversationOf(agent: SessionFormat, manifest: SessionManifest, draft: Draft): Conversation {
  const { id, facts } = manifest;
  const isInTables = draft.get(
    `SELECT 1 FROM sessions WHERE agent = ? AND id = ? AND last_step = ? AND transcript = ? AND reader_state != ''`,
    ...[agent.name, id, facts.lastStepId ?? '', transcriptOf(manifest)?.object ?? ''],
  );
  const history = isInTables
    ? historyInTables(draft, agent.name, id)
    : readHistory(agent, draft.objects.read(transcriptOf(manifest)?.object ?? ''));
  const conversation = toConversation(manifest, history);
  return { ...conversation, tasks: agent.tasksIn(asSavedSession(manifest, draft.objects).files) ?? conversation.tasks };
}

/** Straight from the agent's transcript, with no store. */
export function liveConversation(agent: SessionFormat, { id, transcript }: HookSession, root: string): Conversation {
  const { facts, ...history } = readHistory(agent, readLive(agent, { id, path: transcript }));
  return toConversation({ agent: agent.name, id, facts, origin: originOf(agent, root, facts) }, history);
}
