// The living processes of this machine.
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { systemCode } from '../../model/errors.js';

export interface ProcessRow {
  pid: number;
  parent: number;
  group: number;
  /** Tells it from a later process with the same id. */
  identity: string;
  isOurs: boolean;
  /** What it was started with, each as `NAME=value`. */
  environment(): string[];
}

/** Null for a process that has just ended, or that hides from its own user. */
function ifReadable<Result>(read: () => Result): Result | null {
  try {
    return read();
  } catch (error) {
    if (systemCode(error)) return null;
    throw error;
  }
}

function rowFromProc(pid: string): ProcessRow | null {
  const stat = readFileSync(`/proc/${pid}/stat`, 'latin1');
  // The name before these may hold spaces and brackets.
  const [state, parent, group, ...rest] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
  if (state === 'Z') return null;
  return {
    pid: Number(pid),
    parent: Number(parent),
    group: Number(group),
    identity: `${pid} ${rest[16]}`,
    isOurs: statSync(`/proc/${pid}`).uid === process.getuid?.(),
    environment: () => ifReadable(() => readFileSync(`/proc/${pid}/environ`, 'latin1'))?.split('\0') ?? [],
  };
}

function rowsFromPs(): ProcessRow[] {
  const args = ['-axwwE', '-o', 'pid=,ppid=,pgid=,uid=,stat=,lstart=,command='];
  const table = execFileSync('/bin/ps', args, { encoding: 'latin1', env: { LC_ALL: 'C' }, maxBuffer: 2 ** 28 });
  return table.split('\n').flatMap((line) => {
    const [pid = '', parent, group, uid, state = 'Z', ...words] = line.trim().split(/\s+/);
    if (!/^\d+$/.test(pid) || state.startsWith('Z')) return [];
    return {
      pid: Number(pid),
      parent: Number(parent),
      group: Number(group),
      identity: [pid, ...words.slice(0, 5)].join(' '),
      isOurs: Number(uid) === process.getuid?.(),
      environment: () => words,
    };
  });
}

export function processTable(): ProcessRow[] {
  if (process.platform !== 'linux') return rowsFromPs();
  return readdirSync('/proc').flatMap((name) => (/^\d+$/.test(name) && ifReadable(() => rowFromProc(name))) || []);
}
