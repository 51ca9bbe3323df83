// All that the page can ask for. Each checks its input, and makes a call of the library.
import { z } from 'zod';
import type { Project } from '../project/project.js';

type Call<Input, Result> = (project: Project, input: Input, signal: AbortSignal) => Promise<Result>;

function operation<Shape extends z.ZodRawShape, Result>(
  fields: Shape,
  call: Call<z.infer<z.ZodObject<Shape>>, Result>,
) {
  const shape = z.strictObject(fields);
  const checked: Call<z.input<typeof shape>, Result> = (project, input, signal) =>
    call(project, shape.parse(input) as z.infer<z.ZodObject<Shape>>, signal);
  return checked;
}

/** Only an id, since a name could also be taken for a file's. */
export const saveId = z.string().regex(/^[0-9a-f]{24}$/);
const text = z.string();
const flag = z.boolean().optional();
const only = z.enum(['manual', 'auto', 'safety', 'named', 'passed', 'failed', 'effects']);

export const OPERATIONS = {
  revision: operation({}, async ({ browse, root }) => ({ root, revision: await browse.revision() })),
  cards: operation(
    {
      after: saveId.optional(),
      text: text.optional(),
      agent: text.optional(),
      only: only.optional(),
      limit: z.number().optional(),
    },
    ({ browse }, query) => browse.cards(query),
  ),
  show: operation({ save: saveId }, (project, { save }) => project.show(save)),
  turns: operation({ save: saveId, before: z.int().optional() }, ({ browse }, { save, before }) =>
    browse.turns(save, { before }),
  ),
  usage: operation({ save: saveId }, ({ browse }, { save }) => browse.usage(save)),
  changes: operation({ save: saveId, against: saveId.nullish() }, ({ browse }, { save, against }) =>
    browse.changes(save, against),
  ),
  brief: operation({ save: saveId }, async (project, { save }, signal) =>
    (await project.show(save)).session
      ? (await project.load(save, { fresh: true, replace: true, dryRun: true, signal })).brief
      : (await project.brief(save)).text,
  ),
  travel: operation({ save: saveId, full: flag }, (project, options, signal) =>
    project.export({ ...options, dryRun: true, signal }),
  ),

  save: operation({ slot: text.optional(), message: text.optional() }, (project, options) => project.save(options)),
  name: operation({ save: saveId, slot: text }, (project, { save, slot }) => project.name(save, slot)),
  load: operation(
    { save: saveId, agent: text.optional(), merge: flag, replace: flag, dryRun: flag },
    (project, { save, ...options }) => project.load(save, options),
  ),
  undo: operation({ replace: flag, dryRun: flag }, (project, options) => project.undo(options)),

  memories: operation({ text }, ({ memory }, query) =>
    query.text.trim() ? memory.search(query.text, { limit: 100 }) : memory.list(),
  ),
  remember: operation({ text, title: text.optional() }, ({ memory }, input) =>
    memory.add(input.text, { title: input.title }),
  ),
  editMemory: operation(
    { id: text, text, title: text, was: z.strictObject({ title: text, body: text }) },
    ({ memory }, { id, text: body, ...options }) => memory.edit(id, body, options),
  ),
  settleMemory: operation({ id: text, as: z.enum(['confirm', 'forget', 'restore']) }, ({ memory }, { id, as }) =>
    memory[as](id),
  ),
  proposals: operation({}, ({ memory }) => memory.review()),
  settleProposal: operation({ id: text, as: z.enum(['accept', 'dismiss']) }, async ({ memory }, { id, as }) =>
    memory[as]([id]),
  ),

  effects: operation({}, ({ effects }) => effects.list()),
  resolveEffect: operation({ id: text, state: z.enum(['done', 'failed']) }, ({ effects }, { id, state }) =>
    effects.resolve(id, state),
  ),

  runs: operation({}, ({ runs }) => runs.list()),
  run: operation({ folder: text }, ({ runs }, { folder }) => runs.details(folder)),
};

export type Operations = typeof OPERATIONS;
