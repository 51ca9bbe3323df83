// What Claude Code's own tools mean.
import { headOf, wordsOf } from '../../model/text.js';
import type { Task, ToolCall } from '../../model/turn.js';
import { type Fields, fieldsOf, listOf, textOf, textsOf } from '../records.js';
import { MAX_TASKS, toTask, toTasks, toToolCall } from '../tool-calls.js';
import { MAX_PLAN_LENGTH } from '../turn-log.js';
import type { BareReason } from './refusals.js';

const KINDS = new Map<string, ToolCall['kind']>([
  ['Read', 'read'],
  ['NotebookRead', 'read'],
  ['Write', 'edit'],
  ['Edit', 'edit'],
  ['MultiEdit', 'edit'],
  ['NotebookEdit', 'edit'],
  ['Bash', 'shell'],
  ['Monitor', 'shell'],
  ['PowerShell', 'shell'],
  ['Agent', 'delegate'],
  ['Task', 'delegate'],
]);
const BOOKKEEPING_TOOLS = new Set(['TodoWrite', 'TaskCreate', 'TaskUpdate', 'ExitPlanMode']);
const MAX_DOUBTFUL_LENGTH = 300;
const REASON_FOR_REFUSAL = /(?:reason for the rejection|the user said):\s*([\s\S]+)/;

export function callOf(block: Fields, folder?: string): ToolCall {
  const [id, name] = [textOf(block.id) ?? '', textOf(block.name) ?? ''];
  return toToolCall({ id, name, input: fieldsOf(block.input), kind: KINDS.get(name), folder });
}

export function outputOf({ content }: Fields): string {
  return textOf(content) ?? textsOf(listOf(content).map(fieldsOf)).join('\n');
}

/** Each sentence is in quotes, which makes one sentence of them all, so that no excerpt parts them from the doubt. */
function inDoubt(text: string, what: string): string {
  const sentences = text.trim().split(/(?<=[.!?])\s+|\s*\n\s*/);
  const quoted = wordsOf(`"${sentences.join('" "')}"`, MAX_DOUBTFUL_LENGTH);
  return `${quoted} (either the call's error or the user's reason for refusing it, the record does not say which: ${what})`;
}

/** What the user said by way of a call's result: answers to a question, or a reason for refusing. */
export function remarksIn(call: ToolCall, output: string, record: Fields, bare: BareReason): string[] {
  const what = `${call.name} ${headOf(call.target, 60)}`;
  if (bare === 'possible') return [inDoubt(output, what)];
  if (call.denied) {
    const reason = (bare ? output : REASON_FOR_REFUSAL.exec(output)?.[1])?.trim();
    return reason ? [`${reason} (on refusing ${what})`] : [];
  }
  const answers = call.name === 'AskUserQuestion' ? fieldsOf(fieldsOf(record.toolUseResult).answers) : {};
  return Object.entries(answers).map(([question, answer]) => `${String(answer)} (in answer to: ${question})`);
}

/** The part of a call's input that counts once the call has succeeded, or null for most tools. */
export function bookkeepingOf(block: Fields): Fields | null {
  if (!BOOKKEEPING_TOOLS.has(textOf(block.name) ?? '')) return null;
  const { todos, subject, status, taskId, plan } = fieldsOf(block.input);
  return { todos, subject, status, taskId, plan: textOf(plan) && headOf(String(plan), MAX_PLAN_LENGTH) };
}

/** The to-do list after a call that succeeded, or null if the call left it alone. */
export function tasksAfter(tasks: readonly Task[], name: string, input: Fields, output: string): Task[] | null {
  if (name === 'TodoWrite' && Array.isArray(input.todos)) return toTasks(input.todos.map(fieldsOf));
  if (name === 'TaskCreate') {
    const id = /#(\w+)/.exec(output)?.[1] ?? String(tasks.length + 1);
    return [...tasks.filter((task) => task.id !== id), toTask(input, id)].slice(-MAX_TASKS);
  }
  if (name !== 'TaskUpdate') return null;
  return tasks.flatMap((task) => {
    if (task.id !== String(input.taskId)) return [task];
    if (input.status === 'deleted') return [];
    const given = toTask(input, task.id);
    return [{ ...task, subject: given.subject || task.subject, status: input.status ? given.status : task.status }];
  });
}
