// What one of Gemini CLI's messages says.
import { OUR_TEXT } from '../../model/hook.js';
import type { CallStep, ResultStep } from '../../model/step.js';
import type { ToolCall } from '../../model/turn.js';
import { type Fields, fieldsOf, listOf, parseRecord, textOf } from '../records.js';
import { SHELL_TOOL, SUMMARY_TAKEN } from './layout.js';
import { shellEnding, unwrapped } from './shell-output.js';

const KINDS = new Map<string, ToolCall['kind']>([
  ['read_file', 'read'],
  ['write_file', 'edit'],
  ['replace', 'edit'],
  [SHELL_TOOL, 'shell'],
  ['invoke_agent', 'delegate'],
]);
/** Gemini CLI escapes the brackets within it, so it never nests. */
const HOOK_CONTEXT = /(?:(?<!\s)\s+)?<hook_context>([^<]*)<\/hook_context>/g;
const REFUSAL =
  /^(Tool execution (blocked|denied|for .* requires user confirmation)|\[Operation Cancelled\].*User denied)/;

export function partsOf(content: unknown): Fields[] {
  return [content].flat().map((part) => (typeof part === 'string' ? { text: part } : fieldsOf(part)));
}

export function textIn(content: unknown, between = ''): string {
  return partsOf(content)
    .flatMap(({ text, thought }) => (thought ? [] : (textOf(text) ?? [])))
    .join(between);
}

export const isSessionContext = ({ content }: Fields): boolean => textIn(content).startsWith('<session_context>');

export const isSummaryTaken = ({ type, content }: Fields): boolean =>
  type === 'gemini' && textIn(content) === SUMMARY_TAKEN;

/** A resume drops a prompt that starts like a command, though it may only start with a path. */
export const looksLikeCommand = (text: string): boolean => /^\s*[/?]/.test(text);

export function promptIn(content: unknown): string {
  return textIn(content, '\n').replace(HOOK_CONTEXT, '').trim();
}

export function briefingsIn(text: string): string[] {
  return Array.from(text.matchAll(HOOK_CONTEXT), ([, inner = '']) => inner)
    .filter((inner) => inner.includes(OUR_TEXT))
    .map((inner) => inner.slice(inner.indexOf(OUR_TEXT)).replaceAll('&lt;', '<').replaceAll('&gt;', '>'));
}

export function callOf({ id, name: given, args }: Fields): CallStep {
  const [name, input] = [textOf(given) ?? '', fieldsOf(args)];
  const target = textOf(input.dir_path) !== null && name === 'list_directory' ? String(input.dir_path) : undefined;
  return { type: 'call', id: textOf(id) ?? name, name, input, kind: KINDS.get(name), target };
}

export function responseText({ response }: Fields): string {
  const { output, error } = fieldsOf(response);
  return textOf(output) ?? textOf(error) ?? JSON.stringify(response ?? '');
}

/** From a `functionResponse`. */
export function resultOf(response: Fields, hasFailed = false): ResultStep {
  const name = textOf(response.name) ?? '';
  const text = responseText(response).replace(HOOK_CONTEXT, '');
  const shell = name === SHELL_TOOL ? shellEnding(text) : null;
  const isError =
    hasFailed || 'error' in fieldsOf(response.response) || shell?.outcome === 'failed' || shell?.outcome === 'unknown';
  const output = shell?.output ?? unwrapped(text);
  return { type: 'result', id: textOf(response.id) ?? name, output, isError, isDenied: isError && REFUSAL.test(text) };
}

/** What the user chose when the model asked. An answer names its question only by its place. */
export function answersIn({ questions }: Fields, output: string): string[] {
  const answers = fieldsOf(parseRecord(Buffer.from(output))?.answers);
  return listOf(questions).flatMap((asked, at) =>
    answers[at] ? `${answers[at]} (in answer to: ${fieldsOf(asked).question})` : [],
  );
}

/** The response that a call carries once it has ended. After an edit of the log it holds those of its whole batch. */
export function responseIn({ id, name, result }: Fields): Fields | null {
  if (typeof result === 'string') return { id, name, response: { output: result } };
  const responses = listOf(result).flatMap((part) => [fieldsOf(part).functionResponse ?? []].flat().map(fieldsOf));
  const own = responses.find((response) => response.id === id) ?? responses[0];
  return own ? { ...own, id, name } : null;
}
