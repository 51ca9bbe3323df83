import { readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { basename } from 'node:path';
import { systemCode } from '../model/errors.js';
import { relativeTo } from '../model/paths.js';

export function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return true;
  } catch (error) {
    return systemCode(error) === 'EPERM';
  }
}

/** Tells a process from a later one with the same id, and from its own remains. Null where the system does not say. */
export function processStamp(pid: number): string | null {
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return fields[0] === 'Z' ? 'ended' : (fields[19] ?? null);
  } catch {
    return null;
  }
}

/** Empty where the system does not say. */
export function commandLineOf(pid: number | string): string[] {
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8').split('\0');
  } catch {
    return [];
  }
}

/** The runs of a program that read from a terminal, and were started in this folder or above it. */
export function countScreens({ program, folder }: { program: string; folder: string }): number {
  return readdirSync('/proc').filter((pid) => {
    if (!/^\d+$/.test(pid) || basename(commandLineOf(pid)[0] ?? '') !== program) return false;
    try {
      const isAtTerminal = /^\/dev\/(pts|tty)/.test(readlinkSync(`/proc/${pid}/fd/0`));
      return isAtTerminal && relativeTo(readlinkSync(`/proc/${pid}/cwd`), folder) !== null;
    } catch {
      // It has ended, or is someone else's.
      return false;
    }
  }).length;
}
