// Compiling the bundles is a fifth of a saving hook's time, and Node 20 has no `module.enableCompileCache`.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Script } from 'node:vm';
import { machineFolder } from './machine-folder.js';

/** Set by the build: a hash of the source. V8 itself checks only a script's length. */
declare const QUICKSAVE_BUILD: string;

const UNUSED_AFTER_MS = 30 * 24 * 3_600_000;

function cacheFolder(): string {
  return join(machineFolder(), 'code-cache');
}

function cachePath(name: string): string {
  return join(cacheFolder(), `${QUICKSAVE_BUILD}-${process.version}-${process.arch}-${name}`);
}

/** Running the script gives the bundle as a CommonJS function. */
export function compileBundle(folder: string, name: string): Script {
  const [filename, cache] = [join(folder, name), cachePath(name)];
  const source = `(function (module, exports, require, __filename) {${readFileSync(filename, 'utf8')}\n})`;
  return new Script(source, { filename, cachedData: existsSync(cache) ? readFileSync(cache) : undefined });
}

/** Caches each bundle in `folder` that this build and this Node have no cache of yet. */
export async function fillCodeCache(folder: string): Promise<void> {
  const names = readdirSync(folder).filter(
    (name) => name.endsWith('.cjs') && name !== 'cli.cjs' && !existsSync(cachePath(name)),
  );
  if (names.length === 0) return;
  mkdirSync(cacheFolder(), { recursive: true, mode: 0o700 });
  for (const path of readdirSync(cacheFolder()).map((name) => join(cacheFolder(), name)))
    if (Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) > UNUSED_AFTER_MS)
      rmSync(path, { force: true });

  const { setFlagsFromString } = await import('node:v8');
  for (const name of names) {
    // V8 caches only the functions that it has compiled, and takes a cache only under the flags that it was written with.
    setFlagsFromString('--no-lazy');
    const script = compileBundle(folder, name);
    setFlagsFromString('--lazy');
    const partial = `${cachePath(name)}.${process.pid}`;
    writeFileSync(partial, script.createCachedData(), { flush: true });
    renameSync(partial, cachePath(name));
  }
}
