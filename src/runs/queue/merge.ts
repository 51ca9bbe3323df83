// Joins the items that a save brought with those that are here. No prompt is lost, and both machines end up alike.
import type { BucketContext } from '../../model/bucket.js';
import { oneLine, shortId } from '../../model/text.js';
import { idAmong, isMadeByRun, isRedacted, isSamePrompt, kinOf } from './identity.js';
import { hasEnded, isListed, type PortableItem, type Row, rowsOf, upsert } from './tables.js';

/** Within a round, an ending outranks any amount of work in progress, so that nothing finished is done again. */
function isAhead(theirs: PortableItem, ours: PortableItem): boolean {
  const lead =
    theirs.round - ours.round ||
    Number(theirs.state === 'done') - Number(ours.state === 'done') ||
    Number(hasEnded(theirs)) - Number(hasEnded(ours)) ||
    theirs.attempts - ours.attempts ||
    theirs.revision - ours.revision;
  return lead > 0;
}

/** Whether they come from one `add`. A removed item travels without its words. */
function isCopyOf(one: PortableItem, other: PortableItem): boolean {
  const isUnreadable = ({ prompt }: PortableItem): boolean => prompt === '' || isRedacted(prompt);
  return (
    one.addedAt === other.addedAt &&
    (one.prompt === other.prompt || isMadeByRun(one) || isUnreadable(one) || isUnreadable(other))
  );
}

/** Whether two machines each added the same work. */
function isTwinOf(theirs: PortableItem, ours: PortableItem): boolean {
  return isListed(theirs) && (isMadeByRun(theirs) ? isListed(ours) : isSamePrompt(theirs.prompt, ours.prompt));
}

/** Rounds count the reopenings of one `add`, and say nothing of another. Only a removal gives way to a later one. */
const isAheadOfTwin = (theirs: PortableItem, ours: PortableItem): boolean =>
  isAhead(isListed(ours) ? { ...theirs, round: ours.round } : theirs, ours);

function byKin<Item extends PortableItem>(items: readonly Item[]): Map<string, Item[]> {
  const groups = new Map<string, Item[]>();
  for (const item of items) groups.set(kinOf(item.id), [...(groups.get(kinOf(item.id)) ?? []), item]);
  return groups;
}

interface Merged {
  row: Row;
  /** Null for an item that is new here. */
  before: Row | null;
  isReplaced: boolean;
}

function mergeKin(arriving: readonly PortableItem[], present: readonly Row[], worktree: string): Merged[] {
  const merged = present.map((row): Merged => ({ row, before: row, isReplaced: false }));
  for (const theirs of arriving) {
    const copy = merged.find(({ row }) => isCopyOf(theirs, row));
    const twins = merged.filter(({ row }) => isTwinOf(theirs, row) && !arriving.some((other) => isCopyOf(other, row)));
    const match = copy ?? twins.find(({ row }) => isListed(row)) ?? twins[0];
    if (!match) {
      merged.push({ row: { ...theirs, worktree, claim: null }, before: null, isReplaced: true });
      continue;
    }
    const ours = match.row;
    if ((copy ? isAhead : isAheadOfTwin)(theirs, ours)) {
      // Ours are the exact words, and theirs may have been redacted.
      const words = { prompt: ours.prompt || theirs.prompt, key: ours.key };
      match.row = { ...theirs, ...words, id: ours.id, worktree, claim: null };
      match.isReplaced = true;
    }
    if (copy) continue;
    // From here on, both are copies of the older, and so must count rounds as its other copies do.
    const { addedAt, round } = theirs.addedAt < ours.addedAt ? theirs : ours;
    match.row = { ...match.row, addedAt, round: isListed(ours) ? round : match.row.round };
  }
  const rows = merged.map(({ row }) => row);
  return rows.length < 2 ? merged : merged.map((one) => ({ ...one, row: { ...one.row, id: idAmong(rows, one.row) } }));
}

function clashIn(merged: readonly Merged[]): string[] {
  const listed = merged.filter(({ row }) => isListed(row));
  if (listed.length < 2 || listed.every(({ before }) => before)) return [];
  const items = listed.map(({ row }) => `${shortId(row.id)} "${oneLine(row.prompt, 60)}" (${row.state})`);
  return [
    `The queue's key "${oneLine(listed[0]?.row.key ?? '', 60)}" was used for different prompts, and each is kept: ${items.join(', ')}. To take one out, run \`quicksave queue rm ID\`.`,
  ];
}

/** Each item as far as any copy has it. The other copies' own items may be another worktree's, and stay out. */
export function furthestItems(own: readonly PortableItem[], others: readonly PortableItem[]): PortableItem[] {
  const copies = byKin(others);
  return own.map((item) =>
    (copies.get(kinOf(item.id)) ?? []).reduce(
      (best, other) => (isCopyOf(other, item) && isAhead(other, best) ? { ...other, id: item.id } : best),
      item,
    ),
  );
}

/** Gives warnings. */
export function mergeItems(items: readonly PortableItem[], { draft, worktree }: BucketContext): string[] {
  const present = byKin(rowsOf(draft, 'ORDER BY rowid'));
  return [...byKin(items)].flatMap(([kin, arriving]) => {
    const merged = mergeKin(arriving, present.get(kin) ?? [], worktree);
    for (const { row, before, isReplaced } of merged) {
      // In place, so that it keeps its turn and its holder.
      if (before && (row.id !== before.id || row.addedAt !== before.addedAt))
        draft.queue(
          'UPDATE queue SET id = ?, added_at = ?, round = ? WHERE id = ?',
          row.id,
          row.addedAt,
          row.round,
          before.id,
        );
      if (isReplaced) draft.queue(...upsert(row));
    }
    return clashIn(merged);
  });
}
