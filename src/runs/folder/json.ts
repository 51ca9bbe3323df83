import { messageOf } from '../../model/errors.js';
import { isMostlyBrackets } from '../../model/json-size.js';
import { MAX_JSON_DEPTH } from '../../model/limits.js';
import { wordsOf } from '../../model/text.js';
import { unusable } from './files.js';

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

const isDeeperThan = (value: unknown, depth: number): boolean =>
  typeof value === 'object' &&
  value !== null &&
  (depth === 0 || Object.values(value).some((inner) => isDeeperThan(inner, depth - 1)));

export function parseJson(name: string, text: string): unknown {
  if (isMostlyBrackets(Buffer.from(text))) throw unusable(`${name} has too many objects and lists`);
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    throw unusable(`${name} is invalid JSON: ${wordsOf(messageOf(error), 200)}`);
  }
  if (isDeeperThan(value, MAX_JSON_DEPTH)) throw unusable(`${name} is nested more than ${MAX_JSON_DEPTH} deep`);
  return value;
}

export function stateIn(text: string): Record<string, unknown> {
  const state = parseJson('state.json', text);
  if (!isObject(state)) throw unusable('state.json must be a JSON object');
  return state;
}
