// Reads and writes the files of a run's folder, which people and unattended agents also edit.

import {
  appendFileSync,
  existsSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  type Stats,
  statSync,
} from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { messageOf, QuicksaveError, systemCode } from '../../model/errors.js';
import { MAX_RUN_FILE_BYTES } from '../../model/limits.js';
import { relativeTo } from '../../model/paths.js';
import { formatBytes } from '../../model/text.js';
import { TRACE } from '../../model/trace.js';
import { decode } from '../../store/decode.js';
import { syncFolder } from '../../store/new-file.js';
import { isRunning } from '../../store/processes.js';
import { replaceUsersFile } from '../../store/replace-file.js';

export const RESUME_FILES = ['contract.md', 'progress.md', 'state.json'] as const;
export const RUN_FILES = [
  'contract.md',
  'feature_list.json',
  'progress.md',
  'state.json',
  'rubric.yaml',
  TRACE,
  'evaluator.md',
] as const;

export type RunFile = (typeof RUN_FILES)[number];

export function unusable(problem: string, hint = 'Correct the file, then try again.'): QuicksaveError {
  return new QuicksaveError('bad-settings', problem, hint);
}

/** Null where a file cannot be used, in which case `onProblem` hears why. */
export function unlessBroken<Content>(read: () => Content, onProblem?: (problem: string) => void): Content | null {
  try {
    return read();
  } catch (error) {
    if (!(error instanceof QuicksaveError)) throw error;
    onProblem?.(error.message);
    return null;
  }
}

/** Follows links. Nothing, where a file stands in a parent's place or links go round in a circle. */
export function statOf(path: string): Stats | undefined {
  return existsSync(path) ? statSync(path) : undefined;
}

export function readBytes(folder: string, name: string): Buffer | null {
  const path = join(folder, name);
  const stats = statOf(path);
  if (!stats?.isFile()) return null;
  if (stats.size > MAX_RUN_FILE_BYTES)
    throw unusable(
      `${path} is over the limit of ${formatBytes(MAX_RUN_FILE_BYTES)}.`,
      'Move the bulk of it to artifacts/.',
    );
  try {
    return readFileSync(path);
  } catch (error) {
    throw unusable(`${path} cannot be read (${systemCode(error)}).`, 'Check its permissions.');
  }
}

export function readText(folder: string, name: string): string | null {
  const bytes = readBytes(folder, name);
  return bytes && decode(bytes);
}

/** Where a write to `name` would really land, which must be in the folder. */
function targetOf(folder: string, name: string): string {
  const path = join(folder, name);
  let nearest = path;
  while (!lstatSync(nearest, { throwIfNoEntry: false })) nearest = dirname(nearest);
  const target = existsSync(nearest) && join(realpathSync(nearest), relative(nearest, path));
  if (target && relativeTo(realpathSync(folder), target)) return target;
  const hint = 'Nothing was written. Put a real file or folder in the place of the link.';
  throw new QuicksaveError('unsafe-folder', `${path} leads out of the run's folder.`, hint);
}

function writing(folder: string, name: string, write: (target: string) => void): void {
  try {
    mkdirSync(folder, { recursive: true });
    const target = targetOf(folder, name);
    if (statOf(target)?.isFile() === false) throw new Error('something other than a file has its name');
    mkdirSync(dirname(target), { recursive: true });
    write(target);
    syncFolder(dirname(target));
  } catch (error) {
    if (error instanceof QuicksaveError) throw error;
    const hint = "Check the disk's free space, and the folder's permissions and contents.";
    throw new QuicksaveError('write-failed', `${join(folder, name)} cannot be written: ${messageOf(error)}.`, hint);
  }
}

/** The file is the old one or the new one, even after a power cut. */
export function writeText(folder: string, name: string, text: string): void {
  writing(folder, name, (target) => replaceUsersFile(target, text));
}

/** Removes what `writeText` was killed in the middle of, wherever a supervisor writes. */
export function removePartials(folder: string): void {
  for (const place of ['', 'artifacts/replies', 'artifacts/reviews'].map((name) => join(folder, name)))
    for (const name of statOf(place)?.isDirectory() ? readdirSync(place) : []) {
      const writer = /\.(\d+)\.quicksave-partial$/.exec(name)?.[1];
      if (writer && !isRunning(Number(writer))) rmSync(join(place, name), { force: true });
    }
}

/** One write at the file's end, so that writers side by side lose nothing. */
export function appendText(folder: string, name: string, text: string): void {
  writing(folder, name, (target) => appendFileSync(target, text, { flush: true }));
}

export function lineEndOf(text: string): string {
  return text.includes('\r\n') ? '\r\n' : '\n';
}
