// The shapes that sections share.
import { headOf, tailOf, wordsOf } from '../model/text.js';
import type { Writer } from './situation.js';

const MORE_LENGTH = 24;

export function heading(title: string): string {
  return `== ${title} ==`;
}

/** Quoted text may not pass for a heading or an entry of ours, nor close the tag that the agent wraps a brief in. */
export function inert(text: string): string {
  return text.replace(/\n(?=== |\[(turn \d+|earlier|Quicksave)\])/g, '\n ').replace(/<(?=\/?system-reminder)/gi, '< ');
}

export function indented(text: string): string {
  return inert(text).replace(/^/gm, '  ');
}

/** Keeps the start and the end, where a reply says what it did and what is left. */
export function shortened(text: string, length: number): string {
  if (text.length <= length) return text;
  const start = headOf(text, Math.floor(length * 0.55));
  return `${start} ${tailOf(text, length - start.length - 1)}`;
}

/** As many of the first items as fit, and a count of the rest. */
export function fitted(items: readonly string[], room: number, separator = '\n'): ReturnType<Writer> {
  const whole = items.join(separator);
  if (whole.length <= room) return { text: whole, isCut: false };
  const kept: string[] = [];
  let left = room - MORE_LENGTH;
  for (const item of items) {
    left -= item.length + separator.length;
    if (left < 0) break;
    kept.push(item);
  }
  if (kept.length === 0) return { text: room > MORE_LENGTH ? headOf(whole, room) : '', isCut: true };
  return { text: [...kept, `(and ${items.length - kept.length} more)`].join(separator), isCut: true };
}

export function listOf(items: readonly string[]): Writer | null {
  return items.length === 0 ? null : (room) => fitted(items, room);
}

const CHEER =
  /^\W*(perfect|excellent|great|awesome|wonderful|good point|you're (absolutely )?right)[!.][\s\p{Extended_Pictographic}]*/iu;

/** A reply without what takes room and says nothing: the opening cheer, emphasis, link targets and blank lines. */
export function plainly(reply: string): string {
  const text = reply
    .replace(/\[([^[\]\n]{1,200})\]\((?!https?:)[^()\s]{1,300}\)/g, '$1')
    .replace(/(?<![\w/*`])\*\*(?![\s/])([^*\n]{1,200})\*\*(?![\w/*])/g, '$1')
    .replace(/^#{2,6} +/gm, '')
    .replace(/\n[ \t]*(?=\n)/g, '')
    .trim();
  return text.replace(CHEER, '') || text;
}

/** Paths in the project as the project names them. */
export function withoutRoots(text: string, roots: readonly string[]): string {
  return roots.reduce((shorter, root) => shorter.replaceAll(`${root}/`, ''), text);
}

/** A load leaves a branch that has moved on as it is, so pushing it by habit would publish the work that was taken back. */
export function branchChange(from: string | null, to: string | null): string {
  const name = (branch: string | null): string =>
    branch === null ? 'a detached HEAD' : `branch ${wordsOf(branch, 120)}`;
  const left =
    from === null
      ? ''
      : ` ${wordsOf(from, 120)} may hold commits that are not here, so ask before you push or merge it.`;
  return inert(`You are now on ${name(to)}, not ${name(from)}.${left}`);
}
