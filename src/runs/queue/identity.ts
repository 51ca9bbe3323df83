// A key makes the same id on every machine, so different prompts can come to share one. They are then kin: each gets
// an id of its own, of which the second half stays the key's.
import { REDACTION_MARKER } from '../../model/secrets.js';
import type { Tables } from '../../model/storage.js';
import { sha256 } from '../../store/blocks.js';
import { type PortableItem, type Row, rowsOf } from './tables.js';

/** Unlike any key that a person would give a prompt. */
export const FEATURE_KEY = '@feature:';
export const REWORK_KEY = '@rework:';
export const OBJECTIVE_KEY = '@objective';

const HALF = 12;
const MARKERS = new RegExp(REDACTION_MARKER, 'g');

export const idOfKey = (run: string | null, key: string): string =>
  sha256([JSON.stringify([run, key])]).slice(0, 2 * HALF);

export const kinOf = (id: string): string => id.slice(HALF);

export const rowsAkinTo = (tables: Tables, id: string): Row[] =>
  rowsOf(tables, `WHERE substr(id, ${HALF + 1}) = ? ORDER BY rowid`, kinOf(id));

/** The same on every machine. The prompt may be redacted on one, so it only breaks a tie. */
export function idAmong(kin: readonly PortableItem[], item: PortableItem): string {
  const isTied = kin.some((other) => other !== item && other.addedAt === item.addedAt);
  return sha256([kinOf(item.id), item.addedAt, isTied ? item.prompt : '']).slice(0, HALF) + kinOf(item.id);
}

/** Whether a run made the item from its own files, which are then the truth about its words. */
export function isMadeByRun({ run, key }: Pick<PortableItem, 'run' | 'key'>): boolean {
  return run !== null && [FEATURE_KEY, REWORK_KEY, OBJECTIVE_KEY].some((start) => key?.startsWith(start));
}

export const isRedacted = (prompt: string): boolean => REDACTION_MARKER.test(prompt);

/** A prompt that came in a save may have had words redacted, and those match any. */
export function isSamePrompt(one: string, other: string): boolean {
  if (!isRedacted(one) && !isRedacted(other)) return one === other;
  const wordsIn = (prompt: string): string[] => prompt.replace(MARKERS, '\0').split(/\s+/);
  const [ours, theirs] = [wordsIn(one), wordsIn(other)];
  return (
    ours.length === theirs.length && ours.every((word, at) => word === theirs[at] || (word + theirs[at]).includes('\0'))
  );
}
