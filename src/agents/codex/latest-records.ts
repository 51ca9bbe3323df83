// What a hook's input leaves out, and the end of the rollout has.
import { closeSync, existsSync, fstatSync, openSync, readSync } from 'node:fs';
import type { CallEnd } from '../../model/hook.js';

/** A record holds up to a megabyte of output, and others may have followed it. */
const TAIL_BYTES = [64 * 1024, 4 * 1024 * 1024];
const PATIENCE_MS = 100;
/** Codex writes no record for a command that fails with words like these in its sandbox. */
const SANDBOX_DENIAL =
  /operation not permitted|permission denied|read-only file system|seccomp|landlock|failed to write file/i;

function tailOf(path: string, most: number): Buffer {
  const fd = openSync(path, 'r');
  try {
    const { size } = fstatSync(fd);
    const tail = Buffer.allocUnsafe(Math.min(size, most));
    return tail.subarray(0, readSync(fd, tail, 0, tail.length, size - tail.length));
  } finally {
    closeSync(fd);
  }
}

function exitCodeIn(tail: Buffer, callId: string): number | null {
  const start = tail.lastIndexOf(`"type":"CommandExecution","id":${JSON.stringify(callId)}`);
  const record = start === -1 ? '' : tail.toString('latin1', start, Math.max(tail.indexOf('\n', start), start));
  // Within a string the quotes would be escaped, so no output can pose as this.
  const code = /,"exit_code":(-?\d+)/.exec(record)?.[1];
  return code === undefined ? null : Number(code);
}

function endingBy(exitCode: number): Pick<CallEnd, 'outcome' | 'exitCode'> {
  if (exitCode < 0) return { outcome: 'unknown', exitCode: null };
  return { outcome: exitCode === 0 ? 'succeeded' : 'failed', exitCode };
}

/** The hook that ends a command is given its output, but not its exit code. */
export function endingOf(transcript: string, callId: string, output: string): Pick<CallEnd, 'outcome' | 'exitCode'> {
  if (!existsSync(transcript)) return { outcome: 'unknown', exitCode: null };
  for (const bytes of TAIL_BYTES) {
    const tail = tailOf(transcript, bytes);
    const code = exitCodeIn(tail, callId);
    if (code !== null) return endingBy(code);
    // A thread that an older Codex began has no such records.
    if (bytes === TAIL_BYTES.at(-1) && !tail.includes('","ordinal":')) return { outcome: 'unknown', exitCode: null };
  }
  // Another thread of Codex does the writing, and may be behind.
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, PATIENCE_MS);
  const late = exitCodeIn(tailOf(transcript, Math.max(...TAIL_BYTES)), callId);
  return late === null
    ? { outcome: SANDBOX_DENIAL.test(output) ? 'failed' : 'unknown', exitCode: null }
    : endingBy(late);
}

export function hasJustCompacted(transcript: string): boolean {
  const tail = existsSync(transcript) ? tailOf(transcript, Math.min(...TAIL_BYTES)) : Buffer.alloc(0);
  return tail.lastIndexOf('"item":{"type":"ContextCompaction"') > tail.lastIndexOf('\n', -2);
}
