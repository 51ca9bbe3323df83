// The first release kept the store's items as memories. However one reaches a shelf, it is moved before anything can read it there.
import {
  ITEM_VERSION,
  Items,
  isItem,
  itemBucket,
  itemId,
  itemJson,
  type Place,
} from '../../app-state/lasting/items.js';
import { joinRecord, MOST_WRITERS, recordsWhere, type Writes } from '../../app-state/lasting/records.js';
import { indexState } from '../../memory/recall/word-index.js';
import { digestOf, type Entry, idFrom, type NextEntry, type Shelf } from '../../memory/shelf.js';
import { shortId } from '../../model/text.js';
import { eraseAfterCommit } from '../../store/erase.js';

/** Null for any other memory. One side of a conflict has an id of its own, and the item's title. */
export function itemIn({ id, scope, title, body }: NextEntry): (Place & { value: unknown }) | null {
  if (!body.startsWith('{')) return null;
  try {
    const item: unknown = JSON.parse(body);
    if (!isItem(item)) return null;
    const own = itemId(scope, item);
    return id === own || title.endsWith(`(${shortId(own)})`) ? item : null;
  } catch {
    return null;
  }
}

/** Each revision becomes a writer, so that an older or newer copy in another old save is still known for that. */
function writesOf(shelf: Shelf, entry: Entry): Writes {
  const { id, scope, revision } = entry;
  // What its file would get, if that were read again.
  const reread = idFrom(id, '', 'active', scope, digestOf(shelf.textOf(entry)));
  const query = 'SELECT id FROM memory_revisions WHERE memory_id = ? ORDER BY rowid';
  const earlier = new Set([...shelf.store.all<{ id: string }>(query, id).map((one) => one.id), reread]);
  earlier.delete(revision);
  return [...earlier, revision].slice(-MOST_WRITERS).map((writer) => [writer, 1]);
}

function move(shelf: Shelf, entry: Entry): boolean {
  const { store } = shelf;
  const { id, scope, state, related, createdAt, updatedAt } = entry;
  const [bucket, item] = [itemBucket(scope), itemIn(entry)];
  const isKey = (key: string | null): boolean =>
    recordsWhere(store, 'bucket = ? AND key = ?', bucket, key ?? '').length > 0;
  // A deletion travels with no text.
  const key = item ? itemId(scope, item) : entry.body === '' && state !== 'active' && [id, related].find(isKey);
  if (!key) return false;
  const isSetAside = key === id ? undefined : true;
  const json = item && state === 'active' ? itemJson({ ...item, createdAt, updatedAt, isSetAside }) : null;
  new Items(store, scope).register();
  const record = { bucket, key, writes: writesOf(shelf, entry), version: json === null ? null : ITEM_VERSION, json };
  joinRecord(store, (...statement) => store.run(...statement), record);
  return true;
}

/** Call inside a transaction, before the index is brought up to date. */
export function moveItemsOut(shelf: Shelf): void {
  const mayBeItem = `change > ? AND substr(body, 1, 1) IN ('{', '') ORDER BY body = '', number`;
  const moved = shelf.where(mayBeItem, indexState(shelf).indexed).filter((entry) => move(shelf, entry));
  shelf.erase(moved.map(({ id }) => id));
  // The first release zeroed nothing, so what it deleted may lie in any page.
  if (moved.length > 0) eraseAfterCommit(shelf.store, 'now');
}
