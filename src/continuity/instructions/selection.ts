import type { Prompt, Sentence } from './sentences.js';
import { GAP } from './split.js';

const EXCERPT_OVERHEAD = 12;
const NEWLINE_OVERHEAD = 2;

export function costOf(text: string): number {
  let cost = text.length + EXCERPT_OVERHEAD;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) cost += NEWLINE_OVERHEAD;
  return cost;
}

/** The sentences chosen so far. A sentence comes in with all that it needs, or not at all. */
export class Selection {
  private readonly chosen = new Set<Sentence>();
  private readonly excerpts = new Map<Prompt, { sentences: Sentence[]; text: string; cost: number }>();
  private spent = 0;

  constructor(
    private readonly budget: number,
    private readonly needsOf: (sentence: Sentence) => readonly Sentence[],
  ) {}

  get room(): number {
    return this.budget - this.spent;
  }

  /** Says whether the sentences are now in. `reserve` is room that they have to leave. */
  add(sentences: readonly Sentence[], reserve = 0): boolean {
    const group = this.withNeeds(sentences, this.room - reserve);
    return group !== undefined && this.admit(group, reserve);
  }

  /** Only for the last words of the session, which nothing can have reversed. */
  addAlone(sentence: Sentence): void {
    this.admit(new Set([sentence]), 0);
  }

  private admit(group: ReadonlySet<Sentence>, reserve: number): boolean {
    if (group.size === 0) return true;
    const changed = new Map<Prompt, Sentence[]>();
    for (const sentence of group) {
      const ofPrompt = changed.get(sentence.prompt) ?? [...(this.excerpts.get(sentence.prompt)?.sentences ?? [])];
      ofPrompt.push(sentence);
      changed.set(sentence.prompt, ofPrompt);
    }
    let extra = 0;
    const excerpts = [...changed].map(([prompt, ofPrompt]) => {
      ofPrompt.sort((a, b) => a.index - b.index);
      const text = joinSentences(prompt, ofPrompt);
      const cost = costOf(text);
      extra += cost - (this.excerpts.get(prompt)?.cost ?? 0);
      return { prompt, sentences: ofPrompt, text, cost };
    });
    if (extra > this.room - reserve) return false;
    this.spent += extra;
    for (const excerpt of excerpts) this.excerpts.set(excerpt.prompt, excerpt);
    for (const sentence of group) this.chosen.add(sentence);
    return true;
  }

  textOf(prompt: Prompt): string | undefined {
    return this.excerpts.get(prompt)?.text;
  }

  /** Gives up as soon as the group is too long, so that a long chain of amendments is not followed to its end. */
  private withNeeds(sentences: readonly Sentence[], room: number): Set<Sentence> | undefined {
    const group = new Set<Sentence>();
    let length = 0;
    const include = (sentence: Sentence): boolean => {
      if (this.chosen.has(sentence) || group.has(sentence)) return true;
      group.add(sentence);
      length += sentence.text.length;
      return length <= room;
    };
    if (!sentences.every(include)) return undefined;
    for (const sentence of group) if (!this.needsOf(sentence).every(include)) return undefined;
    return group;
  }
}

function joinSentences({ text, sentences: all }: Prompt, sentences: readonly Sentence[]): string {
  if (sentences.length === all.length) return text;
  let joined = '';
  let previous: Sentence | undefined;
  for (const sentence of sentences) {
    if (previous) joined += previous.index + 1 === sentence.index ? text.slice(previous.end, sentence.start) : GAP;
    joined += sentence.text;
    previous = sentence;
  }
  return joined;
}
