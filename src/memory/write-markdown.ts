// Hooks write memory files too, so this does without the YAML library.
import type { MemoryExpiry, MemoryScope, MemorySource, MemoryType } from '../model/memory.js';
import { shortId, slugOf } from '../model/text.js';

export interface Fields {
  id: string;
  title: string | null;
  type: MemoryType;
  scope: MemoryScope;
  expires: MemoryExpiry;
  files: readonly string[];
  tags: readonly string[];
  createdAt: string;
  source: MemorySource;
  body: string;
}

const MAX_SLUG_LENGTH = 50;
/** The index's name, names that agents read as instructions, and those that Windows reserves. */
const RESERVED = /^(memory|agents|claude|gemini|con|prn|aux|nul|com\d|lpt\d)(\.|$)/i;

export const isReservedName = (name: string): boolean => RESERVED.test(name);

export function scalar(text: string): string {
  const isPlain =
    /^\p{L}([\p{L}\p{N} ./_()-]*[\p{L}\p{N}.)])?$/u.test(text) && !/^(true|false|null|yes|no|on|off)$/i.test(text);
  return isPlain ? text : JSON.stringify(text);
}

export function toMarkdown({ id, title, type, scope, expires, files, tags, createdAt, source, body }: Fields): string {
  const list = (key: string, items: readonly string[]): string[] =>
    items.length === 0 ? [] : [`${key}:`, ...items.map((item) => `  - ${scalar(item)}`)];
  const { via, session, turn, save } = source;
  const origin = [via, session && `${session.agent} session ${shortId(session.id)}`, turn && `turn ${turn}`];
  const lines = [
    `id: ${/[a-df]/.test(id) ? id : `"${id}"`}`,
    ...(title === null ? [] : [`title: ${scalar(title)}`]),
    `type: ${type}`,
    `scope: ${scope}`,
    `expires: ${expires}`,
    ...list('files', files),
    ...list('tags', tags),
    `created: ${createdAt}`,
    `source: ${[...origin, save && `save ${shortId(save)}`].filter(Boolean).join(', ')}`,
  ];
  return `---\n${lines.join('\n')}\n---\n\n${body}\n`;
}

export function fileNameFor(title: string, id: string): string {
  const whole = [...slugOf(title)];
  const slug =
    whole.length > MAX_SLUG_LENGTH
      ? whole
          .slice(0, MAX_SLUG_LENGTH)
          .join('')
          .replace(/-[^-]*$/, '')
      : whole.join('');
  return `${slug === '' || isReservedName(slug) ? `${slug || 'memory'}-${shortId(id)}` : slug}.md`;
}
