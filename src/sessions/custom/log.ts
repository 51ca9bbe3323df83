import { appendFileSync, closeSync, existsSync, fstatSync, openSync } from 'node:fs';
import { asLines, parseRecord } from '../../agents/records.js';
import { QuicksaveError, tooNew } from '../../model/errors.js';
import { MAX_LINE_BYTES } from '../../model/limits.js';
import { formatBytes } from '../../model/text.js';
import { readRange } from '../../store/blocks.js';
import { splitLines } from '../../store/lines.js';
import { writeIfAbsent } from '../../store/new-file.js';
import { Context } from './context.js';
import { HEADER_TYPE, RECORDS_VERSION, type SessionRecord } from './records.js';

function linesOf(records: readonly SessionRecord[]): Buffer[] {
  const lines = [...asLines(records)];
  if (lines.every((line) => line.length <= MAX_LINE_BYTES)) return lines;
  const hint = 'Nothing was recorded. Keep large content in a file, and record its path.';
  throw new QuicksaveError('too-large', `A message may take ${formatBytes(MAX_LINE_BYTES)} at most.`, hint);
}

/** One transcript, which only grows. Each line is read once, whichever process wrote it. */
export class SessionLog {
  private readonly context = new Context();
  private bytesRead = 0;
  /** Whether the file ends in the middle of a line, as after a power cut. */
  private isTorn = false;

  constructor(readonly path: string) {}

  read(): Context {
    if (!existsSync(this.path)) return this.context;
    const fd = openSync(this.path, 'r');
    try {
      let lineBytes = 0;
      this.isTorn = false;
      for (const { bytes, ended, overlong } of splitLines(readRange(fd, this.bytesRead, fstatSync(fd).size))) {
        const record = overlong ? null : parseRecord(bytes);
        if (record?.type === HEADER_TYPE && Number(record.version) > RECORDS_VERSION)
          throw tooNew('This session', Number(record.version), RECORDS_VERSION);
        if (record) this.context.take(record);
        lineBytes += bytes.length;
        this.isTorn = !ended;
        // The rest of a line that does not parse may be on its way from another process.
        if (!ended && !record) continue;
        this.bytesRead += lineBytes;
        lineBytes = 0;
      }
      return this.context;
    } finally {
      closeSync(fd);
    }
  }

  /** Durable on return. `header` starts a transcript that is not there yet. */
  append(records: readonly SessionRecord[], header: SessionRecord): void {
    const lines = linesOf(records);
    if (!existsSync(this.path)) writeIfAbsent(this.path, Buffer.concat(linesOf([header])));
    this.read();
    appendFileSync(this.path, Buffer.concat([Buffer.from(this.isTorn ? '\n' : ''), ...lines]), { flush: true });
  }
}
