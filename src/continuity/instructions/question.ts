// "Yes" and "let's do B" mean nothing without what they answer.
import { wordsOf } from '../../model/text.js';
import { isAssent } from './wording.js';

const SHORT_ANSWER = 60;
const QUOTED_LENGTH = 140;
const ANSWERS =
  /^\W*(?:y|yes|yeah|yep|yup|sure|both|neither|agreed|go ahead|sounds good)\b|^(?:no|nope|nah)(?:[,.!]|$)/i;
const POINTS_BACK = /\b(?:that|it|this|those|them|one|first|second|third|former|latter)\b/i;
const CHOICES = [
  /\b(?:option|approach|alternative|variant|solution|plan) #?([a-e\d])\b/i,
  /(?:^|\b(?:do|with|have|take|use|pick|try|prefer|just|for|yes,?) )#?([A-E]|\d)(?=[.,)!]?(?:$| (?:and|please|for|in|but|then|is|first)\b))/,
];
const OPTIONS = /\b(?:option|approach|alternative|variant|solution)/i;
const OPENS_CHOICE = /\b(?:option|approache|alternative|variant|solution)s\b/i;
const LEANS_BACK = /\b(?:do|apply|try|implement|fix|add|make) (?:that|it|this|those|them)\W*$/i;
const OFFERS = /[?？]\W*$|\b(?:want me to|if you want|if you'd like|let me know|I can\b|I(?:'d)? recommend)/i;

/** The line of a reply that sets out the option with this letter or number. */
function optionIn(lines: readonly string[], label: string, prompt: string): string | undefined {
  const [named, listed] = [`(?:option|approach|alternative|variant|solution) ${label}\\b`, `${label}[.):] `];
  const starting = (pattern: string) => (line: string) => new RegExp(`^\\W*${pattern}`, 'i').test(line);
  // "Option 5" is not the fifth step of any list that happens to be there.
  const mayBeListed = !OPTIONS.test(prompt) || lines.some((line) => OPENS_CHOICE.test(line)) || offerIn(lines);
  return lines.find(starting(named)) ?? (mayBeListed ? lines.findLast(starting(listed)) : undefined);
}

/** The last question or offer, with the options that it lists below itself. */
function offerIn(lines: readonly string[]): string | undefined {
  const last = lines.slice(-8);
  const at = last.findLastIndex((line) => OFFERS.test(line));
  const isListed = (line = ''): boolean => /^\s*([-*]|\w[.)]) /.test(line);
  if (at === -1) return undefined;
  const lead = last.findLastIndex((line, before) => before <= at && !isListed(line));
  const sentences = (last[lead] ?? '').split(/(?<=[.!?]) +/);
  const from = Math.min(sentences.findIndex((sentence) => OFFERS.test(sentence)) >>> 0, sentences.length - 1);
  const options = last.slice(lead + 1).filter((line) => isListed(line));
  const offer = [...sentences.slice(from), ...options].join(' ');
  // "Want me to do that?" needs its own sentence before it.
  const fuller = `${sentences[from - 1] ?? last[lead - 1] ?? ''} ${offer}`.trim();
  return LEANS_BACK.test(offer) && fuller.length <= QUOTED_LENGTH && /[.!] /.test(fuller) ? fuller : offer;
}

/** What in the agent's last reply a prompt answers, if it cannot be understood alone. */
export function questionOf(prompt: string, reply: string): string | undefined {
  const lines = reply.split('\n').filter((line) => line.trim() !== '');
  const label = CHOICES.map((pattern) => pattern.exec(prompt.slice(0, 300))?.[1]).find(Boolean);
  const isShort = prompt.length <= SHORT_ANSWER && !prompt.endsWith('?');
  const leans = ANSWERS.test(prompt) || prompt.length <= (POINTS_BACK.test(prompt) ? 35 : 15) || isAssent(prompt);
  const quoted = (label && optionIn(lines, label, prompt)) || (isShort && leans ? offerIn(lines) : undefined);
  return quoted && wordsOf(quoted, QUOTED_LENGTH);
}
