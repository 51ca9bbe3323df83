// Gathers a session's requests from its transcripts as they grow, reading each line once.
import { closeSync, existsSync, fstatSync, openSync, statSync } from 'node:fs';
import { transcriptPathOf } from '../../agents/transcript-copy.js';
import type { AgentAdapter, NativeSession, TranscriptReader } from '../../model/agent.js';
import { systemCode } from '../../model/errors.js';
import { tokensIn } from '../../model/spend.js';
import type { ModelRequest, Turn, Usage } from '../../model/turn.js';
import { readHistory } from '../../sessions/conversation.js';
import { distinct, usageIn } from '../../sessions/spend/requests.js';
import { readBlocks, readRange } from '../../store/blocks.js';
import { splitLines } from '../../store/lines.js';

interface Reading {
  inode: number;
  bytes: number;
  reader: TranscriptReader;
  requests: ModelRequest[];
}

/** The latest of a session's requests, less those that make up what it had used `before`. */
export function requestsSince(before: Usage, requests: readonly ModelRequest[]): ModelRequest[] {
  let left = tokensIn(usageIn(requests)) - tokensIn(before);
  const last = requests.findLastIndex(({ usage }) => {
    const isEarlier = left <= 0;
    left -= tokensIn(usage);
    return isEarlier;
  });
  return requests.slice(last + 1);
}

function transcriptsOf(agent: AgentAdapter, session: NativeSession | null): { name: string; path: string }[] {
  if (!session) return [];
  const others = agent.sidecars(session, { sidecarKeys: [] }).filter(({ name }) => agent.isTranscript(name));
  return [{ name: '', path: transcriptPathOf(agent, session) }, ...others];
}

/** Those of a session and its subagents that began at this time or later. */
export function turnsSince(agent: AgentAdapter, id: string, at: string): Turn[] {
  return transcriptsOf(agent, agent.findById(id))
    .filter(({ path }) => existsSync(path))
    .flatMap(({ path }) => readHistory(agent, readBlocks(path)).turns)
    .filter(({ startedAt }) => (startedAt ?? '') >= at);
}

/** When a session or one of its subagents last recorded anything. */
export function lastActiveMs(agent: AgentAdapter, id: string): number {
  const times = transcriptsOf(agent, agent.findById(id)).map(
    ({ path }) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0,
  );
  return Math.max(0, ...times);
}

export class Meter {
  /** Grows whenever a transcript does. */
  bytesRead = 0;
  private session: NativeSession | null = null;
  private readonly readings = new Map<string, Reading>();

  constructor(
    private readonly agent: AgentAdapter,
    readonly id: string,
  ) {}

  /** The session's requests by now, its subagents' included, the oldest first. */
  read(): ModelRequest[] {
    this.session ??= this.agent.findById(this.id);
    for (const { name, path } of transcriptsOf(this.agent, this.session)) this.readOn(name, path);
    const requests = distinct([...this.readings.values()].flatMap((reading) => reading.requests));
    return requests.sort((a, b) => (Date.parse(a.at ?? '') || 0) - (Date.parse(b.at ?? '') || 0));
  }

  private readOn(name: string, path: string): void {
    let fd: number;
    try {
      fd = openSync(path, 'r');
    } catch (error) {
      if (systemCode(error) === 'ENOENT') return;
      throw error;
    }
    try {
      const { ino, size } = fstatSync(fd);
      const earlier = this.readings.get(name);
      const reading = earlier?.inode === ino && earlier.bytes <= size ? earlier : this.begin(name, ino);
      if (reading.bytes === size) return;
      let lineBytes = 0;
      for (const { bytes, overlong, ended } of splitLines(readRange(fd, reading.bytes, size))) {
        lineBytes += bytes.length;
        if (!ended) continue;
        reading.reader.line(overlong ? null : bytes);
        reading.bytes += lineBytes;
        this.bytesRead += lineBytes;
        lineBytes = 0;
      }
    } finally {
      closeSync(fd);
    }
  }

  private begin(name: string, inode: number): Reading {
    const requests: ModelRequest[] = [];
    const reader = this.agent.reader({ request: (request) => requests.push(request) });
    const reading = { inode, bytes: 0, reader, requests };
    this.readings.set(name, reading);
    return reading;
  }
}
