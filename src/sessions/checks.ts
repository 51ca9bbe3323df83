import type { ShellReading } from '../model/action.js';
import type { CommandPatterns } from '../model/plan.js';
import type { Check } from '../model/save.js';
import type { ToolCall, Turn } from '../model/turn.js';
import { mayBeCheck, mayMatch } from '../shell/may-matter.js';

type ReadShell = (command: string, patterns: CommandPatterns) => ShellReading;

const FAILURE =
  /\b[1-9]\d* (tests? )?(failed|failing|failures?|errors?)\b|\b([Ff]ail(ed|ures)?|[Ee]rrors):? +[1-9]|^not ok\b|\bFAIL(ED)?\b/m;
const SUCCESS = /\b[1-9]\d* (tests? )?(passed|passing)\b|\bpass [1-9]|\b0 failures\b|^(ok|OK|PASS)\b|test result: ok/m;
export const STILL_RUNNING = /^Command (running in background|did not complete)/;

const LOOKS_ONLY =
  /^(cd|ls|cat|head|tail|grep|rg|wc|sort|pwd|echo|true|tsc|mypy|gh|quicksave|git (status|diff|log|show|add|commit|push|branch|tag)|(npm|pnpm|yarn|bun)( run)? (lint|typecheck|build))( |$)/;

/** Errs towards no, since a save that wrongly counts as passing takes the place of one that did. */
function leavesFilesAlone(command: string): boolean {
  const unquoted = command.replace(/"[^"]*"|'[^']*'|\d?>&\d|\d?> ?\/dev\/null/g, '');
  return (
    !/>|--(fix|write)\b/.test(unquoted) &&
    unquoted.split(/[;&|\n]+/).every((part) => !part.trim() || LOOKS_ONLY.test(part.trim()))
  );
}

export function commandOf(call: ToolCall): string {
  return call.fullTarget ?? call.target;
}

function mayRunTests(call: ToolCall, { checks }: CommandPatterns): boolean {
  return call.kind === 'shell' && (mayBeCheck(commandOf(call)) || mayMatch(commandOf(call), checks));
}

/** Null unless the call ran tests and it is known how they came out. */
export function checkOf(call: ToolCall, readShell: ReadShell, patterns: CommandPatterns): Check | null {
  if (call.status === 'open' || call.denied || call.stopped || !mayRunTests(call, patterns)) return null;
  const { check } = readShell(commandOf(call), patterns);
  const output = call.output ?? '';
  if (!check || STILL_RUNNING.test(output)) return null;
  const { runner, decidesExitCode } = check;
  if (decidesExitCode) return { runner, passed: call.status === 'done' };
  // Agents often pipe tests through `tail`, which hides the exit code.
  if (FAILURE.test(output)) return { runner, passed: false };
  return SUCCESS.test(output) ? { runner, passed: true } : null;
}

/** The turn's last check, if it still speaks for the files. */
export async function standingCheck(turn: Turn | null, patterns: CommandPatterns): Promise<Check | null> {
  const calls = turn?.toolCalls.filter(({ denied }) => !denied) ?? [];
  const sinceEdit = calls.slice(calls.findLastIndex(({ kind }) => kind === 'edit' || kind === 'delegate') + 1);
  if (!sinceEdit.some((call) => mayRunTests(call, patterns))) return null;
  const { readShell } = await import('../shell/read-shell.js');
  for (const call of sinceEdit.toReversed()) {
    const check = checkOf(call, readShell, patterns);
    if (check) return check;
    if (call.kind === 'shell' && call.status !== 'open' && !leavesFilesAlone(commandOf(call))) return null;
  }
  return null;
}
