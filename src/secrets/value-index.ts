// Finds many values in a text at once, whole or cut short, at a cost that does not grow with their number.
import { escapeRegExp } from '../model/text.js';

/** Any stretch of `MIN_PART` characters holds a gram that starts at a multiple of `STRIDE`. */
const [GRAM, STRIDE] = [8, 5];
export const MIN_PART = GRAM + STRIDE - 1;
const FILTER_BITS = 20;
/** A shorter value counts only as a whole word, or "lion" would be found in "million". It may follow `\n` or a flag, as in `-plion`. */
const DISTINCTIVE_LENGTH = 8;

export interface Occurrence {
  value: string;
  start: number;
  end: number;
}

function hashAt(text: string, at: number): number {
  let hash = 0;
  for (let step = 0; step < GRAM; step++) hash = Math.imul(hash ^ text.charCodeAt(at + step), 0x9e3779b1);
  return hash >>> (32 - FILTER_BITS);
}

/** Whether a short value stands on its own at this place. */
export function standsAlone(text: string, start: number, end: number): boolean {
  if (end - start >= DISTINCTIVE_LENGTH) return true;
  return (
    !/(?<![\\-])[A-Za-z0-9]$/.test(text.slice(Math.max(start - 2, 0), start)) && !/[A-Za-z0-9]/.test(text[end] ?? '')
  );
}

export class ValueIndex {
  private readonly filter = new Uint8Array(2 ** FILTER_BITS);
  private readonly grams = new Map<number, { value: string; offset: number }[]>();
  private readonly short: RegExp | null;

  constructor(values: Iterable<string>) {
    const all = [...new Set(values)].sort((a, b) => b.length - a.length);
    const short = all.filter(({ length }) => length < MIN_PART).map(escapeRegExp);
    this.short = short.length > 0 ? new RegExp(short.join('|'), 'g') : null;
    for (const value of all.filter(({ length }) => length >= MIN_PART)) {
      for (let offset = 0; offset + GRAM <= value.length; offset++) {
        const hash = hashAt(value, offset);
        this.filter[hash] = 1;
        const places = this.grams.get(hash) ?? [];
        places.push({ value, offset });
        this.grams.set(hash, places);
      }
    }
  }

  /** Each whole value, and each part of one that has at least `MIN_PART` characters. */
  *occurrences(text: string): Generator<Occurrence> {
    for (const { 0: value, index } of this.short ? text.matchAll(this.short) : [])
      yield { value, start: index, end: index + value.length };
    for (let at = this.nextGram(text, 0); at !== -1; at = this.nextGram(text, at + STRIDE)) {
      for (const { value, offset } of this.grams.get(hashAt(text, at)) ?? []) {
        const shift = at - offset;
        let [start, end] = [at, at];
        while (start > Math.max(shift, at - STRIDE, 0) && text[start - 1] === value[start - 1 - shift]) start--;
        // The gram before this one has given it already.
        if (start === at - STRIDE) continue;
        while (end < text.length && text[end] === value[end - shift]) end++;
        if (end - start >= MIN_PART) yield { value, start, end };
      }
    }
  }

  private nextGram(text: string, from: number): number {
    if (this.grams.size === 0) return -1;
    for (let at = from; at + GRAM <= text.length; at += STRIDE) if (this.filter[hashAt(text, at)]) return at;
    return -1;
  }
}
