// How well one memory answers a query.
import type { Concept } from './query.js';
import type { Indexed } from './word-index.js';

export interface Statistics {
  rarity: Map<string, number>;
  /** The rarity of a term that one memory has. */
  rarest: number;
  meanLength: number;
}

/** Apart from the score, these count in telling words: 1 is a word that no other memory has. */
export interface Judged {
  score: number;
  /** How many the query has. */
  asked: number;
  /** How many the memory shares with it, and the most that any one word gives. */
  evidence: number;
  strongest: number;
  /** The share of the query's words that it has. */
  coverage: number;
  /** The most that any file in play gives. */
  fileEvidence: number;
}

const SATURATION = 0.9;
const LENGTH_EFFECT = 0.4;
const TITLE_WEIGHT = 2;
const PHRASE_BONUS = 1.25;

/** Rarity is judged as if there were this many more memories, so that it means something when there are few. */
const UNSEEN_MEMORIES = 20;

/** `holders` says how many of the memories have each term, and `length` is that of them all. */
export function statisticsOf(holders: (readonly [string, number])[], memories: number, length: number): Statistics {
  const rarityOf = (count: number): number => Math.log((memories + UNSEEN_MEMORIES) / (count + 0.5));
  return {
    rarity: new Map(holders.filter(([, count]) => count > 0).map(([term, count]) => [term, rarityOf(count)])),
    rarest: rarityOf(1),
    meanLength: Math.max(length / memories, 1),
  };
}

export function strength(occurrences: number, length: number, { meanLength }: Statistics): number {
  return (
    (occurrences * (SATURATION + 1)) /
    (occurrences + SATURATION * (1 - LENGTH_EFFECT + (LENGTH_EFFECT * length) / meanLength))
  );
}

function occurrences(terms: string, wanted: string): number {
  let found = 0;
  for (let at = terms.indexOf(wanted); at !== -1 && found < 10; at = terms.indexOf(wanted, at + 1)) found++;
  return found;
}

export function judge({ title, rest, length }: Indexed, concepts: Concept[], statistics: Statistics): Judged {
  const judged = { score: 0, asked: 0, evidence: 0, strongest: 0, coverage: 0, fileEvidence: 0 };
  const credited = new Set<string>();
  for (const { weight, terms, follows, isFile } of concepts) {
    let best = { term: '', likeness: 0, worth: 0 };
    for (const [term, likeness] of terms) {
      const rarity = statistics.rarity.get(term);
      // One word of the memory does not stand in for several of the query's.
      if (!rarity || (likeness < 1 && credited.has(term))) continue;
      const found = TITLE_WEIGHT * occurrences(title, ` ${term} `) + occurrences(rest, ` ${term} `);
      const worth = likeness * rarity * strength(found, length, statistics);
      if (worth > best.worth) best = { term, likeness, worth };
    }
    if (!isFile) judged.asked += weight ** 2;
    if (best.worth === 0) continue;
    credited.add(best.term);
    const phrase = ` ${follows} ${best.term} `;
    const isPhrase = follows !== null && (title.includes(phrase) || rest.includes(phrase));
    judged.score += weight * best.worth * (isPhrase ? PHRASE_BONUS : 1);
    const evidence = (weight ** 2 * best.worth) / statistics.rarest;
    if (isFile) judged.fileEvidence = Math.max(judged.fileEvidence, evidence);
    else {
      judged.evidence += evidence;
      judged.strongest = Math.max(judged.strongest, evidence);
      judged.coverage += weight ** 2 * Math.min(best.likeness, 1);
    }
  }
  return { ...judged, coverage: judged.coverage / Math.max(judged.asked, 1) };
}
