// Which ignored files a tool can make again: dependencies, build output and caches.
import { posix } from 'node:path';
import { joinPath, parentsOf } from '../../model/paths.js';
import type { Disk } from '../disk.js';

const DERIVED_FILE =
  /\.(py[co]|k?o|a|so|rlib|class|tsbuildinfo|pid|sw[op]|o\.(cmd|d))$|(^|\/)(\.DS_Store|\.eslintcache)$/;
const DERIVED_FOLDER =
  /^(node_modules|bower_components|Pods|\.?venv|__pycache__|.*\.egg-info|DerivedData|cmake-build-.*|\.(next|nuxt|output|svelte-kit|angular|turbo|vite|expo|cache|parcel-cache|pnpm-store|gradle|terraform|dart_tool|direnv|stack-work|zig-cache|tox|nox|(mypy|pytest|ruff)_cache))$/;
/** People also give these names to their own data, as in `data/target`. */
const OUTPUT_NAME = /^(dist|_?build|obj|coverage|cache)$/;
const ANY_BUILD_FILE =
  /^(package\.json|pyproject\.toml|setup\.py|build\.gradle(\.kts)?|CMakeLists\.txt|Makefile|.*\.(cs|fs)proj)$/;
/** Each name, and the build files of the tools that make a folder of that name. */
const TOOL_FOLDERS = new Map([
  ['target', /^(Cargo\.toml|pom\.xml|build\.sbt|project\.clj|dbt_project\.yml)$/],
  ['vendor', /^(go\.mod|composer\.json|Gemfile|Cargo\.toml)$/],
  ['deps', /^mix\.exs$/],
]);
/** What tools leave in a folder of theirs, whatever it is called. */
const MARKS = ['CACHEDIR.TAG', 'pyvenv.cfg', 'CMakeCache.txt', 'conda-meta'];

export function isDerivedFile(path: string): boolean {
  return DERIVED_FILE.test(path);
}

/** By the name alone, for where a wrong guess costs no data. */
export function mayBeDerived(name: string): boolean {
  return DERIVED_FOLDER.test(name) || hasCommonName(name);
}

/** Whether people too might make a folder of this name, or put work of theirs into it. */
export function hasCommonName(name: string): boolean {
  return OUTPUT_NAME.test(name) || TOOL_FOLDERS.has(name);
}

export function hasToolsMark(disk: Disk, folder: string): boolean {
  return MARKS.some((mark) => disk.stat(joinPath(folder, mark)));
}

/** `isInWork` says that the folder around it is not itself ignored. */
export function isDerivedFolder(disk: Disk, folder: string, isInWork: boolean): boolean {
  const name = posix.basename(folder);
  if (DERIVED_FOLDER.test(name) || (isInWork && OUTPUT_NAME.test(name))) return true;
  if (hasToolsMark(disk, folder)) return true;
  const buildFile = TOOL_FOLDERS.get(name) ?? (OUTPUT_NAME.test(name) ? ANY_BUILD_FILE : null);
  return buildFile !== null && disk.list(parentsOf(folder).at(-1) ?? '').some((one) => buildFile.test(one.name));
}
