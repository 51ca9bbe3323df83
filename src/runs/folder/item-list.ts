// Items from a Markdown list, as people write one.
import { badArgument } from '../../model/errors.js';
import { Markdown } from './markdown.js';

export interface NewItem {
  title: string;
  description?: string;
  isDone?: boolean;
}

const BULLET = /^(\s*)(?:[-*+•]|\d+[.)])(?:\s+|$)(?:\[([ xX]?)\](?:\s+|$))?(.*)/;
const RULE = /^\s*([-*_]\s*){3,}$/;

/** What is indented under an item, or runs on from it, is its description. Headings, comments and other text are passed over. */
export function itemsInList(text: string): NewItem[] {
  const items: NewItem[] = [];
  let [margin, open] = [Number.POSITIVE_INFINITY, null as NewItem | null];
  let previous = '';
  for (const { text: line, prose } of new Markdown(text.replace(/^---\r?\n[\w-]+:.*?\n---\r?\n/s, '')).lines) {
    const [, indent, tick, title = ''] = (!RULE.test(line) && BULLET.exec(prose ?? '')) || [];
    const [shown, isWrapped] = [prose ?? line, previous.trim() !== ''];
    previous = shown;
    // One stray space does not make a list of its own.
    if (indent !== undefined && indent.replaceAll('\t', '    ').length < margin + 2) {
      margin = indent.replaceAll('\t', '    ').length;
      open = title.trim() === '' ? null : { title: title.trim(), isDone: /x/i.test(tick ?? '') };
      if (open) items.push(open);
    } else if (/^\S/.test(shown) && (!isWrapped || /^(#|```|~~~)/.test(shown) || RULE.test(line))) open = null;
    else if (open && shown.trim() !== '')
      open.description = [open.description, shown.trim()].filter(Boolean).join('\n');
  }
  if (items.length === 0)
    throw badArgument('the list has no items', 'Start each on a line of its own, with "- " or "1. ".');
  return items;
}
