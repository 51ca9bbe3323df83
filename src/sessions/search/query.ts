import { inflateRawSync } from 'node:zlib';
import { TRANSCRIPT } from '../../model/agent.js';
import { escapeRegExp, headOf, tailOf } from '../../model/text.js';
import type { Passage } from '../../model/turn.js';
import type { Database } from '../../store/database.js';
import { matchExpression } from '../../store/search-terms.js';

export interface SearchHit {
  session: string;
  turn: number;
  /** The part of the passage that matches best. */
  text: string;
  agent: string;
  kind: Passage['kind'];
  at: string | null;
}

type Row = Omit<SearchHit, 'text'> & { id: number; name: string };

const EXCERPT_LENGTH = 400;
const LEAD_LENGTH = 120;
const MAX_MATCHES = 2000;

/** What people and agents said counts for more than what tools printed. */
const WEIGHT = `CASE kind WHEN 'prompt' THEN 2 WHEN 'reply' THEN 1.5 WHEN 'call' THEN 1.2 ELSE 1 END`;

/** Of equal text, the weightiest and then the latest place comes first. */
const BEST_PASSAGES = `
  WITH found AS MATERIALIZED (
    SELECT rowid AS id, rank * (SELECT max(${WEIGHT}) FROM passages WHERE passages.text = words.rowid) AS score
    FROM words WHERE words MATCH ? ORDER BY score, id DESC LIMIT ?)
  SELECT found.id, agent, session, name, turn, kind, at FROM found
  JOIN passages ON passages.text = found.id JOIN sources ON sources.id = passages.source
  ORDER BY score, ${WEIGHT} DESC, at DESC`;

/** A subagent's transcript has no turns of its own, so its passages count under the turn that was running. */
const TURN_AT = `SELECT max(turn) AS turn FROM passages JOIN sources ON sources.id = source
  WHERE agent = ? AND session = ? AND name = '${TRANSCRIPT}' AND at <= ?`;

/** The stretch with the most of the words in it. Their endings are let go, as the index lets them go. */
function excerpt(whole: string, words: readonly string[]): string {
  const text = whole.replace(/\s+/g, ' ').trim();
  const stems = words.map((word) => (/^[a-z]{5,}$/i.test(word) ? word.replace(/(ing|ed|es|s|ion|e|y)$/i, '') : word));
  const pattern = new RegExp(stems.map(escapeRegExp).join('|'), 'gi');
  const matches: { at: number; word: string }[] = [];
  for (const { index, 0: word } of text.matchAll(pattern)) {
    if (matches.push({ at: index, word: word.toLowerCase() }) === MAX_MATCHES) break;
  }
  let best = { at: 0, variety: 0 };
  for (const [index, { at }] of matches.entries()) {
    const near = matches.slice(index, index + 20).filter((match) => match.at < at + EXCERPT_LENGTH - LEAD_LENGTH);
    const variety = new Set(near.map(({ word }) => word)).size;
    if (variety > best.variety) best = { at, variety };
  }
  if (text.length <= EXCERPT_LENGTH) return text;
  const lead = tailOf(text.slice(0, best.at), LEAD_LENGTH);
  const rest = headOf(text.slice(best.at), EXCERPT_LENGTH - lead.length);
  return (
    lead + (rest === '…' ? `${text.slice(best.at, best.at + LEAD_LENGTH).replace(/[\ud800-\udbff]$/, '')}…` : rest)
  );
}

/** Passages with all of the words come first, then those with some. */
export function queryIndex(index: Database, words: readonly string[], limit: number): SearchHit[] {
  const hits = new Map<number, SearchHit>();
  for (const need of ['all', 'any'] as const) {
    const rows = hits.size < limit ? index.all<Row>(BEST_PASSAGES, matchExpression(words, need), limit * 2) : [];
    for (const { id, name, agent, session, turn, kind, at } of rows) {
      if (hits.has(id) || hits.size === limit) continue;
      const packed = index.get<{ packed: Uint8Array }>('SELECT packed FROM texts WHERE id = ?', id)?.packed;
      const during = name === TRANSCRIPT ? turn : index.get<{ turn: number | null }>(TURN_AT, agent, session, at)?.turn;
      const text = excerpt(packed ? inflateRawSync(packed).toString() : '', words);
      hits.set(id, { session, turn: during ?? 0, text, agent, kind, at });
    }
  }
  return [...hits.values()];
}
