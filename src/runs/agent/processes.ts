// Every process of a run inherits a mark, by which it is found again even after its supervisor was killed.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { systemCode } from '../../model/errors.js';
import { type ProcessRow, processTable } from './process-table.js';

/** Agents keep variables with KEY, TOKEN or SECRET in their names from their commands. */
const MARK_VARIABLE = 'QUICKSAVE_RUN_MARK';
/** Long enough for an agent's session-end hook. */
const GRACE_MS = 4000;
/** A process that waits on a dead disk outlives even SIGKILL. */
const KILL_MS = 5000;
const POLL_MS = 50;

/** `env` is the whole environment. A program that cannot be started gives the child's `error` event. */
export function startMarked(
  [program = '', ...args]: readonly string[],
  { cwd, env, marker }: { cwd: string; env: NodeJS.ProcessEnv; marker: string },
): ChildProcessWithoutNullStreams {
  return spawn(program, args, {
    cwd,
    env: { ...env, PWD: cwd, [MARK_VARIABLE]: encodeURIComponent(marker) },
    detached: true,
  });
}

/** This process, its ancestors, and the groups of those. */
function sparedIn(table: ProcessRow[]): (row: ProcessRow) => boolean {
  const byId = new Map(table.map((row) => [row.pid, row]));
  const groups = new Set<number>();
  for (let row = byId.get(process.pid); row && byId.delete(row.pid); row = byId.get(row.parent)) groups.add(row.group);
  return ({ group }) => groups.has(group);
}

/** `known` gathers all that were ever found, since one that dropped the mark has no other tie once its parent is gone. */
function findMarked(marker: string, known: Set<string>, group?: number): number[] {
  const table = processTable();
  const isSpared = sparedIn(table);
  const others = new Set(table.filter((row) => row.isOurs && !isSpared(row)));
  const entry = `${MARK_VARIABLE}=${encodeURIComponent(marker)}`;
  const isMarked = (row: ProcessRow): boolean => row.environment().some((one) => `${one}.`.startsWith(`${entry}.`));
  const found = new Set([...others].filter((row) => known.has(row.identity) || row.group === group || isMarked(row)));
  for (const row of found) {
    known.add(row.identity);
    for (const other of others) if (other.parent === row.pid || other.group === row.group) found.add(other);
  }
  return [...found].map(({ pid }) => pid);
}

function send(pids: number[], signal: NodeJS.Signals): void {
  for (const pid of pids) {
    try {
      process.kill(pid, signal);
    } catch (error) {
      if (!systemCode(error)) throw error;
    }
  }
}

/**
 * Stops the processes that carry the marker, or one that adds a dot and more to it, with their groups and descendants, and gives how many there were.
 * `group` is the id of a child that has only just ended, whose group may hold nothing marked any more.
 */
export async function stopMarked(marker: string, group?: number): Promise<number> {
  const known = new Set<string>();
  let left = findMarked(marker, known, group);
  const count = left.length;
  // Only these are asked. What they start on their way out, such as a hook, is left to finish.
  send(left, 'SIGTERM');
  for (let waitedMs = 0; left.length > 0 && waitedMs < GRACE_MS + KILL_MS; waitedMs += POLL_MS) {
    if (waitedMs >= GRACE_MS) send(left, 'SIGKILL');
    await sleep(POLL_MS);
    left = findMarked(marker, known);
  }
  return count;
}

/** Has `argv` run should this process die, however that is, before it has called what this gives. */
export function onDeath(argv: readonly string[]): () => void {
  // A shell, which costs nothing while it waits, and which `pkill node` passes over.
  const watcher = spawn('sh', ['-c', 'read -r line || exec "$@"', 'sh', ...argv], {
    cwd: '/',
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  watcher.stdin.on('error', () => undefined);
  return () => void watcher.stdin.end('\n');
}
