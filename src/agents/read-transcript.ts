import type { SessionFormat, TranscriptReader, TranscriptSink } from '../model/agent.js';
import type { TranscriptFacts } from '../model/turn.js';
import { splitLines } from '../store/lines.js';

/**
 * Feeds lines to a reader. The state is taken before a last line that has no ending,
 * since the agent may be part-way through writing it; `bytes` says how far that is.
 */
export function feedReader(
  reader: TranscriptReader,
  blocks: Iterable<Buffer>,
  earlierBytes: () => Iterable<Buffer> = () => [],
): { facts: TranscriptFacts; state: string; bytes: number } {
  let bytes = 0;
  let unended: { line: Buffer | null; bytes: number } | null = null;
  for (const line of splitLines(blocks)) {
    unended = { line: line.overlong ? null : line.bytes, bytes: line.bytes.length + (unended ? unended.bytes : 0) };
    if (!line.ended) continue;
    reader.line(unended.line);
    bytes += unended.bytes;
    unended = null;
  }
  const state = reader.checkpoint(earlierBytes);
  if (unended) {
    reader.line(unended.line);
    reader.checkpoint(earlierBytes);
  }
  return { facts: reader.finish(), state, bytes };
}

export function readTranscript(
  agent: Pick<SessionFormat, 'reader'>,
  blocks: Iterable<Buffer>,
  sink: TranscriptSink = {},
): TranscriptFacts {
  return feedReader(agent.reader(sink), blocks).facts;
}
