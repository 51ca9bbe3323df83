import type { ShellReading } from '../model/action.js';
import type { Check } from '../model/save.js';
import type { ToolCall, Turn } from '../model/turn.js';
import { mayBeCheck } from '../shell/may-matter.js';

type ReadShell = (command: string) => ShellReading;

const FAILURE =
  /\b[1-9]\d* (tests? )?(failed|failing|failures?|errors?)\b|\b([Ff]ail(ed|ures)?|[Ee]rrors):? +[1-9]|^not ok\b|\bFAIL(ED)?\b/m;
const SUCCESS = /\b[1-9]\d* (tests? )?(passed|passing)\b|\bpass [1-9]|\b0 failures\b|^(ok|OK|PASS)\b|test result: ok/m;
const STILL_RUNNING = /^Command (running in background|did not complete)/;

export function commandOf(call: ToolCall): string {
  return call.fullTarget ?? call.target;
}

/** Null unless the call ran tests and it is known how they came out. */
export function checkOf(call: ToolCall, readShell: ReadShell): Check | null {
  if (call.kind !== 'shell' || call.status === 'open' || call.denied || !mayBeCheck(commandOf(call))) return null;
  const { check } = readShell(commandOf(call));
  const output = call.output ?? '';
  if (!check || STILL_RUNNING.test(output)) return null;
  const { runner, decidesExitCode } = check;
  if (decidesExitCode) return { runner, passed: call.status === 'done' };
  // Agents often pipe tests through `tail`, which hides the exit code.
  if (FAILURE.test(output)) return { runner, passed: false };
  return SUCCESS.test(output) ? { runner, passed: true } : null;
}

/** The turn's last check, if it still speaks for the files. */
export async function standingCheck(turn: Turn | null): Promise<Check | null> {
  const calls = turn?.toolCalls.filter(({ denied }) => !denied) ?? [];
  const sinceEdit = calls.slice(calls.findLastIndex(({ kind }) => kind === 'edit') + 1);
  if (!sinceEdit.some((call) => call.kind === 'shell' && mayBeCheck(commandOf(call)))) return null;
  const { readShell } = await import('../shell/read-shell.js');
  for (const call of sinceEdit.toReversed()) {
    const check = checkOf(call, readShell);
    if (check) return check;
    if (call.kind === 'shell' && call.status !== 'open' && readShell(commandOf(call)).destroys) return null;
  }
  return null;
}
