import type { PrivateText } from '../../model/secrets.js';
import { escapeRegExp, shortId } from '../../model/text.js';
import type { Shelves } from '../shelves.js';

/** A shorter text that reads like `npm run test` or `Tests` is as likely to stand in a conversation for its own sake. */
const LEAST_BYTES = 20;
const EVERYDAY = /^[a-z][^A-Z\d]*$|^[A-Za-z]*$/;
/** Such a text is taken out where it is being remembered, or stands with its memory's id. */
const ABOUT_MEMORY = 'memory add|[Rr]emember';
const MOST_CHARACTERS = 4000;
/** Tools join lines, indent them, number them or escape their ends. */
const LINE_BREAK = String.raw`(?:[\s\d→]|\\[nt]){1,40}`;

/** The memories that stay home have been put into conversations, and must not leave in those. */
export async function privateMemoryText(shelves: Shelves, withUser: boolean): Promise<PrivateText> {
  const entries = (await shelves.all()).flatMap(({ shelf }) =>
    shelf.where(`scope = 'local' OR (scope = 'user' AND NOT ?)`, Number(withUser)),
  );
  const texts = entries.flatMap(({ id, body, title }) =>
    [body.trim(), title.replace(/…$/, '')].filter(Boolean).map((text) => ({ id, text })),
  );
  const isEveryday = (text: string): boolean => Buffer.byteLength(text) < LEAST_BYTES && EVERYDAY.test(text);
  const everyday = texts.filter(({ text }) => isEveryday(text));
  const bodies = texts.map(({ text }) => text).filter((text) => !isEveryday(text));
  const reflowed = bodies
    .filter((text) => text.includes('\n') && text.length <= MOST_CHARACTERS)
    .map((text) =>
      text
        .split('\n')
        .flatMap((line) => escapeRegExp(line.trim()) || [])
        .join(LINE_BREAK),
    );
  const lead = String.raw`- \[[0-9a-f]{8}\] \(\w+, (?:local${withUser ? '' : '|user'})\b`;
  const pattern = new RegExp([`${lead}.*(?:\n {2}.*)*`, ...reflowed].join('|'), 'g');
  const occasions = everyday.length > 0 ? [ABOUT_MEMORY, ...everyday.map(({ id }) => shortId(id))] : [];
  const isAboutMemory = new RegExp(ABOUT_MEMORY);
  return {
    label: 'a private memory',
    values: bodies,
    hint: new RegExp([lead, ...occasions].join('|')),
    find: (whole) => [
      ...(whole.match(pattern) ?? []),
      ...everyday
        .filter(({ id, text }) => whole.includes(text) && (whole.includes(shortId(id)) || isAboutMemory.test(whole)))
        .map(({ text }) => text),
    ],
  };
}
