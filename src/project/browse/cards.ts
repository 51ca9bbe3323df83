import { entriesWhere, toEffect } from '../../effects/tables.js';
import type { Card, CardPage, CardQuery } from '../../model/browse.js';
import { QuicksaveError } from '../../model/errors.js';
import type { SqlValue } from '../../model/storage.js';
import { soundManifest } from '../../saves/capture.js';
import type { SessionManifest } from '../../sessions/manifest.js';
import type { StoreDraft } from '../../store/store-draft.js';
import { nearestAncestors } from '../history.js';
import type { ProjectSite } from '../project-site.js';

const MOST_WORDS = 20;

const field = (path: string): string => `envelope ->> '$.metadata.${path}'`;

const ONLY: Record<NonNullable<CardQuery['only']>, string> = {
  manual: `${field('kind')} = 'manual'`,
  auto: `${field('kind')} = 'auto'`,
  safety: `${field('kind')} = 'safety'`,
  named: 'id IN (SELECT save_id FROM slots)',
  passed: `${field('summary.check.passed')} = 1`,
  failed: `${field('summary.check.passed')} = 0`,
  effects: 'id IN (SELECT save_id FROM effects WHERE ran)',
};

const LABELS = `concat_ws(' ', id, (SELECT name FROM slots WHERE save_id = id),
  ${['message', 'machine', 'summary.prompt', 'summary.workspace.branch'].map(field).join(', ')})`;

/** SQLite's own matching knows the case of ASCII letters only. */
function globFor(word: string): string {
  const classOf = (letter: string): string =>
    [...new Set([letter, letter.toLowerCase(), letter.toUpperCase()])].filter((one) => [...one].length === 1).join('');
  return `*${word.replace(/[\p{L}*?[]/gu, (letter) => `[${classOf(letter)}]`)}*`;
}

export function requireLimit(limit: number, most: number): void {
  if (!Number.isInteger(limit) || limit < 1 || limit > most)
    throw new QuicksaveError('bad-argument', `A page has 1 to ${most} entries.`, 'Ask for more pages instead.');
}

function idsFor(draft: StoreDraft, { after, text = '', agent, only }: CardQuery, limit: number): string[] {
  const conditions: [string, ...SqlValue[]][] = [['envelope IS NOT NULL']];
  if (after !== undefined)
    conditions.push(['(created_at, seq) < (SELECT created_at, seq FROM saves WHERE id = ?)', after]);
  // A damaged envelope must not stop a search of the others.
  if (only !== undefined || agent !== undefined || text.trim() !== '') conditions.push(['json_valid(envelope)']);
  if (only !== undefined) conditions.push([Object.hasOwn(ONLY, only) ? ONLY[only] : 'false']);
  if (agent !== undefined) conditions.push([`${field('summary.session.agent')} = ?`, agent]);
  for (const glob of text.split(/\s+/).filter(Boolean).slice(0, MOST_WORDS).map(globFor))
    conditions.push([
      `(${LABELS} GLOB ? OR id IN (SELECT save_id FROM turn_results WHERE prompt GLOB ? OR reply GLOB ?))`,
      ...[glob, glob, glob],
    ]);
  const query = `SELECT id FROM saves WHERE ${conditions.map(([sql]) => sql).join(' AND ')} ORDER BY created_at DESC, seq DESC LIMIT ?`;
  return draft.all<{ id: string }>(query, ...conditions.flatMap(([, ...values]) => values), limit).map(({ id }) => id);
}

export function cardPage(site: ProjectSite, draft: StoreDraft, query: CardQuery): CardPage {
  const { limit = 50 } = query;
  requireLimit(limit, 500);
  const timeline = site.timeline();
  const found = idsFor(draft, query, limit + 1);
  const ids = found.slice(0, limit);
  const effects = entriesWhere(draft, 'ran AND save_id IN (SELECT value FROM json_each(?))', JSON.stringify(ids));
  const counts = new Map<string, number>();
  const compactionsIn = (id: string): number => {
    const read = () => soundManifest(timeline.readIfSound(id)?.envelope, site.sessions, draft.objects);
    const count = counts.get(id) ?? (read() as SessionManifest | null)?.facts.boundaries ?? 0;
    counts.set(id, count);
    return count;
  };
  const cards = ids.flatMap((id): Card[] => {
    const stored = timeline.readIfSound(id);
    if (!stored) return [];
    const save = timeline.describe(stored);
    const follows = nearestAncestors(timeline, save, (one) => timeline.has(one));
    const compactions = Math.max(compactionsIn(id) - Math.max(0, ...follows.map(compactionsIn)), 0);
    return [{ save, follows, compactions, effects: effects.filter(({ saveId }) => saveId === id).map(toEffect) }];
  });
  const slots = Object.fromEntries(timeline.slots().map(({ id, name }) => [id, name]));
  return { cards, next: found.length > limit ? (ids.at(-1) ?? null) : null, head: timeline.head(), slots };
}
