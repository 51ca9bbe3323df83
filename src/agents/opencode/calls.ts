// A tool part holds both the call and its result.
import type { CallStep, Step } from '../../model/step.js';
import { isOurRefusal } from '../module-hooks.js';
import { type Fields, fieldsOf, listOf, textOf } from '../records.js';
import { patchedFiles, toTasks } from '../tool-calls.js';

const KINDS = new Map<unknown, CallStep['kind']>([
  ['bash', 'shell'],
  ['read', 'read'],
  ['edit', 'edit'],
  ['write', 'edit'],
  ['multiedit', 'edit'],
  ['apply_patch', 'edit'],
  ['task', 'delegate'],
]);
const REJECTED =
  /^The user rejected permission to use this specific tool call(?:\.| with the following feedback: (.*))/s;
const RULED_OUT = /^The user has specified a rule which prevents/;

export function callOf({ callID, tool, state }: Fields): Step {
  const input = fieldsOf(fieldsOf(state).input);
  const files = patchedFiles(textOf(input.patchText) ?? '');
  const call = { id: textOf(callID) ?? '', name: textOf(tool) ?? '', input, kind: KINDS.get(tool) };
  return { type: 'call', ...call, ...(files.length > 0 && { files, target: files[0] }) };
}

/** Whether the user said no and gave no reason, which ends the turn. */
export function isRejected({ state }: Fields): boolean {
  const rejection = REJECTED.exec(textOf(fieldsOf(state).error) ?? '');
  return rejection !== null && rejection[1] === undefined;
}

function failureOf(id: string, error: string): Step[] {
  const rejection = REJECTED.exec(error);
  const isDenied = rejection !== null || RULED_OUT.test(error) || isOurRefusal(error);
  const feedback: Step[] = rejection?.[1] ? [{ type: 'remark', text: rejection[1] }] : [];
  return [{ type: 'result', id, output: error, isError: true, isDenied }, ...feedback];
}

export function resultOf({ callID, tool, state }: Fields): Step[] {
  const [id, { status, input, output, error, metadata, attachments }] = [textOf(callID) ?? '', fieldsOf(state)];
  if (status === 'error') return failureOf(id, textOf(error) ?? '');
  // What it makes of a call to a tool that its rules have taken away.
  if (tool === 'invalid') return [{ type: 'result', id, output: textOf(output) ?? '', isError: true }];
  const { exit = 0, answers } = fieldsOf(metadata);
  // A command that fails still counts as completed, and one that was stopped has a null exit code.
  const steps: Step[] = [{ type: 'result', id, output: textOf(output) ?? '', isError: tool === 'bash' && exit !== 0 }];
  if (tool === 'todowrite') steps.push({ type: 'tasks', tasks: toTasks(listOf(fieldsOf(input).todos).map(fieldsOf)) });
  for (const [at, answer] of listOf(tool === 'question' ? answers : []).entries()) {
    const [chosen, question] = [listOf(answer).join(', '), fieldsOf(listOf(fieldsOf(input).questions)[at]).question];
    if (chosen) steps.push({ type: 'remark', text: question ? `${chosen} (in answer to: ${question})` : chosen });
  }
  return [...steps, ...listOf(attachments).map((): Step => ({ type: 'omitted', what: 'attachment' }))];
}
