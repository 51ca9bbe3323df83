// `process.stdin` costs a fifth of a hook's time to set up, and a blocking read would outlast the deadline.
import { read } from 'node:fs';
import { systemCode } from '../model/errors.js';

const BLOCK_BYTES = 64 * 1024;
/** Input holds a tool's whole output, but never nearly this much. */
const MAX_INPUT_BYTES = 256 * 1024 * 1024;

let isReading = false;

export function readInput(): Promise<string> {
  const blocks: Buffer[] = [];
  let bytes = 0;
  return new Promise((resolve, reject) => {
    const next = (): void => {
      const block = Buffer.allocUnsafe(BLOCK_BYTES);
      isReading = true;
      read(0, block, 0, BLOCK_BYTES, null, (error, length) => {
        isReading = false;
        if (systemCode(error) === 'EAGAIN') return void setTimeout(next, 1);
        if (error && systemCode(error) !== 'EOF') return reject(error);
        if (error || length === 0) return resolve(new TextDecoder().decode(Buffer.concat(blocks)));
        bytes += length;
        if (bytes <= MAX_INPUT_BYTES) blocks.push(block.subarray(0, length));
        next();
      });
    };
    next();
  });
}

/** Node cannot exit while a read is waiting, so then it goes by a signal that the launcher takes for success. */
export function exitNow(): void {
  if (isReading) process.kill(process.pid, process.platform === 'win32' ? 'SIGKILL' : 'SIGALRM');
  process.exit(0);
}
