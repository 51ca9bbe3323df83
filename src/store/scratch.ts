import { lstatSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { isRunning } from './processes.js';

const SCRATCH_NAME = /^quicksave-scratch-(\d+)-\w{6}$/;
// A process in another container can look dead from here, so fresh folders are left alone.
const ABANDONED_AFTER_MS = 60 * 60 * 1000;

function sweepAbandoned(): void {
  for (const name of readdirSync(tmpdir())) {
    const pid = SCRATCH_NAME.exec(name)?.[1];
    if (pid === undefined || isRunning(Number(pid))) continue;
    const folder = join(tmpdir(), name);
    const stats = lstatSync(folder, { throwIfNoEntry: false });
    if (!stats || stats.uid !== (process.getuid?.() ?? stats.uid)) continue;
    if (Date.now() - stats.mtimeMs > ABANDONED_AFTER_MS) rmSync(folder, { recursive: true, force: true });
  }
}

/** A private temporary folder. One that a killed process leaves is swept by a later call. */
export function createScratchFolder(): string {
  sweepAbandoned();
  return mkdtempSync(join(tmpdir(), `quicksave-scratch-${process.pid}-`));
}

export async function withScratchFolder<Result>(use: (folder: string) => Promise<Result>): Promise<Result> {
  const folder = createScratchFolder();
  try {
    return await use(folder);
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
