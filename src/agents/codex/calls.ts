// What Codex's own tools mean.
import { posix } from 'node:path';
import type { CallStep, ResultStep } from '../../model/step.js';
import { shellCommand } from '../../model/text.js';
import type { Task } from '../../model/turn.js';
import { isWindowsPath } from '../path-map.js';
import { type Fields, fieldsOf, listOf, parseRecord, textOf } from '../records.js';
import { patchedFiles, toTasks } from '../tool-calls.js';
import { textIn } from './messages.js';

/** Most models have this one tool. It runs JavaScript, which calls the others. */
const CODE_MODE_TOOL = 'exec';
const SHELL_TOOLS = new Set(['exec_command', 'shell', 'shell_command', 'local_shell']);
/** The lines that Codex puts above a command's output. */
const HEADER =
  /^(?:Command: |Chunk ID: |Exit code: |Wall time|Script (?:completed|failed|running))[\s\S]*?^Output:\n?/m;
const REFUSAL =
  /^(?:Script error:\n)?(?:(?:Command|Tool call) blocked by PreToolUse hook|patch rejected: |.{0,40}\brejected by user)/;
const FAILURE =
  /^(?:unsupported (?:custom tool )?call|failed to parse|apply_patch verification failed|\w+ failed\b|(?:Wall time.*\n)?aborted\b)/;
const PLAN_STEP = /\bstep["']?\s*:\s*(["'`])((?:\\.|(?!\1)[^\\])*)\1\s*,\s*["']?status["']?\s*:\s*["'`](\w+)/g;

const TYPED_CHARS = /^[^)]*?\bchars["']?\s*:\s*(["'`])((?:\\.|(?!\1)[^\\])*)\1/;

const parsed = (text: string): Fields | null => (text.startsWith('{') ? parseRecord(Buffer.from(text)) : null);

function commandLine(command: unknown): string {
  const words = listOf(command).map(String);
  const isScript = words.length === 3 && /^-(l?c|Command)$/.test(words[1] ?? '');
  return textOf(command) ?? (isScript ? (words[2] ?? '') : shellCommand(...words));
}

function filesIn(patch: string, folder: string | null): string[] {
  return patchedFiles(patch).map((path) =>
    folder === null || posix.isAbsolute(path) || isWindowsPath(path) ? path : posix.join(folder, path),
  );
}

const editing = (files: string[]): Partial<CallStep> => ({ kind: 'edit', target: files[0] ?? '', files });

/** Codex records nothing of these but the script. */
function typedByScript(code: string): string {
  return code
    .split('tools.write_stdin(')
    .slice(1)
    .map((rest) => TYPED_CHARS.exec(rest)?.[2] ?? '')
    .join('')
    .replace(/\\(.)/g, (_, letter: string) => (/[nr]/.test(letter) ? '\n' : letter));
}

function meaningOf(name: string, input: Fields, folder: string | null): Partial<CallStep> {
  if (name === CODE_MODE_TOOL)
    return { target: textOf(input.code) ?? '', typed: typedByScript(textOf(input.code) ?? '') };
  if (name === 'write_stdin') return { target: textOf(input.chars) ?? '', typed: textOf(input.chars) ?? '' };
  if (name === 'apply_patch') return editing(filesIn(textOf(input.input) ?? '', folder));
  if (name === 'view_image') return { kind: 'read' };
  if (name === 'spawn_agent') return { kind: 'delegate', target: textOf(input.task_name ?? input.message) ?? '' };
  if (!SHELL_TOOLS.has(name)) return {};
  const target = commandLine(input.cmd ?? input.command);
  const files = /\bapply_patch\b/.test(target) ? filesIn(target, textOf(input.workdir) ?? folder) : [];
  return files.length > 0 ? editing(files) : { kind: 'shell', target };
}

function inputOf({ name, input, arguments: json, action }: Fields): Fields {
  if (typeof input === 'string') return name === CODE_MODE_TOOL ? { code: input } : { input };
  return typeof json === 'string' ? (parsed(json.trim()) ?? { arguments: json }) : fieldsOf(json ?? action);
}

/** For any item whose type ends in `_call`. `folder` is where the session is working. */
export function callOf(item: Fields, folder: string | null): CallStep {
  const [own, namespace] = [textOf(item.name) ?? String(item.type).replace(/_call$/, ''), textOf(item.namespace)];
  const name = namespace?.startsWith('mcp__') ? `${namespace.replace(/__$/, '')}__${own}` : own;
  const input = inputOf(item);
  return { type: 'call', id: textOf(item.call_id ?? item.id) ?? '', name, input, ...meaningOf(name, input, folder) };
}

/** `process` is set where the command goes on in the background. */
export function resultOf({ call_id: id, output: given }: Fields): { result: ResultStep; process: string | null } {
  const whole = textOf(given) ?? textIn(listOf(given).map(fieldsOf));
  const found = HEADER.exec(whole);
  const [header, wrapped] = [found?.index === 0 ? found[0] : '', parsed(whole)];
  const wrappedCode = fieldsOf(wrapped?.metadata).exit_code;
  const code = wrappedCode ?? /^(?:Process exited with code|Exit code:) (-?\d+)/m.exec(header)?.[1];
  const output = wrappedCode === undefined ? whole.slice(header.length).replace(/^\n/, '') : String(wrapped?.output);
  const hasFailed = header === '' ? FAILURE.test(output) : header.startsWith('Script failed');
  const isDenied = code === undefined && REFUSAL.test(output);
  const isError = isDenied || (code === undefined ? hasFailed : Number(code) !== 0);
  return {
    result: { type: 'result', id: textOf(id) ?? '', output, isError, isDenied },
    process: /^Process running with session ID (\d+)/m.exec(header)?.[1] ?? null,
  };
}

/** What a finished item says of its call. A call made by a script is recorded nowhere else. */
export function finishedCall(item: Fields): [CallStep, ResultStep] | null {
  const id = textOf(item.id) ?? '';
  const pair = (call: Omit<CallStep, 'type' | 'id'>, output: string): [CallStep, ResultStep] => [
    { type: 'call', id, ...call },
    { type: 'result', id, output, isError: item.status !== 'completed', isDenied: item.status === 'declined' },
  ];
  if (item.type === 'CommandExecution') {
    const [input, folder] = [{ cmd: commandLine(item.command) }, textOf(item.cwd)?.replace(/^file:\/\//, '')];
    return pair({ name: 'exec_command', input, kind: 'shell', folder }, textOf(item.aggregated_output) ?? '');
  }
  if (item.type === 'FileChange') {
    const changes = Object.entries(fieldsOf(item.changes));
    const files = changes.flatMap(([path, change]) => [path, textOf(fieldsOf(change).move_path) ?? []].flat());
    return pair({ name: 'apply_patch', input: { files }, ...editing(files) }, textOf(item.stderr || item.stdout) ?? '');
  }
  if (item.type !== 'McpToolCall') return null;
  const output = textOf(fieldsOf(item.error).message) ?? textIn(listOf(fieldsOf(item.result).content).map(fieldsOf));
  return pair({ name: `mcp__${item.server}__${item.tool}`, input: fieldsOf(item.arguments) }, output);
}

/** The to-do list that a call sets if it succeeds. A script's is read from its text, since Codex records it nowhere. */
export function tasksOf({ name, input }: CallStep): Task[] | null {
  if (name === 'update_plan') return Array.isArray(input.plan) ? toTasks(input.plan.map(fieldsOf)) : null;
  const [, ...plans] = name === CODE_MODE_TOOL ? (textOf(input.code) ?? '').split('tools.update_plan(') : [];
  const steps = Array.from(plans.at(-1)?.matchAll(PLAN_STEP) ?? [], ([, , step = '', status]) => ({
    step: step.replace(/\\(["'`\\])/g, '$1'),
    status,
  }));
  return steps.length > 0 ? toTasks(steps) : null;
}
