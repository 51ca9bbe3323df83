// Which of a project's folders are runs. Every save asks, so this makes no git call and reads next to nothing.
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { systemCode } from '../../model/errors.js';
import { below, isWithin, joinPath } from '../../model/paths.js';
import { JOURNAL, TRACE } from '../../model/trace.js';
import type { Disk } from '../disk.js';
import type { WorkspaceManifest } from '../manifest.js';

const USUAL_PLACE = '.planning/loops';
/** A load that goes back to before a run leaves its trace alone in the folder. */
const SIGNS = [TRACE, 'contract.md', 'state.json'];
/** The top of a project holds much else, so a run there has only these. */
const AT_THE_TOP =
  /^(artifacts(\/|$)|(contract|progress|evaluator)\.md$|(state|feature_list)\.json$|rubric\.yaml$|trace\.log$|effects\.jsonl$)/;

export const isInUsualPlace = (run: string): boolean =>
  run.startsWith(`${USUAL_PLACE}/`) && !below(USUAL_PLACE, run).includes('/');

export function isInRuns(runs: readonly string[] | undefined, path: string): boolean {
  return runs?.some((run) => (run === '' ? AT_THE_TOP.test(path) : isWithin(run, path))) ?? false;
}

export function tracesIn(...manifests: WorkspaceManifest[]): Set<string> {
  return new Set(
    manifests.flatMap(({ runs = [] }) => runs.flatMap((run) => [joinPath(run, TRACE), joinPath(run, JOURNAL)])),
  );
}

/** What cannot be read or written here is no reason to stop: a save names it, and a sandbox allows neither. */
function ifAllowed<Result>(work: () => Result[]): Result[] {
  try {
    return work();
  } catch (error) {
    if (systemCode(error)) return [];
    throw error;
  }
}

/** The list has a path a line, with its line ends escaped. */
function listedIn(list: string): string[] {
  const lines = existsSync(list) ? ifAllowed(() => readFileSync(list, 'utf8').split('\n')) : [];
  return lines.slice(0, -1).map((line) => line.replaceAll('\0', '\n'));
}

export function addToList(list: string, runs: readonly string[]): void {
  const listed = listedIn(list);
  const added = runs.filter((run) => !isInUsualPlace(run) && !listed.includes(run));
  if (added.length === 0) return;
  ifAllowed(() => {
    mkdirSync(dirname(list), { recursive: true, mode: 0o700 });
    appendFileSync(list, added.map((run) => `${run.replaceAll('\n', '\0')}\n`).join(''), { mode: 0o600 });
    return [];
  });
}

/** Those that are on disk now, out of the usual place, the list and `others`. */
export function findRuns(disk: Disk, list: string, others: readonly string[]): string[] {
  const usual = existsSync(disk.absolute(USUAL_PLACE)) ? ifAllowed(() => readdirSync(disk.absolute(USUAL_PLACE))) : [];
  const folders = new Set([...usual.map((name) => joinPath(USUAL_PLACE, name)), ...listedIn(list), ...others]);
  return [...folders]
    .sort()
    .flatMap((run) => ifAllowed(() => (SIGNS.some((name) => disk.stat(joinPath(run, name))?.isFile()) ? [run] : [])));
}

/** Runs that were begun before the project had a store, and so are on no list. */
export function runsAmong(files: ReadonlyMap<string, unknown>, disk: Disk): string[] {
  const folders = [...files.keys()].flatMap((path) =>
    path.endsWith('feature_list.json') ? [path.slice(0, Math.max(path.lastIndexOf('/'), 0))] : [],
  );
  return folders.filter(
    (run) =>
      ['contract.md', 'progress.md', 'state.json'].every((name) => files.has(joinPath(run, name))) &&
      disk.stat(joinPath(run, 'artifacts')),
  );
}
