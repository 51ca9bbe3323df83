import type { Cue } from './cues.js';
import { has, type Wording } from './wording.js';

/** Levels of the strengths below. */
export const CERTAIN = 4;
export const LIKELY = 2.5;
export const PLAUSIBLE = 2;
export const POSSIBLE = 1.5;

/** A plain statement that is no request, question or report is often a rule: "The API is versioned by date." */
const PLAIN_STATEMENT = 1.5;
const RULE_WEIGHTS: readonly (readonly [Cue, number])[] = [
  ['lasting', 3.5],
  ['directive', 1.5],
  ['general', 1],
  ['mild', 0.5],
  ['local', -2],
  ['task', -1.5],
  ['report', -1.5],
];
// "It never returns", "is always null": what the program does, not what the agent should do.
const OBSERVED_HABIT = /\b(?:never|always|only) (?:[a-z]{2,20}(?:[^su\W]s|ed)|null|empty|undefined|true|false)\b/i;
const BARE_PLURAL_SUBJECT =
  /^(?!th|it)(?:[\w-]{2,20} ){0,2}[\w-]{2,20}[^su\W]s (?:are|go|get|use|take|start|end|come|should|need|must)\b/i;
// Any verb with one particular object: "Swap the two arguments."
const ORDER_ABOUT_ONE_THING =
  /^(?:(?:please|ok|alright|now|then|also),? )?[a-z-]{2,20} (?:the|this|that|these|those|an?|it) /i;
const POINTS_AT_ONE_THING = /\b(?:the|this|that|it)\b/gi;
const SPEAKS_OF_SELF = /\b(?:i|my)\b/i;
const NAMES_A_PLACE = /[\d/@`]|\w[._]\w/;

export function ruleStrength(text: string, wording: Wording): number {
  let strength = PLAIN_STATEMENT;
  for (const [cue, weight] of RULE_WEIGHTS) if (has(wording, cue)) strength += weight;
  if (isQuestion(text)) strength -= 2.5;
  if (has(wording, 'lasting')) return Math.max(strength, has(wording, 'local') || isQuestion(text) ? 0 : LIKELY);
  if (strength < 0) return strength;
  if (wording.subjects.length === 0 && !has(wording, 'directive')) return 0;
  if (wording.shape.length < 3 && !has(wording, 'directive')) strength -= 1;
  if (OBSERVED_HABIT.test(text)) strength -= 1;
  if (BARE_PLURAL_SUBJECT.test(text)) strength += 0.75;
  if (!has(wording, 'task') && ORDER_ABOUT_ONE_THING.test(text)) strength -= 0.75;
  return strength + genericness(text, wording) - Math.max(0, text.length - 160) / 200;
}

/** Rules speak of kinds of things, requests of particular ones: "Write comments in English", "Write the comment". */
function genericness(text: string, wording: Wording): number {
  if (SPEAKS_OF_SELF.test(text) && !has(wording, 'directive')) return -0.5;
  const particulars = text.match(POINTS_AT_ONE_THING)?.length ?? 0;
  if (particulars > 0) return -0.25 * (particulars - 1);
  if (!/^[ -~]{8}/.test(text) || has(wording, 'report')) return 0;
  if (!has(wording, 'task')) return 0.5;
  return NAMES_A_PLACE.test(text) || ORDER_ABOUT_ONE_THING.test(text) ? 0 : 1.5;
}

/** How much the wording alone suggests that something said earlier is being changed. */
export function amendmentStrength(text: string, wording: Wording): number {
  if (has(wording, 'retracts')) return isQuestion(text) ? LIKELY : CERTAIN + 1;
  if (!has(wording, 'amends')) return 0;
  const isAboutOtherWork = isQuestion(text) || has(wording, 'task') || has(wording, 'report');
  return isAboutOtherWork ? POSSIBLE : LIKELY + 0.5;
}

function isQuestion(text: string): boolean {
  return text.endsWith('?') || text.endsWith('？');
}
