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
const TOOL_NAME = /^(target|vendor|deps)$/;
const BUILD_FILE =
  /^(package\.json|Cargo\.toml|pom\.xml|build\.(gradle(\.kts)?|sbt)|project\.clj|go\.mod|composer\.json|Gemfile|mix\.exs|pyproject\.toml|setup\.py|dbt_project\.yml|CMakeLists\.txt|Makefile|.*\.(cs|fs)proj)$/;
/** What tools leave in a folder of theirs, whatever it is called. */
const MARKS = ['CACHEDIR.TAG', 'pyvenv.cfg', 'CMakeCache.txt', 'conda-meta'];

export function isDerivedFile(path: string): boolean {
  return DERIVED_FILE.test(path);
}

/** By the name alone, for where a wrong guess costs no data. */
export function mayBeDerived(name: string): boolean {
  return [DERIVED_FOLDER, OUTPUT_NAME, TOOL_NAME].some((names) => names.test(name));
}

/** `isInWork` says that the folder around it is not itself ignored. */
export function isDerivedFolder(disk: Disk, folder: string, isInWork: boolean): boolean {
  const name = posix.basename(folder);
  if (DERIVED_FOLDER.test(name) || (isInWork && OUTPUT_NAME.test(name))) return true;
  if (MARKS.some((mark) => disk.stat(joinPath(folder, mark)))) return true;
  return mayBeDerived(name) && disk.list(parentsOf(folder).at(-1) ?? '').some((one) => BUILD_FILE.test(one.name));
}
