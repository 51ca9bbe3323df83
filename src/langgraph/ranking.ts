// Ranks items by a query's words as memories are, though over no index that an agent could be served from.
import type { StoredItem } from '../app-state/lasting/items.js';
import { judge, statisticsOf } from '../memory/recall/judge.js';
import { readQuery } from '../memory/recall/query.js';
import { wordsIn } from '../memory/recall/terms.js';

function textsIn(value: unknown): string[] {
  if (typeof value !== 'object' || value === null) return [String(value)];
  return [...(Array.isArray(value) ? [] : Object.keys(value)), ...Object.values(value).flatMap(textsIn)];
}

const termsIn = (texts: string[]): string[] => wordsIn(texts.join('\n')).map(({ term }) => term);

/** 0 for one that has none of the words. */
export function scoresOf(items: readonly StoredItem[], query: string): number[] {
  const { concepts } = readQuery({ text: query });
  const indexed = items.map(({ namespace, key, value }, number) => {
    const [title, rest] = [termsIn([...namespace, key]), termsIn(textsIn(value))];
    return { number, length: title.length + rest.length, title: ` ${title.join(' ')} `, rest: ` ${rest.join(' ')} ` };
  });
  const holders = concepts.flatMap(({ terms }) =>
    terms.map(([term]): [string, number] => [
      term,
      indexed.filter(({ title, rest }) => title.includes(` ${term} `) || rest.includes(` ${term} `)).length,
    ]),
  );
  const statistics = statisticsOf(
    holders,
    items.length,
    indexed.reduce((sum, { length }) => sum + length, 0),
  );
  return indexed.map((one) => judge(one, concepts, statistics).score);
}
