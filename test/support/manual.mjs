// The README and docs/, as the tests read them.
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import MarkdownIt from 'markdown-it';

export const CHECKOUT = fileURLToPath(new URL('../..', import.meta.url));

function read(name) {
  const tokens = new MarkdownIt().parse(readFileSync(join(CHECKOUT, name), 'utf8'), {});
  const blocks = tokens
    .filter(({ type }) => type === 'fence')
    .map(({ info, content }) => ({ language: info, text: content }));
  const sections = [[]];
  for (const { type, tag, content, children } of tokens) {
    if (type === 'heading_open' && tag === 'h2') sections.push([]);
    // An indented line goes on from the one above.
    if (type === 'fence') sections.at(-1).push(...content.replace(/\n +(?=\[)/g, ' ').split('\n'));
    for (const child of children ?? []) if (child.type === 'code_inline') sections.at(-1).push(child.content);
  }
  return { name, blocks, sections };
}

/** Each of a page's `sections` is a list of its code spans and lines of code. */
export const PAGES = [
  'README.md',
  ...readdirSync(join(CHECKOUT, 'docs'), { recursive: true })
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
].map(read);

export const blocksOf = ({ blocks }, wanted) =>
  blocks.filter(({ language }) => language === wanted).map(({ text }) => text);
