// feature_list.json: the run's own items of work.
import { sha256 } from '../../store/blocks.js';
import { withValue } from './edit-json.js';
import { unusable } from './files.js';
import { isObject, parseJson } from './json.js';
import { isPlaceholderItem } from './placeholders.js';

export interface Feature {
  id: string;
  title: string;
  status: 'pending' | 'in-progress' | 'done' | 'blocked' | 'skipped';
  /** The item's other text, for a prompt. */
  details: string;
}

/** An item as it stands in the file. */
interface Listed {
  feature: Feature;
  index: number;
  item: unknown;
  isPlaceholder: boolean;
  /** A status that means nothing to us, and so counts as pending. */
  unknownStatus: string | null;
}

const STATUS_WORDS: Record<Feature['status'], RegExp> = {
  pending: /^(|pending|todo|open|new|notstarted|notdone|planned|queued|ready|backlog|draft|incomplete|failing|false)$/,
  'in-progress': /^(inprogress|doing|started|active|running|working|wip|ongoing|partial)$/,
  done: /^(done|completed?|finished|pass(ed|es|ing)?|verified|implemented|closed|resolved|shipped|succe(ss|eded)|ok|true)$/,
  blocked: /^(blocked|failed|stuck|onhold|waiting|error|needshuman)$/,
  skipped: /^(skip|skipped|cancell?ed|dropped|wontdo|wontfix|obsolete|deferred|removed|abandoned|outofscope|na)$/,
};
const TITLE_KEYS = ['title', 'name', 'summary', 'task', 'description'];
const TICK_KEYS = ['passes', 'done', 'completed'];

function keyIn(item: unknown, names: readonly string[]): string | undefined {
  const keys = isObject(item) ? Object.keys(item) : [];
  return names.flatMap((name) => keys.filter((key) => key.trim().toLowerCase() === name))[0];
}

function textOf(value: unknown): string {
  if (Array.isArray(value)) return value.map(textOf).filter(Boolean).join('; ');
  return isObject(value) ? JSON.stringify(value) : String(value ?? '').trim();
}

function textAt(item: unknown, key: string | undefined): string {
  return isObject(item) && key !== undefined ? textOf(item[key]) : '';
}

function statusNamed(text: string): Feature['status'] | undefined {
  // As in `✅ Done`, or `blocked: needs a key`.
  const word = (text.toLowerCase().split(/[:(,;]| [-–—] /)[0] ?? '')
    .replace(/[✅✔✓]/gu, 'done')
    .replace(/[^\p{L}]/gu, '');
  const statuses = Object.keys(STATUS_WORDS) as Feature['status'][];
  return statuses.find((status) => STATUS_WORDS[status].test(word.replace('donedone', 'done')));
}

function listed(item: unknown, index: number, taken: Map<string, number>, given: ReadonlySet<string>): Listed {
  const [idKey, statusKey, tickKey] = [['id'], ['status', 'state'], TICK_KEYS].map((names) => keyIn(item, names));
  const titleKey = TITLE_KEYS.map((name) => keyIn(item, [name])).find((key) => textAt(item, key) !== '');
  const ownId = textAt(item, idKey);
  const title = isObject(item) ? textAt(item, titleKey) : textOf(item);
  // Made from the title, so that it lasts when items are added or moved.
  const stem = ownId && !taken.has(ownId) ? ownId : `${ownId || 'F'}-${sha256([title]).slice(0, 6)}`;
  let id = stem;
  let copy = taken.get(stem) ?? 1;
  while (taken.has(id) || (id !== ownId && given.has(id))) id = `${stem}-${++copy}`;
  taken.set(id, 1);
  // A stem that a later item gives as its own id stays free for that one.
  if (taken.has(stem)) taken.set(stem, copy);

  const word = textAt(item, statusKey);
  const named = statusNamed(word);
  const isTicked = statusNamed(textAt(item, tickKey)) === 'done' && named !== 'blocked' && named !== 'skipped';
  const details = Object.entries(isObject(item) ? item : {})
    .filter(([key]) => ![idKey, statusKey, tickKey, titleKey, 'owner_role'].includes(key))
    .map(([key, value]) => [key, textOf(value)] as const)
    .filter(([, text]) => text !== '' && !/^Replace with the (artifact or )?check that /.test(text))
    .map(([key, text]) => `${key}: ${text}`)
    .join('\n');
  return {
    feature: { id, title: title || id, status: isTicked ? 'done' : (named ?? 'pending'), details },
    ...{ index, item, unknownStatus: named ? null : word },
    isPlaceholder: isPlaceholderItem(title) || ownId + title + details === '',
  };
}

export function listedIn(text: string): Listed[] {
  const list = parseJson('feature_list.json', text);
  if (!isObject(list) || !Array.isArray(list.features))
    throw unusable('feature_list.json must contain a `features` list');
  const given = new Set(list.features.map((item) => textAt(item, keyIn(item, ['id']))));
  // Each id, with the number of its last copy.
  const taken = new Map<string, number>();
  return list.features.map((item, index) => listed(item, index, taken, given));
}

export function featuresIn(text: string): Feature[] {
  return listedIn(text).flatMap(({ feature, isPlaceholder }) => (isPlaceholder ? [] : feature));
}

/** An item that had no id is given the one that it goes by, which then outlasts a change of title. */
export function withStatus(text: string, id: string, status: Feature['status']): string {
  const found = listedIn(text).find(({ feature }) => feature.id === id);
  if (!found) return text;
  const { item, index, feature } = found;
  if (!isObject(item)) return withValue(text, ['features', index], { id, title: feature.title, status });
  const [idKey = 'id', tickKey] = [keyIn(item, ['id']), keyIn(item, TICK_KEYS)];
  const changes = {
    ...(textAt(item, idKey) === '' && { [idKey]: id }),
    [keyIn(item, ['status', 'state']) ?? 'status']: status,
    ...(tickKey !== undefined && /^(true|false)$/.test(textAt(item, tickKey)) && { [tickKey]: status === 'done' }),
  };
  return Object.entries(changes).reduce(
    (edited, [key, value]) => withValue(edited, ['features', index, key], value),
    text,
  );
}
