// Counts a session's tokens from its transcripts as they grow, reading each line once.
import { closeSync, fstatSync, openSync } from 'node:fs';
import { transcriptPathOf } from '../../agents/transcript-copy.js';
import { noUsage } from '../../agents/turn-log.js';
import type { AgentAdapter, NativeSession, TranscriptReader } from '../../model/agent.js';
import { systemCode } from '../../model/errors.js';
import type { Usage } from '../../model/turn.js';
import { readRange } from '../../store/blocks.js';
import { splitLines } from '../../store/lines.js';

const FIELDS = Object.keys(noUsage()) as (keyof Usage)[];

interface Reading {
  inode: number;
  bytes: number;
  reader: TranscriptReader;
  byTurn: Map<number, Usage>;
}

function addTo(total: Usage, more: Usage): void {
  for (const field of FIELDS) total[field] += more[field];
}

export function usageSince(before: Usage, now: Usage): Usage {
  const usage = noUsage();
  for (const field of FIELDS) usage[field] = Math.max(now[field] - before[field], 0);
  return usage;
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

  /** All that the session has used by now, its subagents included. */
  read(): Usage {
    const { agent } = this;
    this.session ??= agent.findById(this.id);
    if (this.session) {
      const others = agent.sidecars(this.session, { sidecarKeys: [] }).filter(({ name }) => agent.isTranscript(name));
      for (const { name, path } of [{ name: '', path: transcriptPathOf(agent, this.session) }, ...others])
        this.readOn(name, path);
    }
    const total = noUsage();
    for (const { byTurn } of this.readings.values()) for (const usage of byTurn.values()) addTo(total, usage);
    return total;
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
      // Has it hand over the turn that is still growing.
      reading.reader.finish();
    } finally {
      closeSync(fd);
    }
  }

  private begin(name: string, inode: number): Reading {
    const ofNoTurn = noUsage();
    const byTurn = new Map([[0, ofNoTurn]]);
    const reader = this.agent.reader({
      turn: ({ number, usage }) => byTurn.set(number, usage),
      subagentUsage: (usage) => addTo(ofNoTurn, usage),
    });
    const reading = { inode, bytes: 0, reader, byTurn };
    this.readings.set(name, reading);
    return reading;
  }
}
