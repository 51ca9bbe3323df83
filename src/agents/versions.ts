import { realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { readCache } from '../store/cache-file.js';

/** The version of a program that npm installed from one of these packages, or from one for its platform. */
export function npmVersionAt(path: string, packages: readonly string[]): string | null {
  const folder = dirname(realpathSync.native(path));
  const folders = [folder, dirname(folder), dirname(dirname(folder))];
  return (
    [...folders, ...packages.map((name) => join(folder, 'node_modules', name))]
      .map((place) => readCache<{ name?: string; version?: string }>(join(place, 'package.json')))
      .find((found) => packages.some((name) => found?.name?.startsWith(name)))?.version ?? null
  );
}
