import { type Span, splitPrompt } from './split.js';
import { amendmentStrength, CERTAIN, LIKELY, ruleStrength } from './strength.js';
import { templateLikeness } from './templates.js';
import { has, type Wording, wordingReader } from './wording.js';

export interface Prompt {
  turn: number;
  text: string;
  sentences: Sentence[];
}

export interface Sentence extends Span {
  prompt: Prompt;
  /** Its place in the prompt. */
  index: number;
  /** Its place in the session. */
  order: number;
  text: string;
  wording: Wording;
  /** How much it reads as a standing rule, and as a change to one. */
  rule: number;
  amendment: number;
  /** From 0 to 1: how far it follows a pattern that fills the session. */
  template: number;
  /** The last time that the same words were said, if that is later. */
  repeatedAs: Sentence | undefined;
  heading: Sentence | undefined;
}

const TEMPLATE_PENALTY = 3;
const UNREAD: Wording = { cues: 0, shape: [], subjects: [] };

export function readPrompts(said: readonly { turn: number; text: string }[]): Prompt[] {
  const read = wordingReader();
  const lastSaid = new Map<string, Sentence>();
  let order = 0;
  const prompts = said.map(({ turn, text: whole }) => {
    const prompt: Prompt = { turn, text: whole, sentences: [] };
    prompt.sentences = splitPrompt(whole).map(({ start, end, isPasted, isListItem, startsParagraph }, index) => {
      const text = whole.slice(start, end);
      const wording = isPasted ? UNREAD : (lastSaid.get(text)?.wording ?? read(text));
      const sentence: Sentence = {
        start,
        end,
        isPasted,
        isListItem,
        startsParagraph,
        prompt,
        index,
        order: order++,
        text,
        wording,
        rule: isPasted ? 0 : ruleStrength(text, wording),
        amendment: amendmentStrength(text, wording),
        template: 0,
        repeatedAs: undefined,
        heading: undefined,
      };
      if (!isPasted) lastSaid.set(text, sentence);
      return sentence;
    });
    return prompt;
  });

  // Exact repeats count once, so that a rule is not marked down for being insisted on.
  const distinct = [...lastSaid.values()];
  const likeness = templateLikeness(distinct.map(({ wording }) => wording.shape));
  distinct.forEach((sentence, index) => {
    sentence.template = likeness[index] ?? 0;
  });
  for (const { sentences } of prompts) {
    for (const sentence of sentences) {
      const last = lastSaid.get(sentence.text) ?? sentence;
      if (last !== sentence) sentence.repeatedAs = last;
      sentence.template = last.template;
      sentence.rule -= TEMPLATE_PENALTY * last.template;
      sentence.amendment -= TEMPLATE_PENALTY * last.template;
    }
    applyHeadings(sentences);
  }
  return prompts;
}

/** The lines under "Rules:" are rules, however they are worded. */
function applyHeadings(sentences: readonly Sentence[]): void {
  let heading: Sentence | undefined;
  for (const sentence of sentences) {
    if (!sentence.isListItem && /(?:[:：]\**$|^#{1,4} )/.test(sentence.text) && !sentence.isPasted) {
      heading = sentence;
      continue;
    }
    const isInList = heading !== undefined && sentences[heading.index + 1]?.isListItem;
    if (sentence.isPasted || (isInList ? !sentence.isListItem : sentence.startsParagraph)) heading = undefined;
    if (!heading || !(has(heading.wording, 'heading') || heading.rule >= LIKELY)) continue;
    sentence.heading = heading;
    const isExplicit = has(heading.wording, 'heading') || heading.rule >= CERTAIN;
    sentence.rule = Math.max(
      sentence.rule,
      (isExplicit ? CERTAIN + 0.5 : LIKELY) - TEMPLATE_PENALTY * sentence.template,
    );
  }
}

/** The sentences of the same prompt without which this one would be unclear or say too much. */
export function contextOf(sentence: Sentence): Sentence[] {
  const { prompt, index, wording, heading } = sentence;
  const [before, after] = [prompt.sentences[index - 1], prompt.sentences[index + 1]];
  const context = heading ? [heading] : [];
  const isUsable = (other?: Sentence): other is Sentence => !!other && !other.isPasted && other.text.length <= 240;
  const needsSubject = has(wording, 'leansBack') || wording.subjects.length === 0;
  if (isUsable(before) && needsSubject && !sentence.startsParagraph && before.template < 1) context.push(before);
  if (isUsable(after) && !after.startsParagraph && after.template < 1) {
    // "Scratch what I said about tabs." is followed by what to do instead.
    const isReplacement = sentence.amendment >= CERTAIN && !sentence.isListItem;
    if (isReplacement || has(after.wording, 'qualifies')) context.push(after);
  }
  return context;
}
