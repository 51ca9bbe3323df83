// A tool call as a turn keeps it: short enough for a list, with the whole of it left in the transcript.
import type { CallStep, ResultStep } from '../model/step.js';
import { headOf, oneLine, tailOf } from '../model/text.js';
import type { Task, ToolCall } from '../model/turn.js';
import { errorIn } from './call-output.js';
import { type Fields, textOf } from './records.js';

const LINE_LENGTH = 200;
const MAX_TARGET_LENGTH = 4000;
/** A script that writes files holds their text, and may name the last of them only after that. */
const MAX_SCRIPT_LENGTH = 16_000;
const OUTPUT_LENGTH = { done: 300, failed: 900 };
const TELLS_OF_FAILURE = /\bFAIL(ED)?\b|\b[1-9]\d* (tests? )?(fail|error)|\bfail(ed|ures)?:? [1-9]|^not ok\b/m;
/** How pi, Codex, opencode and Gemini CLI tell the model of Esc, and Claude Code of a call that it dropped. */
const HALTED =
  /(?:^|\n)(?:Command aborted|aborted by user(?: after \S+)?|User aborted the command\n<\/shell_metadata>)$|^\[Operation Cancelled\]|^<tool_use_error>Cancelled: parallel/;
const MAX_DEPTH = 8;
export const MAX_TASKS = 200;
const TARGET_FIELDS = [
  'command',
  'cmd',
  'file_path',
  'filePath',
  'notebook_path',
  'url',
  'query',
  'pattern',
  'path',
  'description',
  'subject',
];

export function toToolCall(step: Omit<CallStep, 'type'>): ToolCall {
  const { id, name, input, kind, target: given, typed } = step;
  const whole = given ?? TARGET_FIELDS.map((field) => textOf(input[field])).find((value) => value !== null) ?? '';
  const target = oneLine(whole, LINE_LENGTH);
  const length = kind === 'shell' && whole.includes('<<') ? MAX_SCRIPT_LENGTH : MAX_TARGET_LENGTH;
  const fullTarget = kind && whole !== target ? headOf(whole, length) : undefined;
  const folder = kind === 'shell' && (step.folder ?? textOf(input.workdir ?? input.dir_path));
  return {
    id,
    name,
    target,
    status: 'open',
    ...(kind && { kind }),
    ...(fullTarget && { fullTarget }),
    ...(folder && { folder: headOf(folder, MAX_TARGET_LENGTH) }),
    ...(typed && { typed: headOf(typed, MAX_TARGET_LENGTH) }),
  };
}

export function closeCall(
  call: ToolCall,
  { output, isError, isDenied, isStopped }: Omit<ResultStep, 'type' | 'id'>,
): void {
  const text = output.trim();
  call.status = isError || isDenied ? 'failed' : 'done';
  if (isDenied) call.denied = true;
  else if (isStopped || (isError && HALTED.test(text))) call.stopped = true;
  else if (text !== '' && (isError || call.kind === 'shell')) call.output = tailOf(text, OUTPUT_LENGTH[call.status]);
  // A pipe hides the exit code of a command that failed.
  const mayHaveFailed = call.kind === 'shell' && call.output && (isError || TELLS_OF_FAILURE.test(call.output));
  const error = mayHaveFailed && text.includes('\n') && errorIn(text);
  if (error) call.error = error;
}

function stringsIn(value: unknown, depth = 0): string[] {
  if (typeof value === 'string') return [value];
  if (typeof value !== 'object' || value === null || depth > MAX_DEPTH) return [];
  return Object.values(value).flatMap((inner) => stringsIn(inner, depth + 1));
}

/** A call as `search` sees it. */
export function callText(name: string, input: unknown): string {
  return `${name}: ${stringsIn(input).join('\n')}`;
}

/** Every agent spells the states alike. A cancelled task counts as over. */
export function toTask({ status, subject, content, step, description }: Fields, id: string): Task {
  const isOver = status === 'completed' || status === 'cancelled';
  return {
    id,
    subject: headOf([subject, content, step, description].map(textOf).find((text) => text !== null) ?? '', 300),
    status: status === 'in_progress' ? 'in-progress' : isOver ? 'completed' : 'pending',
  };
}

/** A to-do list that a tool has been given whole. */
export function toTasks(items: readonly Fields[]): Task[] {
  return items.slice(0, MAX_TASKS).map((item, index) => toTask(item, String(index + 1)));
}

/** The files named in a patch for OpenAI's `apply_patch` tool. */
export function patchedFiles(patch: string): string[] {
  return Array.from(patch.matchAll(/^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$/gm), ([, path = '']) =>
    path.trim(),
  );
}
