import type { BucketContext, TravelContext } from '../../model/bucket.js';
import { withoutSecrets } from '../../model/secrets.js';
import { isListed, type PortableItem, rowsOf, STRANDED, unheld } from './tables.js';

/**
 * This worktree's items, and those that a removed one left, less what its runs finished: that work is not in the save.
 * No claim goes with them.
 */
export function itemsForTravel(
  { draft, worktree, secrets }: BucketContext & Pick<TravelContext, 'secrets'>,
  worktrees: ReadonlySet<string>,
): PortableItem[] {
  const redact = (text: string): string => withoutSecrets(text, secrets);
  const clause = `WHERE worktree = ?2 OR (${STRANDED} AND (run IS NULL OR state != 'done')) ORDER BY rowid`;
  return rowsOf(draft, clause, JSON.stringify([...worktrees]), worktree).map((row) => {
    const { worktree: _worktree, claim: _claim, prompt, key, result, ...rest } = unheld(row);
    return {
      ...rest,
      prompt: isListed(row) ? redact(prompt) : '',
      key: key && redact(key),
      result: isListed(row) ? result && redact(result) : null,
    };
  });
}
