import { readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { basename } from 'node:path';
import { systemCode } from '../model/errors.js';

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

export interface Screen {
  pid: number;
  /** When its terminal last had input. Linux notes that only every 8 seconds. */
  typedAt: number;
}

/** The runs of a program that read from a terminal, the newest first. */
export function screensOf(program: string): Screen[] {
  const pids = readdirSync('/proc').map(Number).filter(Boolean);
  return pids
    .sort((a, b) => b - a)
    .flatMap((pid) => {
      const [words, input] = [commandLineOf(pid), `/proc/${pid}/fd/0`];
      try {
        const isScreen = basename(words[0] ?? '') === program && /^\/dev\/(pts|tty)/.test(readlinkSync(input));
        return isScreen ? { pid, typedAt: Math.floor(statSync(input).atimeMs / 8000) } : [];
      } catch {
        // It has ended, or is someone else's.
        return [];
      }
    });
}
