import type { BucketContext, TravelContext } from '../../model/bucket.js';
import { withoutSecrets } from '../../model/secrets.js';
import { hasEnded, type PortableItem, rowsOf, unheld, upsert } from './tables.js';

/** This worktree's items. No claim goes with them. */
export function itemsForTravel({
  draft,
  worktree,
  secrets,
}: BucketContext & Pick<TravelContext, 'secrets'>): PortableItem[] {
  const redact = (text: string): string => withoutSecrets(text, secrets);
  return rowsOf(draft, 'WHERE worktree = ? ORDER BY rowid', worktree).map((row) => {
    const { worktree: _worktree, claim: _claim, prompt, key, result, ...rest } = unheld(row);
    const isKept = row.state !== 'removed';
    return {
      ...rest,
      prompt: isKept ? redact(prompt) : '',
      key: key && redact(key),
      result: isKept ? result && redact(result) : null,
    };
  });
}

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

export function mergeItems(items: readonly PortableItem[], { draft, worktree }: BucketContext): void {
  for (const item of items) {
    const [ours] = rowsOf(draft, 'WHERE id = ?', item.id);
    if (ours && !isAhead(item, ours)) continue;
    // Ours are the exact words, and theirs may have been redacted.
    const words = ours?.addedAt === item.addedAt ? { prompt: ours.prompt, key: ours.key } : {};
    draft.queue(...upsert({ ...item, ...words, worktree, claim: null }));
  }
}
