// Follows what an agent's program prints, in bounded memory.
import type { ChildProcessWithoutNullStreams } from 'node:child_process';
import { stripVTControlCharacters } from 'node:util';
import { parseRecord } from '../../agents/records.js';
import type { Headless, Heard } from '../../model/headless.js';
import { MAX_LINE_BYTES } from '../../model/limits.js';
import { tailOf } from '../../model/text.js';
import { splitLines } from '../../store/lines.js';

const KEPT_STDERR = 4000;

export class Output {
  readonly heard: Heard = {};
  /** Grows whenever anything is printed, except news of retries, which may go on for ever. */
  bytes = 0;
  private retry: string | null = null;
  private stderr = '';
  private pieces: Buffer[] = [];
  private lineBytes = 0;

  constructor(
    child: ChildProcessWithoutNullStreams,
    private readonly read: ReturnType<Headless['listen']>,
    retryIn: Headless['retryIn'],
  ) {
    child.stdout.on('data', (block: Buffer) => this.take(block)).on('end', () => this.endLine());
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      const unended = this.stderr.slice(this.stderr.lastIndexOf('\n') + 1);
      for (const line of (unended + text).split('\n').slice(0, -1)) this.retry = retryIn?.(line) ?? this.retry;
      if (this.retry === null) this.bytes += text.length;
      this.stderr = tailOf(this.stderr + text, KEPT_STDERR);
    });
  }

  /** What it has said by now, with the cause of a retry that nothing has followed. */
  lastWords(): Heard {
    return { ...this.heard, ...(this.retry !== null && { trouble: { message: this.retry } }) };
  }

  /** The last lines on stderr, less any stack trace. */
  complaint(): string {
    const lines = stripVTControlCharacters(this.stderr).split('\n');
    return lines
      .filter((line) => /\w/.test(line) && !/^\s+at /.test(line))
      .slice(-3)
      .join('\n');
  }

  private take(block: Buffer): void {
    this.bytes += block.length;
    this.retry = null;
    for (const { bytes, ended } of splitLines([block])) {
      this.lineBytes += bytes.length;
      if (this.lineBytes > MAX_LINE_BYTES) this.pieces = [];
      else this.pieces.push(bytes);
      if (ended) this.endLine();
    }
  }

  private endLine(): void {
    const event = parseRecord(Buffer.concat(this.pieces));
    [this.pieces, this.lineBytes] = [[], 0];
    if (event) Object.assign(this.heard, this.read(event, this.heard));
  }
}
