import { messageOf } from '../../model/errors.js';
import { oneLine } from '../../model/text.js';
import { unusable } from './files.js';

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function parseJson(name: string, text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw unusable(`${name} is invalid JSON: ${oneLine(messageOf(error), 200)}`);
  }
}

export function stateIn(text: string): Record<string, unknown> {
  const state = parseJson('state.json', text);
  if (!isObject(state)) throw unusable('state.json must be a JSON object');
  return state;
}
