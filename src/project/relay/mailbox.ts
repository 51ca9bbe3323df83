// A sandbox may make the store read-only and forbid sockets. So a sandboxed command and its relay talk through two files
// that only grow: requests in the temporary folder, which the command can write, and replies beside the store, which it can read.
import { fstatSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { type Fields, recordsIn } from '../../agents/records.js';
import { readRange } from '../../store/blocks.js';
import { liveFolder } from '../location.js';

export const POLL_MS = 20;
/** Each side says this often that it is still there. Silence is counted in polls, so that a sleeping laptop is not taken for it. */
export const POLLS_A_SIGN = 25;

/** Its first line names the file for requests. */
export function repliesPath(root: string, callId: string): string {
  return join(liveFolder(root), `${encodeURIComponent(callId.slice(-80))}.replies`);
}

/** Both files are opened once, so that nothing put in their place is ever read or written. */
export class Mailbox {
  private position = 0;
  private unended: Buffer = Buffer.alloc(0);

  constructor(
    private readonly incoming: number,
    private readonly outgoing: number,
  ) {}

  send(message: Fields): void {
    writeFileSync(this.outgoing, `${JSON.stringify(message)}\n`);
  }

  /** All that has come since the last time. */
  *receive(): Generator<Fields> {
    for (const block of readRange(this.incoming, this.position, fstatSync(this.incoming).size)) {
      this.position += block.length;
      const bytes = Buffer.concat([this.unended, block]);
      const end = bytes.lastIndexOf('\n') + 1;
      this.unended = bytes.subarray(end);
      yield* recordsIn([bytes.subarray(0, end)]);
    }
  }
}

export const outputMessage = (stream: string, bytes: Buffer): Fields => ({ stream, bytes: bytes.toString('base64') });

export function outputIn({ stream, bytes }: Fields): ['stdout' | 'stderr', Buffer] | null {
  const isOutput = (stream === 'stdout' || stream === 'stderr') && typeof bytes === 'string';
  return isOutput ? [stream, Buffer.from(bytes, 'base64')] : null;
}
