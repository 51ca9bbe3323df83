// What a hook needs of a conversation as it is now. Only what the agent has written since the last save is read.
import { closeSync, existsSync, fstatSync, openSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { feedReader } from '../agents/read-transcript.js';
import { transcriptPathOf } from '../agents/transcript-copy.js';
import type { SessionFormat } from '../model/agent.js';
import type { HookSession } from '../model/hook.js';
import type { Draft } from '../model/storage.js';
import type { ToolCall, Turn } from '../model/turn.js';
import { readRange, sha256 } from '../store/blocks.js';
import { withoutRewound } from './conversation.js';

type TurnStart = Pick<Turn, 'number' | 'startedAt' | 'endedAt' | 'follows'>;

export interface LatestTurns {
  /** From the one that the last save ended with. */
  latest: Turn[];
  calls: Map<string, ToolCall>;
  /** Every turn, with those that the agent's own rewind went back over. */
  all: TurnStart[];
  standing: TurnStart[];
}

const POLL_MS = 40;

export function savedTurnStarts(draft: Draft, agent: string, id: string): TurnStart[] {
  const query = `SELECT turn AS number, started_at AS startedAt, ended_at AS endedAt, details ->> 'follows' AS follows
    FROM turn_results WHERE agent = ? AND session_id = ? ORDER BY 1`;
  return draft
    .all<Omit<TurnStart, 'follows'> & { follows: string | null }>(query, agent, id)
    .map((turn) => ({ ...turn, follows: turn.follows ?? undefined }));
}

/** Where the last save's reader stopped, if the file still has what it read last. */
function readerPlace(draft: Draft, agent: string, id: string, fd: number): { state?: string; bytes: number } {
  const row = draft.get<{ transcript: string; state: string; bytes: number }>(
    'SELECT transcript, reader_state AS state, reader_bytes AS bytes FROM sessions WHERE agent = ? AND id = ?',
    ...[agent, id],
  );
  const last = row?.state && draft.objects.has(row.transcript) && draft.objects.piecesOf(row.transcript).at(-1);
  return last && sha256(readRange(fd, last.start, last.end)) === last.hash ? row : { bytes: 0 };
}

function read(draft: Draft, agent: SessionFormat, { id, transcript }: HookSession): LatestTurns {
  const path = transcriptPathOf(agent, { id, path: transcript });
  if (!existsSync(path)) return { latest: [], calls: new Map(), all: [], standing: [] };
  const [fd, turns] = [openSync(path, 'r'), new Map<number, Turn>()];
  try {
    const { state, bytes } = readerPlace(draft, agent.name, id, fd);
    const reader = agent.reader({ turn: (turn) => turns.set(turn.number, turn) }, state);
    const { facts } = feedReader(reader, readRange(fd, bytes, fstatSync(fd).size));
    const latest = [...turns.values()];
    const earlier = savedTurnStarts(draft, agent.name, id).filter(({ number }) => number < (latest[0]?.number ?? 0));
    const [all, calls] = [[...earlier, ...latest], latest.flatMap(({ toolCalls }) => toolCalls)];
    const standing = withoutRewound(all, facts.rewoundTo);
    return { latest, calls: new Map(calls.map((call) => [call.id, call])), all, standing };
  } finally {
    closeSync(fd);
  }
}

/** Gives an agent that writes its transcript late the time to catch up, until `isEnough`. */
export async function latestTurns(
  draft: Draft,
  agent: SessionFormat,
  session: HookSession,
  isEnough: (turns: LatestTurns) => boolean = () => true,
): Promise<LatestTurns> {
  for (const end = Date.now() + (agent.writeLagMs ?? 0); ; await sleep(POLL_MS)) {
    const turns = read(draft, agent, session);
    if (isEnough(turns) || Date.now() >= end) return turns;
  }
}
