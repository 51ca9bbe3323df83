// All that a sandboxed command can have done outside its sandbox. None of it changes the user's files or runs the caller's command.
import { type Fields, fieldsOf, listOf, textOf } from '../../agents/records.js';
import type { AddOptions, ListOptions, RecallOptions } from '../memory/api.js';
import type { Project } from '../project.js';
import { sandboxed } from './refusal.js';

type Operation = (project: Project, first: unknown, second: unknown) => Promise<unknown>;

const optional = (value: unknown): string | undefined => textOf(value) ?? undefined;
const limitIn = ({ limit }: Fields): number | undefined => (limit === undefined ? undefined : Number(limit));
const filesIn = ({ files }: Fields): string[] => listOf(files).map(String);

/** The library checks the values themselves. */
function textsIn<Options>(options: unknown, ...keys: (keyof Options & string)[]): Options {
  return Object.fromEntries(keys.map((key) => [key, optional(fieldsOf(options)[key])])) as Options;
}

function recallOptions(options: unknown): RecallOptions {
  return { limit: limitIn(fieldsOf(options)), files: filesIn(fieldsOf(options)) };
}

const save: Operation = (project, options) => {
  if (fieldsOf(options).session !== undefined) throw sandboxed('from there it saves only the calling session');
  return project.save(textsIn<{ slot?: string; message?: string }>(options, 'slot', 'message'));
};

const addMemory: Operation = (project, text, given) => {
  const options = textsIn<AddOptions>(given, 'title', 'type', 'scope', 'expires', 'supersedes');
  if (![undefined, 'project', 'local'].includes(options.scope))
    throw sandboxed("from there a memory's scope can only be project or local");
  return project.memory.add(String(text), { ...options, files: filesIn(fieldsOf(given)) });
};

/** By their names in the library. `effects.runOnce` is served apart, since its command runs on the other side. */
export const OPERATIONS = new Map<string, Operation>([
  ['save', save],
  ['status', (project) => project.status()],
  ['list', (project) => project.list()],
  ['timeline', (project) => project.timeline()],
  ['show', (project, name) => project.show(optional(name))],
  ['diff', (project, from, to) => project.diff(optional(from), optional(to))],
  ['brief', (project, name) => project.brief(optional(name))],
  ['search', (project, text, options) => project.search(String(text), { limit: limitIn(fieldsOf(options)) })],
  ['sessions.list', (project) => project.sessions.list()],
  ['sessions.show', (project, id) => project.sessions.show(optional(id))],
  ['effects.list', (project) => project.effects.list()],
  ['memory.add', addMemory],
  ['memory.show', (project, id) => project.memory.show(String(id))],
  ['memory.search', (project, text, options) => project.memory.search(String(text), recallOptions(options))],
  ['memory.recall', (project, text, options) => project.memory.recall(String(text), recallOptions(options))],
  [
    'memory.list',
    (project, options) =>
      project.memory.list({ ...textsIn<ListOptions>(options, 'scope', 'type'), all: fieldsOf(options).all === true }),
  ],
]);
