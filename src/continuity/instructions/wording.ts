// How likely a sentence is to matter later. Few rules say "always": most are corrections or wishes in passing.

/** `^` stands for the start of a clause. */
const anyOf = (phrases: string): RegExp => {
  const each = phrases.split(/,\s+/).map((phrase) => phrase.replace('^', '(?<=^|[,:;(–—-] |and |but |please |also )'));
  return new RegExp(`(?<![\\p{L}'])(?:${each.join('|').replaceAll("'", "['’]?")})(?![\\p{L}'])`, 'iu');
};

const LASTS =
  anyOf(`^always, ^never(?! mind| \\w+[^suia ]s\\b), (?:we|you|must|should|you to|i) (?:always|never), from (?:now|here) on,
  going forward, in (?:the )?future(?! sessions), off limits, (?:whenever|every time|any time) you, without asking,
  nunca, siempre, sempre, jamais, toujours, désormais, niemals, immer, ab jetzt, никогда, всегда`);
const MAY_LAST =
  anyOf(`remember(?! the ), when you, prefer, rules?, conventions?, before (?:you|every|each|committing|pushing),
  after (?:every|each), ask me, in general`);
const REVERSES = anyOf(`^(?:i |we )?actually, after all, never ?mind, change (?:of|in) plans?, changed my mind,
  (?:fine|ok|okay|allowed) now, (?:scratch|scrap|forget|ignore|kill|drop|revert|undo|cancel) (?:that|this|it|what|about|my)`);
const LIFTS =
  anyOf(`(?<!can |do )(?:you|we) (?:can|may), (?:is|are|it's|that's) (?:fine|ok|okay|allowed), i allow, feel free,
  go ahead and, no longer, any ?more, instead, switch(?:ed)?, back to, from now on`);
const PERMITS = anyOf(`i allow, you (?:can|may), feel free, go ahead and`);
const FORBIDS = /n['’]t\b|\b(?:not?|never|only|but|except)\b(?!-)/i;
const BANS = /\b(?:never|don['’]?t|do not|must not|avoid) ([^,.;:(]{1,50})|([^,.;:(]{1,50}) (?:is|are) off limits/i;
const DIRECTS =
  anyOf(`don't(?! forget| know| understand| see| think), do not, ^no, ^only, must, rather, keep(?:ing)?, stick, stays?,
  avoid, ^stop, ^use, make sure, allow(?:ed)?, go with, no need, always, never, i(?:'d| would)? (?:only )?(?:want|like),
  não, nicht, keine?, pas, не`);
const WISHES =
  anyOf(`not, only, should(?:n't)?, instead, leave, use, let's, want, i'd, fine, without, has to, need(?:s)? to, too,
  wrong, option, consider, i would, i (?:don't )?think, we, no longer, any ?more`);
const UNSPACED_WISH = /不要|必须|永远|始终|以后|禁止|必ず|今後|ないで|항상|절대|하지 마/;
const OPENER = '^(?:(?:ok|okay|alright|yes|yeah|now|next|then|also|and|so|please|pls)[,.]? )*';
const ASKS = new RegExp(
  `${OPENER}(?:(?:can|could|would) (?:you|we)|let'?s|add|fix|rename|create|implement|remove|delete|update|refactor|build|check|look|show|explain|find|review|investigate|continue|go on|try|(?:write|run|make|move|commit|push|read|open|give|tell|change|do) (?:the|an?|this|that|it|me|these|my))\\b`,
  'i',
);
const OF_THE_MOMENT =
  /\b(?:this|that|it|its|these|those|here|there|now|still|again|yet|fail\w*|errors?|bugs?|broken)\b/i;
/** A report, a musing or an errand, none of which binds later work. */
const IN_PASSING = new RegExp(
  `${OPENER}(?:fair enough|(?:search|summari[sz]e|list|describe|compare|analy[sz]e) (?:the|if|for|what|how|why)\\b|use an? sub-?agent to )|\\b(?:i wonder|i'd like to (?:see|know|understand|try)|seems?|somehow|maybe|perhaps|keep (?:going|it (?:the )?same))\\b`,
  'i',
);
const OF_THE_PROJECT = anyOf(`^we (?:don't |do not )?(?:use|keep|write), (?:in|for) this (?:repo|project|codebase)`);
const STATES_A_HABIT =
  anyOf(`^(?:don't|do not)(?! forget| know| understand| see| think| like), ^(?:use|keep|avoid|only|stick to), must,
  (?:we|you) (?:don't|do not|can't|cannot|shouldn't|should not),
  i(?:'d| would)? (?:only )?(?:want|like) to (?:keep|use|avoid), only want`);
/** One short and finished clause, as a convention is written down. */
const STATES_A_FACT = /^(?!I\b)\p{L}[^,:;()]{15,100}[.。]$/u;
const PERSONAL = /\b(?:i|we|you|me|my|us|our|your|let'?s|please|feel free)\b|^(?:don'?t|do not|use|keep|avoid|only) /i;
const ASSENT =
  /^(?:(?:y|yes|yep|yeah|yup|ok|okay|k|sure|continue|proceed|go|on|ahead|do|it|thanks|thank|you|great|good|nice|cool|perfect|lgtm|looks|sounds|please|alright|wow)\b[\s,.!]*)+$/i;

const isQuestion = (sentence: string): boolean => /[?？]$/.test(sentence);
const directs = (sentence: string): boolean => DIRECTS.test(sentence) || UNSPACED_WISH.test(sentence);
export const reverses = (sentence: string): boolean => REVERSES.test(sentence);
/** What a sentence forbids, up to the end of that clause. */
export const bannedIn = (sentence: string): string => BANS.exec(sentence)?.slice(1).join(' ') ?? '';
export const mayLift = (sentence: string): boolean => LIFTS.test(sentence);
export const isPersonal = (sentence: string): boolean => PERSONAL.test(sentence);
export const isAssent = (text: string): boolean => text.length <= 60 && ASSENT.test(text);

export const WEIGHTS = { rule: 6, directive: 4, wish: 2.6, statement: 1.8, request: 1.2, question: 0.8 };

/** The items of a list have at least the weight of the line that opens it. */
export function weightsOf(sentences: readonly string[]): number[] {
  let ofList = 0;
  return sentences.map((whole) => {
    const [sentence, weight] = [whole.trim(), weightOf(whole.trim())];
    if (/^([-*•]|\d+[.)]) /.test(sentence)) return Math.max(weight, ofList);
    ofList = sentence.endsWith(':') ? weight : 0;
    return weight;
  });
}

function weightOf(sentence: string): number {
  if (LASTS.test(sentence) || MAY_LAST.test(sentence) || reverses(sentence)) return WEIGHTS.rule;
  if (directs(sentence)) return isQuestion(sentence) ? WEIGHTS.wish : WEIGHTS.directive;
  if (WISHES.test(sentence)) return isQuestion(sentence) ? WEIGHTS.statement : WEIGHTS.wish;
  return ASKS.test(sentence) ? WEIGHTS.request : isQuestion(sentence) ? WEIGHTS.question : WEIGHTS.statement;
}

/** A long message, or one that asks for something, is mostly about the task in hand. */
export const isAboutTask = (text: string, sentences: readonly string[]): boolean =>
  text.length > 300 || sentences.some((one) => isQuestion(one.trim()) || ASKS.test(one.trim()));

/** Whether it reads as a rule for other work too. When in doubt it does not, since the person has asked for a clean slate. */
export function mayStand(sentence: string, isInTask: boolean): boolean {
  if (LASTS.test(sentence) || (OF_THE_PROJECT.test(sentence) && !isQuestion(sentence))) return true;
  if (isInTask || sentence.length > 120 || isAssent(sentence)) return false;
  if (IN_PASSING.test(sentence) && !FORBIDS.test(sentence.replace(/^oh no\b/i, ''))) return false;
  // Leave that was given for one task is none for the next.
  if (PERMITS.test(sentence)) return FORBIDS.test(sentence);
  if ([MAY_LAST, STATES_A_HABIT, UNSPACED_WISH].some((cue) => cue.test(sentence))) return true;
  return !reverses(sentence) && !OF_THE_MOMENT.test(sentence) && STATES_A_FACT.test(sentence);
}
