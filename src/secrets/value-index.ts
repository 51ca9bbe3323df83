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
  /** By hash, the number of the latest gram that has it. 0 is none. */
  private readonly latest = new Uint32Array(2 ** FILTER_BITS);
  /** The same as one byte, which keeps the search of a long text in the processor's cache. */
  private readonly filter = new Uint8Array(2 ** FILTER_BITS);
  /** By number: each gram's value, its offset in that, and the gram before it with the same hash. */
  private readonly grams: { value: Uint32Array; offset: Uint32Array; earlier: Uint32Array };
  private readonly long: string[];
  private readonly short: RegExp | null;

  constructor(values: Iterable<string>) {
    const all = [...new Set(values)].sort((a, b) => b.length - a.length);
    const short = all.filter(({ length }) => length < MIN_PART).map(escapeRegExp);
    this.short = short.length > 0 ? new RegExp(short.join('|'), 'g') : null;
    // A chain is walked from its end, and so gives the longest value first.
    this.long = all.filter(({ length }) => length >= MIN_PART).reverse();
    const count = this.long.reduce((sum, { length }) => sum + length - GRAM + 1, 1);
    this.grams = { value: new Uint32Array(count), offset: new Uint32Array(count), earlier: new Uint32Array(count) };
    let gram = 1;
    for (const [at, value] of this.long.entries()) {
      for (let offset = 0; offset + GRAM <= value.length; offset++, gram++) {
        const hash = hashAt(value, offset);
        this.filter[hash] = 1;
        this.grams.value[gram] = at;
        this.grams.offset[gram] = offset;
        this.grams.earlier[gram] = this.latest[hash] ?? 0;
        this.latest[hash] = gram;
      }
    }
  }

  /** Each whole value, and each part of one that has at least `MIN_PART` characters. */
  *occurrences(text: string): Generator<Occurrence> {
    for (const { 0: value, index } of this.short ? text.matchAll(this.short) : [])
      yield { value, start: index, end: index + value.length };
    for (let at = this.nextGram(text, 0); at !== -1; at = this.nextGram(text, at + STRIDE)) {
      for (let gram = this.latest[hashAt(text, at)] ?? 0; gram > 0; gram = this.grams.earlier[gram] ?? 0) {
        const value = this.long[this.grams.value[gram] ?? 0] ?? '';
        const shift = at - (this.grams.offset[gram] ?? 0);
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
    if (this.long.length === 0) return -1;
    for (let at = from; at + GRAM <= text.length; at += STRIDE) if (this.filter[hashAt(text, at)]) return at;
    return -1;
  }
}
