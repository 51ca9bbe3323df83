// opencode will not resume a session whose model it lacks, so a restored one is given a model that this machine has.
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'jsonc-parser';
import { readCache } from '../../store/cache-file.js';
import { type Fields, fieldsOf, listOf, textOf } from '../records.js';
import type { SessionDocument } from './document.js';
import { configFolder, stateFolder } from './layout.js';
import { findProgram, runOpencode } from './program.js';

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

/** The user's default, and then those that they have picked lately. */
function preferredModels(): Model[] {
  const { OPENCODE_CONFIG = '', OPENCODE_CONFIG_CONTENT = '' } = process.env;
  const files = ['opencode.jsonc', 'opencode.json', 'config.json'].map((name) => join(configFolder(), name));
  const texts = [OPENCODE_CONFIG, ...files].filter(existsSync).map((path) => readFileSync(path, 'utf8'));
  const defaults = [OPENCODE_CONFIG_CONTENT, ...texts].flatMap((text) => {
    const model = textOf(fieldsOf(parse(text.replace(/^\ufeff/, ''))).model) ?? '';
    return named(model.replace(/\{env:([^}]+)\}/g, (_all, name: string) => process.env[name] ?? ''));
  });
  const { recent } = readCache<Fields>(join(stateFolder(), 'model.json')) ?? {};
  return [...defaults, ...listOf(recent).flatMap(modelIn)];
}

/** Null if nothing is known of this machine's models. opencode is asked only where its settings name none. */
export function chooseModel(saved: Model | null, root: string): Model | null {
  let known = preferredModels();
  const program = known.length === 0 && findProgram();
  if (program) known = runOpencode(program, root, 'models').stdout.split('\n').flatMap(named);
  return saved && known.some((model) => nameOf(model) === nameOf(saved)) ? saved : (known[0] ?? null);
}
