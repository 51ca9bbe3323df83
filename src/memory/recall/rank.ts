// BM25 over a query's concepts. A first pass over the index picks candidates, and a second looks at each one's terms.
import type { RecallQuery } from '../../model/memory.js';
import type { Freshness } from '../freshness.js';
import type { Entry, Shelf } from '../shelf.js';
import { type Judged, judge, type Statistics, statisticsOf, strength } from './judge.js';
import { type Concept, readQuery } from './query.js';
import { indexedAs, indexState, LENGTHS, rowsHolding } from './word-index.js';

export interface Match extends Judged {
  shelf: Shelf;
  entry: Entry;
  staleBecause: string | null;
  /** How many memories it was chosen from. */
  among: number;
}

const WANTED_TYPE_BONUS = 1.08;
const STALE_PENALTY = 0.7;
const SPARE_CANDIDATES = 35;

function candidates(concepts: Concept[], rows: Map<string, number[]>, statistics: Statistics, limit: number): number[] {
  let size = 0;
  for (const list of rows.values()) size = Math.max(size, Math.floor((list.at(-1) ?? 0) / LENGTHS) + 1);
  const [scores, credited] = [new Float32Array(size), new Uint8Array(size)];
  const byLength = Float32Array.from({ length: LENGTHS }, (_, length) => strength(1, length, statistics));
  for (const [index, { weight, terms }] of concepts.entries()) {
    for (const [term, likeness] of terms) {
      const worth = weight * likeness * (statistics.rarity.get(term) ?? 0);
      for (const row of rows.get(term) ?? []) {
        const number = Math.floor(row / LENGTHS);
        if (credited[number] === index + 1) continue;
        credited[number] = index + 1;
        scores[number] = (scores[number] ?? 0) + worth * (byLength[row % LENGTHS] ?? 0);
      }
    }
  }
  // The newest first, so that it wins a tie.
  const best: number[] = [];
  for (let number = size - 1, floor = 0; number >= 0; number--) {
    if ((scores[number] ?? 0) <= floor || best.push(number) < 4 * limit) continue;
    best.sort((a, b) => (scores[b] ?? 0) - (scores[a] ?? 0)).length = limit;
    floor = scores[best[limit - 1] ?? 0] ?? 0;
  }
  return best.sort((a, b) => (scores[b] ?? 0) - (scores[a] ?? 0)).slice(0, limit);
}

/** Best first. The shelves are ranked as one, so that a small one's scores mean the same as a large one's. */
export function rank(all: readonly Shelf[], query: RecallQuery, limit: number, freshness: Freshness): Match[] {
  const filled = all.map((shelf) => ({ shelf, ...indexState(shelf) })).filter(({ memories }) => memories > 0);
  if (filled.length === 0) return [];
  const { concepts, wants } = readQuery(query);
  const terms = [...new Set(concepts.flatMap((concept) => concept.terms.map(([term]) => term)))];
  const lists = filled.map(
    ({ shelf }) => new Map(rowsHolding(shelf, terms).map((rows, at) => [terms[at] ?? '', rows])),
  );
  const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
  const memories = sum(filled.map((state) => state.memories));
  const holders = terms.map((term) => [term, sum(lists.map((rows) => rows.get(term)?.length ?? 0))] as const);
  const statistics = statisticsOf(holders, memories, sum(filled.map(({ length }) => length)));

  const judged = filled.flatMap(({ shelf }, at) =>
    indexedAs(shelf, candidates(concepts, lists[at] ?? new Map(), statistics, limit + SPARE_CANDIDATES)).map(
      (indexed) => ({
        shelf,
        number: indexed.number,
        ...judge(indexed, concepts, statistics),
      }),
    ),
  );
  const matches: Match[] = [];
  for (const { number, ...match } of judged.sort((a, b) => b.score - a.score || b.number - a.number)) {
    if (match.score * WANTED_TYPE_BONUS <= (matches[limit - 1]?.score ?? 0)) break;
    const [entry] = match.shelf.where('number = ?', number);
    if (entry?.state !== 'active') continue;
    const staleBecause = freshness.staleBecause(entry);
    const score = match.score * (entry.type === wants ? WANTED_TYPE_BONUS : 1) * (staleBecause ? STALE_PENALTY : 1);
    matches.push({ ...match, entry, staleBecause, score, among: memories });
    matches.sort((a, b) => b.score - a.score);
  }
  return matches.slice(0, limit);
}
