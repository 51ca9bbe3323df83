import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { systemCode } from '../../model/errors.js';
import { fillCodeCache } from '../../store/code-cache.js';

/** Where this install's bundles are. */
export function programFolder(): string {
  return join(dirname(createRequire(import.meta.url).resolve('quicksave/package.json')), 'dist');
}

/** A cache that cannot be written only costs time. */
export function speedUpHooks(): Promise<void> {
  return fillCodeCache(programFolder()).catch((error: unknown) => {
    if (!systemCode(error)) throw error;
  });
}
