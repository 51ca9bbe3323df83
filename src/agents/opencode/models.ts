// opencode will not resume a session whose model it lacks, so a restored one is given a model that this machine has.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'jsonc-parser';
import { replaceReferences } from '../../model/references.js';
import { readCache } from '../../store/cache-file.js';
import { type Fields, fieldsOf, listOf, textOf } from '../records.js';
import { sessionAt } from '../session-files.js';
import type { SessionDocument } from './document.js';
import { configFolder, LATER_SETTINGS, stateFolder } from './layout.js';
import { findProgram, runOpencode } from './program.js';
import { lookUp } from './rows.js';

export interface Model {
  providerID: string;
  modelID: string;
}

export const nameOf = ({ providerID, modelID }: Model): string => `${providerID}/${modelID}`;

function named(name: string): Model[] {
  const [, providerID, modelID] = /^([^/\s]+)\/(\S+)$/.exec(name.trim()) ?? [];
  return providerID && modelID ? [{ providerID, modelID }] : [];
}

function modelIn(value: unknown): Model[] {
  const { providerID, modelID } = fieldsOf(value);
  return typeof providerID === 'string' && typeof modelID === 'string'
    ? [{ ...fieldsOf(value), providerID, modelID }]
    : [];
}

export function lastModelOf({ messages }: SessionDocument): Model | null {
  return modelIn(messages.findLast(({ info }) => info.role === 'user')?.info.model)[0] ?? null;
}

/** The one that wins comes first. */
function settingsFor(root: string): Fields[] {
  const { OPENCODE_CONFIG = '', OPENCODE_CONFIG_CONTENT = '' } = process.env;
  const files = [
    ...[...LATER_SETTINGS, 'opencode.json'].map((name) => join(root, name)),
    OPENCODE_CONFIG,
    ...['opencode.jsonc', 'opencode.json', 'config.json'].map((name) => join(configFolder(), name)),
  ];
  const texts = files.filter((path) => sessionAt(path, '')).map((path) => readFileSync(path, 'utf8'));
  return [OPENCODE_CONFIG_CONTENT, ...texts].map((text) => fieldsOf(parse(text.replace(/^\ufeff/, ''))));
}

function defaultIn({ model }: Fields): Model[] {
  return named(replaceReferences(textOf(model) ?? '', ({ name }) => process.env[name] ?? ''));
}

function usedLately(): Model[] {
  const { recent } = readCache<Fields>(join(stateFolder(), 'model.json')) ?? {};
  const run = (lookUp((rows) => rows.lastModels()) ?? []).map(fieldsOf);
  return [...listOf(recent), ...run.map(({ id, providerID }) => ({ providerID, modelID: id }))].flatMap(modelIn);
}

/** The saved model if this machine has it, or else the one that a new session would get. Null if none is known. */
export function chooseModel(saved: Model | null, root: string): Model | null {
  const settings = settingsFor(root);
  const allowed = settings.find(({ enabled_providers: list }) => Array.isArray(list))?.enabled_providers;
  const isAllowed = ({ providerID }: Model): boolean => !allowed || listOf(allowed).includes(providerID);
  const known = [...settings.flatMap(defaultIn), ...usedLately()].filter(isAllowed);
  const hasSaved = (models: Model[]): boolean => saved !== null && models.map(nameOf).includes(nameOf(saved));
  // Asking takes seconds, so it is done only where the answer may matter.
  const program = (known.length === 0 || (saved && isAllowed(saved) && !hasSaved(known))) && findProgram();
  if (program) known.push(...runOpencode(program, root, 'models').stdout.split('\n').flatMap(named));
  return hasSaved(known) ? saved : (known[0] ?? null);
}
