import { ACKNOWLEDGEMENTS, COMMON_WORDS, CUES, type Cue, OPENERS, RIVALS } from './cues.js';
import { EUROPEAN_CUES, UNSPACED_CUES } from './cues-abroad.js';

/** A word of the session, made once, so that all that is known of it takes one look-up. */
interface Word {
  id: number;
  /** What it has in common with its other forms and its rivals. Absent for words that name no subject. */
  subject: string | undefined;
  isOpener: boolean;
  /** Where the cue phrases that start with it go on. */
  phrases: PhraseNode | undefined;
  text: string;
}

interface PhraseNode {
  cues: number;
  next: Map<string, PhraseNode>;
}

export interface Wording {
  /** One bit for each kind of cue. Read with `has`. */
  cues: number;
  /** The words as numbers, in which all that hold a digit are alike. */
  shape: number[];
  subjects: string[];
}

// Ranges, because \p{L} takes milliseconds to compile.
const UNSPACED = /[\u3040-\u30ff\u3400-\u9fff]/;
const TOKEN =
  /[\w\u00c0-\u1fff\uac00-\ud7af]+(?:['’][a-z\u00e0-\u00ff]+)?|[\u3040-\u30ff\u3400-\u9fff]|[,:;.!?](?!\w)| - |[(—–，：；。、]/g;
const CLAUSE_MARK = /^(?:[,:;.!?(—–，：；。、]| - )$/;
const HIRAGANA = /[\u3040-\u309f]/;
const LONGEST_READ = 1200;

const listed = (words: string): string[] => words.trim().split(/\s+/);
const BITS = Object.fromEntries(Object.keys(CUES).map((cue, index) => [cue, 1 << index])) as Record<Cue, number>;
const acknowledgements = new Set(listed(ACKNOWLEDGEMENTS));

export function has(wording: Wording, cue: Cue): boolean {
  return (wording.cues & BITS[cue]) !== 0;
}

export function isAcknowledgement(text: string): boolean {
  if (text.length > 40) return false;
  return text
    .toLowerCase()
    .split(/[\s,.!。，！👍]+/u)
    .every((word) => word === '' || acknowledgements.has(word));
}

/** Returns a function that reads the sentences of one session. */
export function wordingReader(): (sentence: string) => Wording {
  const phrases = phraseTree();
  const wordFor = vocabulary(phrases);
  const unspaced = Object.entries(UNSPACED_CUES).map(([cue, list]) => ({
    bit: BITS[cue as Cue],
    pattern: new RegExp(listed(list).join('|')),
  }));
  const clauseMark = wordFor(',');
  const clauseStart = phrases.next.get('^');

  return (sentence) => {
    const text = sentence.slice(0, LONGEST_READ).toLowerCase();
    const words = (text.match(TOKEN) ?? []).map(wordFor);
    words.push(clauseMark);
    const wording: Wording = { cues: 0, shape: [], subjects: [] };
    let opensClause = true;
    words.forEach((word, index) => {
      if (word.phrases) wording.cues |= cuesFrom(word.phrases, words, index + 1);
      if (opensClause) wording.cues |= cuesFrom(clauseStart, words, index);
      opensClause = word.text === '$' || (opensClause && (word.isOpener || word.id === 0));
      if (word.text !== '$') wording.shape.push(word.id);
      if (word.subject && !wording.subjects.includes(word.subject)) wording.subjects.push(word.subject);
    });
    if (UNSPACED.test(text)) {
      for (const { bit, pattern } of unspaced) if (pattern.test(text)) wording.cues |= bit;
      wording.subjects.push(...characterPairs(words));
    }
    return wording;
  };
}

function cuesFrom(start: PhraseNode | undefined, words: readonly Word[], from: number): number {
  let cues = 0;
  for (let node = start, index = from; node; node = node.next.get(words[index++]?.text ?? '')) cues |= node.cues;
  return cues;
}

function phraseTree(): PhraseNode {
  const root: PhraseNode = { cues: 0, next: new Map() };
  for (const [cue, list] of [...Object.entries(CUES), ...Object.entries(EUROPEAN_CUES)]) {
    for (const phrase of list.split(',')) {
      let node = root;
      for (const word of listed(phrase)) {
        const child = node.next.get(word) ?? { cues: 0, next: new Map() };
        node.next.set(word, child);
        node = child;
      }
      node.cues |= BITS[cue as Cue];
    }
  }
  return root;
}

function vocabulary(phrases: PhraseNode): (token: string) => Word {
  const words = new Map<string, Word>();
  const common = new Set(listed(COMMON_WORDS));
  const openers = new Set(listed(OPENERS));
  const rivals = new Map(RIVALS.split(',').flatMap((group, index) => listed(group).map((one) => [one, `#${index}`])));
  return (token) => {
    const known = words.get(token);
    if (known) return known;
    const text = CLAUSE_MARK.test(token) ? '$' : token.replace(/['’]/, '');
    const namesSubject = text.length > 1 && !common.has(text);
    const word = {
      id: /\d/.test(text) ? 0 : words.size + 1,
      subject: namesSubject ? (rivals.get(text) ?? stem(text)) : undefined,
      isOpener: openers.has(text),
      phrases: phrases.next.get(text),
      text,
    };
    words.set(token, word);
    return word;
  };
}

/** Crude, but the same for "commit", "commits" and "committing". Other alphabets lose their endings by length. */
function stem(word: string): string {
  if (word.length <= 3 || word.length > 30) return word;
  if (word.charCodeAt(0) > 0xff) return word.slice(0, 5);
  return word.replace(/(?:ing|ed|ies|es|s|e|y)$/, '').replace(/(.)\1$/, '$1');
}

/** Pairs of characters stand in for Chinese and Japanese words. Hiragana mostly spells grammar, so it is left out. */
function characterPairs(words: readonly Word[]): Set<string> {
  const pairs = new Set<string>();
  let previous = '';
  for (const { text } of words) {
    const current = UNSPACED.test(text) && !HIRAGANA.test(text) ? text : '';
    if (previous && current) pairs.add(previous + current);
    previous = current;
  }
  return pairs;
}
