import { chmodSync, renameSync, rmSync, statSync, type WriteFileOptions, writeFileSync } from 'node:fs';

function swapIn(path: string, write: (partial: string) => void): void {
  const partial = `${path}.${process.pid}.quicksave-partial`;
  // One that is left over may be a link to another file.
  rmSync(partial, { force: true });
  try {
    write(partial);
    renameSync(partial, path);
  } catch (error) {
    rmSync(partial, { force: true });
    throw error;
  }
}

/** Another process reads the old text or the new, and never half. */
export function replaceFile(path: string, text: string, options?: WriteFileOptions): void {
  swapIn(path, (partial) => writeFileSync(partial, text, options));
}

/** For a file of the user's. It keeps its permissions, and is whole even after a power cut. */
export function replaceUsersFile(path: string, text: string): void {
  const mode = statSync(path, { throwIfNoEntry: false })?.mode;
  swapIn(path, (partial) => {
    writeFileSync(partial, text, { mode, flag: 'wx', flush: true });
    // The umask has just narrowed them.
    if (mode !== undefined) chmodSync(partial, mode);
  });
}
