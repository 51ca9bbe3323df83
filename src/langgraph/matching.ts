// What the store's filters and namespace patterns mean.
import { isDeepStrictEqual } from 'node:util';
import type { ListNamespacesOperation, MatchCondition } from '@langchain/langgraph-checkpoint';
import { fieldsOf } from '../agents/records.js';
import { QuicksaveError } from '../model/errors.js';

/** Texts that are not numbers, such as dates, compare as texts. NaN where there is no order. */
function order(value: unknown, bound: unknown): number {
  const difference = Number(value) - Number(bound);
  if (!Number.isNaN(difference) || typeof value !== 'string' || typeof bound !== 'string') return difference;
  return value < bound ? -1 : Number(value > bound);
}

const isAmong = (value: unknown, list: unknown): boolean =>
  Array.isArray(list) && list.some((one) => isDeepStrictEqual(value, one));

const OPERATORS = new Map<string, (value: unknown, operand: unknown) => boolean>([
  ['$eq', (value, operand) => isDeepStrictEqual(value, operand)],
  ['$ne', (value, operand) => !isDeepStrictEqual(value, operand)],
  ['$gt', (value, operand) => order(value, operand) > 0],
  ['$gte', (value, operand) => order(value, operand) >= 0],
  ['$lt', (value, operand) => order(value, operand) < 0],
  ['$lte', (value, operand) => order(value, operand) <= 0],
  ['$in', isAmong],
  ['$nin', (value, operand) => !isAmong(value, operand)],
]);

export function filterFrom(filter: Record<string, unknown>): (value: unknown) => boolean {
  const tests = Object.entries(filter).flatMap(([key, wanted]) => {
    const given = Object.entries(fieldsOf(wanted));
    const conditions = given.some(([name]) => name.startsWith('$')) ? given : [['$eq', wanted] as const];
    return conditions.map(([name, operand]) => {
      const operator = OPERATORS.get(name);
      if (operator) return (value: unknown) => operator(fieldsOf(value)[key], operand);
      const hint = `Use one of ${[...OPERATORS.keys()].join(', ')}.`;
      throw new QuicksaveError('bad-argument', `A filter has no operator "${name}".`, hint);
    });
  });
  return (value) => tests.every((test) => test(value));
}

function fits(namespace: readonly string[], { matchType, path }: MatchCondition): boolean {
  const start = matchType === 'prefix' ? 0 : namespace.length - path.length;
  return path.length <= namespace.length && path.every((label, at) => label === '*' || label === namespace[start + at]);
}

/** The labels that every namespace in the answer starts with. */
export function knownPrefix({ matchConditions = [] }: ListNamespacesOperation): string[] {
  const path = matchConditions.find(({ matchType }) => matchType === 'prefix')?.path ?? [];
  return path.includes('*') ? path.slice(0, path.indexOf('*')) : path;
}

export function chooseNamespaces(
  all: readonly string[][],
  { matchConditions = [], maxDepth, offset = 0, limit }: ListNamespacesOperation,
): string[][] {
  const chosen = all
    .filter((namespace) => matchConditions.every((condition) => fits(namespace, condition)))
    .map((namespace) => namespace.slice(0, maxDepth));
  return [...new Map(chosen.map((namespace) => [JSON.stringify(namespace), namespace])).values()]
    .sort((a, b) => a.join(':').localeCompare(b.join(':')))
    .slice(offset)
    .slice(0, limit);
}
