// The shapes that sections share.
import { headOf, tailOf } from '../model/text.js';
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
