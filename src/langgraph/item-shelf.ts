import { isDeepStrictEqual } from 'node:util';
import type { Item, SearchItem, SearchOperation } from '@langchain/langgraph-checkpoint';
import { compose } from '../memory/add.js';
import { rank } from '../memory/recall/rank.js';
import { type Entry, type Shelf, subjectOf } from '../memory/shelf.js';
import type { Shelves } from '../memory/shelves.js';
import { QuicksaveError } from '../model/errors.js';
import type { MemoryScope } from '../model/memory.js';
import { shortId } from '../model/text.js';
import { type fieldsFor, itemIn, labelOf, type Place } from './items.js';
import { filterFrom } from './matching.js';

interface Found {
  entry: Entry;
  item: Item;
}

/** How the body of every item begins, unless it has been edited. Other memories need not be read. */
const MAY_BE_ITEM = `state = 'active' AND scope = ? AND substr(body, 1, 1) = '{' AND instr(body, ?)`;

/** The store's items among the memories of one scope. */
export class ItemShelf {
  constructor(
    private readonly shelves: Shelves,
    private readonly shelf: Shelf,
    private readonly scope: MemoryScope,
  ) {}

  get(place: Place): Item | null {
    const [entry] = this.entriesAt(place);
    const item = entry ? itemIn(entry) : null;
    if (!entry || item) return item;
    throw new QuicksaveError(
      'damaged',
      `The memory ${shortId(entry.id)} held the item "${place.key}", and has been edited into something else.`,
      `Correct its file, or put the item again. \`quicksave memory show ${shortId(entry.id)}\` has its earlier texts.`,
    );
  }

  /** Also settles a conflict, if the item is in one. */
  put(place: Place, fields: ReturnType<typeof fieldsFor>): void {
    const { shelf, shelves } = this;
    const [entries, now] = [this.entriesAt(place), new Date().toISOString()];
    const own = entries.find(({ id }) => id === fields.id);
    const createdAt = entries[0]?.createdAt ?? now;
    if (own?.body === fields.body) shelf.confirm(own, own.files, now);
    else {
      const { next, text } = compose({ ...fields, createdAt, source: shelves.source('command') }, shelves.freshness);
      shelf.put({ ...next, updatedAt: now }, text);
    }
    for (const rival of entries) if (rival !== own) shelf.setState(rival, 'superseded', { related: fields.id });
  }

  delete(place: Place): void {
    for (const entry of this.entriesAt(place)) this.shelf.setState(entry, 'forgotten');
  }

  /** Those that have the query's words come first, best first. The rest follow, oldest first and with no score. */
  search({ namespacePrefix, filter, query, offset = 0, limit = 10 }: SearchOperation): SearchItem[] {
    const passes = filterFrom(filter ?? {});
    const rest = new Map(
      this.under(namespacePrefix).flatMap(({ entry, item }) =>
        passes(item.value) ? [[entry.number, item] as const] : [],
      ),
    );
    const isRanked = query?.trim() && rest.size > 0 && limit > 0;
    const best = isRanked
      ? rank([this.shelf], { text: query ?? '' }, offset + limit, this.shelves.freshness, new Set(rest.keys()))
      : [];
    const scored = best.map(({ entry, score }) => ({ ...(rest.get(entry.number) as Item), score }));
    for (const { entry } of best) rest.delete(entry.number);
    return [...scored, ...rest.values()].slice(offset, offset + limit);
  }

  namespaces(): string[][] {
    return this.under([]).map(({ item }) => item.namespace);
  }

  private under(prefix: readonly string[]): Found[] {
    const found = new Map<string, Found>();
    const lastLabel = JSON.stringify(prefix.at(-1) ?? 'namespace');
    for (const entry of this.shelf.where(`${MAY_BE_ITEM} ORDER BY created_at, number`, this.scope, lastLabel)) {
      const item = itemIn(entry);
      if (!item || !prefix.every((label, at) => label === item.namespace[at])) continue;
      const { id, title } = labelOf(this.scope, item);
      if (entry.id === id || (entry.title === title && !found.has(id))) found.set(id, { entry, item });
    }
    return [...found.values()];
  }

  /** After a conflict there are two. The one that has the item's own id comes first, and is the same on both machines. */
  private entriesAt({ namespace, key }: Place): Entry[] {
    const { id, title } = labelOf(this.scope, { namespace, key });
    const condition = `(id = ?1 OR subject = ?2) AND scope = ?3 AND state = 'active' ORDER BY id != ?1, created_at, number`;
    return this.shelf.where(condition, id, subjectOf(title), this.scope).filter((entry) => {
      const item = entry.id === id ? null : itemIn(entry);
      return entry.id === id || (item?.key === key && isDeepStrictEqual(item.namespace, namespace));
    });
  }
}
