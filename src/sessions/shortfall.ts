// A hook never waits for the agent to write its transcript. The save notes how far it should reach, and is completed later.
import { closeSync, existsSync, fstatSync, openSync } from 'node:fs';
import { feedReader } from '../agents/read-transcript.js';
import { transcriptPathOf } from '../agents/transcript-copy.js';
import { type SessionFormat, TRANSCRIPT } from '../model/agent.js';
import type { BucketContext, Completed } from '../model/bucket.js';
import type { Pin } from '../model/hook.js';
import { MIB } from '../model/limits.js';
import type { Turn } from '../model/turn.js';
import { readRange } from '../store/blocks.js';
import { standingCheck } from './checks.js';
import { edgesOf } from './growing-files.js';
import { agentNamed, marksOf, type SessionManifest, summarize, transcriptOf } from './manifest.js';
import type { Indexed } from './tables.js';

export interface Shortfall {
  pin: Pin;
  reader: Indexed['reader'];
  /** Shows that the file still starts with what was saved. */
  edges: string;
}

/** The missing records are the next few, so there is no use in reading far. */
const MAX_SEARCH_BYTES = 64 * MIB;

export function hasReached(pin: Pin, turn: Turn | null, hasMovedOn: boolean): boolean {
  const calls = turn?.toolCalls ?? [];
  if (pin.at === 'call') return calls.some(({ id }) => id === pin.id);
  if (pin.at === 'results')
    return pin.ids.every((id) => calls.some((call) => call.id === id && call.status !== 'open'));
  if (!turn || !hasMovedOn) return false;
  return pin.ending === null
    ? turn.status === 'failed' || turn.status === 'interrupted'
    : turn.status !== 'open' && turn.reply.trimEnd().endsWith(pin.ending);
}

export async function completeSession(
  agents: readonly SessionFormat[],
  manifest: SessionManifest,
  { pin, reader, edges }: Shortfall,
  { draft, plan }: BucketContext,
): Promise<Completed<SessionManifest> | 'wait' | null> {
  const [agent, saved] = [agentNamed(agents, manifest.agent), transcriptOf(manifest)];
  const path = agent && manifest.source && transcriptPathOf(agent, { id: manifest.id, path: manifest.source });
  if (!agent || !saved || !path || !existsSync(path)) return null;
  const fd = openSync(path, 'r');
  try {
    const { size } = fstatSync(fd);
    if (size < saved.size || edgesOf(fd, saved.size) !== edges) return null;
    // From the reader's place, since the save may end part-way through a line.
    const length = agent.reach(pin, readRange(fd, reader.bytes, Math.min(size, saved.size + MAX_SEARCH_BYTES)));
    if (length === null) return 'wait';
    const end = reader.bytes + length;
    if (end <= saved.size) return null;

    let lastTurn: Turn | null = null;
    const turn = (read: Turn): void => {
      lastTurn = read;
    };
    const { facts } = feedReader(agent.reader({ turn }, reader.state), readRange(fd, reader.bytes, end), () =>
      readRange(fd, 0, reader.bytes),
    );
    const transcript = draft.objects.put(readRange(fd, saved.size, end), { after: saved.size > 0 ? saved : undefined });
    const files = manifest.files.map((file) => (file.name === TRANSCRIPT ? { ...file, ...transcript } : file));
    const completed = { ...manifest, facts, files };
    const summary = { ...summarize(completed), check: await standingCheck(lastTurn, plan) };
    return { manifest: completed, summary, marks: marksOf(facts), earlierMarks: marksOf(manifest.facts) };
  } finally {
    closeSync(fd);
  }
}
