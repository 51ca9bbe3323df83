// Caches are derived: one that is missing or torn only costs time.
import { readFileSync, type Stats, statSync, writeFileSync } from 'node:fs';
import { systemCode } from '../model/errors.js';

export const RACY_MS = 2500;

/** Changes whenever a settled file does. */
export function stampOf(stats: Stats): string {
  return `${stats.ino}:${stats.size}:${stats.mode}:${stats.mtimeMs}:${stats.ctimeMs}`;
}

export function stampAt(path: string): string {
  const stats = statSync(path, { throwIfNoEntry: false });
  return stats ? stampOf(stats) : 'none';
}

/** On a disk with a coarse clock, a fresh file can change again without its times changing. */
export function isSettled(stats: Stats): boolean {
  return Date.now() - Math.max(stats.mtimeMs, stats.ctimeMs) > RACY_MS;
}

export function readCache<Value>(path: string): Value | null {
  try {
    return JSON.parse(readFileSync(path, 'utf8')) as Value;
  } catch {
    return null;
  }
}

export function writeCache(path: string, value: unknown): void {
  writeFileSync(path, JSON.stringify(value), { mode: 0o600 });
}

/** For commands that only read, and so must work on a store that is full or read-only. */
export function tryWriteCache(path: string, value: unknown): void {
  try {
    writeCache(path, value);
  } catch (error) {
    if (!systemCode(error)) throw error;
  }
}
