// Keeps all that the user typed while it fits, and otherwise what is likeliest to matter, with a mark at every cut.
import { headOf, tailOf, withoutKeys } from '../../model/text.js';
import { GAP, withoutPasted } from './pasted.js';
import { onlyPointsBack, overriders } from './reversals.js';
import { sentencesOf } from './sentences.js';
import { isAboutTask, isAssent, isPersonal, mayStand, reverses, WEIGHTS, weightsOf } from './wording.js';

export interface Said {
  /** 0 for what was carried over from an earlier session. Several may share a turn. */
  turn: number;
  text: string;
  /** What the agent had asked, where the text is an answer. */
  question?: string;
  /** The user stopped the agent, or did not wait for it, to say this. */
  isCorrection?: boolean;
}

export interface Excerpt extends Omit<Said, 'isCorrection'> {
  isWhole: boolean;
}

interface Message extends Said {
  sentences: string[];
  weights: number[];
  /** The places of those that may be shown. */
  open: number[];
  isWhole: boolean;
}

/** Sentences of one message that are shown together, or not at all. */
interface Piece {
  message: Message;
  places: number[];
  worth: number;
}

/** For `[turn 123] `, and for ` (in answer to: )`. */
const FRAME = { line: 12, question: 17 };
/** A message up to this long is not cut. */
const SHORT_MESSAGE = 200;
const SHORT_SENTENCE = 40;
/** The latest request is the work in hand, and the first mostly sets the task. */
const ANCHORS = { latest: 600, first: 300 };
/** These bound the work. Once that much has been read, only the ends of a long message are. */
const [READ_IN_FULL, END_LENGTH, MOST_TRIED] = [2_000_000, 1000, 2000];

function messagesOf(said: readonly Said[], rulesOnly: boolean): Message[] {
  const seen = new Set<string>();
  let read = 0;
  const latestFirst = said.toReversed().flatMap((one, age): Message[] => {
    const isSkimmed = read > READ_IN_FULL && one.text.length > 2 * END_LENGTH;
    const raw = isSkimmed ? `${headOf(one.text, END_LENGTH)}\n${GAP}\n${tailOf(one.text, END_LENGTH)}` : one.text;
    const text = withoutPasted(withoutKeys(raw));
    const key = `${text}\n${one.question}`;
    read += raw.length;
    // "Forget that" means something else each time.
    if (age > 0 && ((seen.has(key) && !reverses(text)) || (isAssent(text) && !one.question))) return [];
    seen.add(key);
    const sentences = sentencesOf(text);
    const weights = weightsOf(sentences);
    const isInTask = rulesOnly && isAboutTask(raw, sentences);
    const open = [...sentences.keys()].filter((at) => {
      const sentence = sentences[at]?.trim() ?? '';
      if (!rulesOnly) return sentence !== GAP;
      return sentence !== GAP && !onlyPointsBack(sentence) && mayStand(sentence, isInTask);
    });
    const isWhole = !isSkimmed && (raw.includes(GAP) || !text.includes(GAP));
    return [{ ...one, text, sentences, weights, open, isWhole }];
  });
  return latestFirst.reverse();
}

/** The share of a sentence's pairs of words that are not in `known`, to which it adds them. */
function noveltyOf(sentence: string, known: Set<string>): number {
  const words = sentence.toLowerCase().match(/\p{L}+/gu) ?? [];
  const pairs = words.map((word, at) => `${words[at - 1]} ${word}`);
  const fresh = pairs.filter((pair) => !known.has(pair));
  for (const pair of fresh) known.add(pair);
  return pairs.length === 0 ? 0 : fresh.length / pairs.length;
}

/** What a sentence cannot be trusted without. People quote a passage, and say before or after it what to do with it. */
function withContext({ sentences }: Message, at: number, ends: readonly number[]): number[] {
  const sentence = sentences[at] ?? '';
  const leansBack = sentence.length <= SHORT_SENTENCE && /\b(it|that|this|them|those)\b/i.test(sentence);
  return [at, ...ends, ...(leansBack && at > 0 ? [at - 1] : [])];
}

function endsOf({ sentences, open }: Message): number[] {
  const ends = [...new Set([open[0], open.at(-1)])].flatMap((at) => at ?? []);
  return ends.filter((at) => {
    const sentence = sentences[at]?.trim() ?? '';
    return reverses(sentence) || sentence.length <= (at === open.at(-1) ? 3 : 2) * SHORT_SENTENCE;
  });
}

/** Of each open sentence. What was said again later, as by a template, is worth little. */
function worthsOf({ sentences, weights, open, text, question, isCorrection }: Message, known: Set<string>): number[] {
  const worths = open.map((at) => {
    const sentence = sentences[at]?.trim() ?? '';
    const weight = Math.max(weights[at] ?? 0, question && !isAssent(text) ? WEIGHTS.directive : 0);
    // In a long message, a sentence that speaks of no one is mostly from a report or a review that was pasted in.
    const isQuoted = text.length > SHORT_MESSAGE && weight < WEIGHTS.rule && !isPersonal(sentence);
    const voice = isQuoted ? Math.max(0.3, 0.7 * Math.min(1, (500 / text.length) ** 0.3)) : 1;
    const novelty = Math.min(1, 0.1 + 2 * noveltyOf(sentence, known));
    return weight * voice * novelty * Math.min(1, (80 / sentence.length) ** 0.25) * (isCorrection ? 1.3 : 1);
  });
  // The rest of a message mostly spells out what its best sentence asks for.
  const least = text.length > 3 * SHORT_MESSAGE ? 0 : 0.6 * Math.min(Math.max(...worths), WEIGHTS.directive);
  return worths.map((worth) => Math.max(worth, least));
}

/** The best first. */
function piecesOf(messages: readonly Message[]): Piece[] {
  const known = new Set<string>();
  const pieces = messages.toReversed().flatMap((message, age) => {
    const { open, text, turn } = message;
    const standing = turn === 0 ? 0.6 : 1 - (0.05 * age) / messages.length;
    const worths = worthsOf(message, known).map((worth) => worth * standing);
    const ends = endsOf(message);
    if (text.length <= SHORT_MESSAGE && onlyPointsBack(text)) return [];
    if (text.length <= SHORT_MESSAGE)
      return [{ message, places: open.flatMap((at) => withContext(message, at, [])), worth: Math.max(...worths) }];
    return open.map((at, index) => ({ message, places: withContext(message, at, ends), worth: worths[index] ?? 0 }));
  });
  return pieces.sort((a, b) => b.worth - a.worth).slice(0, MOST_TRIED);
}

/** The last sentence and the first, and then others from both ends while they are within the length. */
function anchorOf(message: Message, length: number): Piece {
  const { open, sentences } = message;
  const places: number[] = [];
  for (let step = 0, left = length; step < open.length; step++) {
    const at = open.at(step % 2 === 0 ? -1 - step / 2 : (step - 1) / 2) ?? 0;
    left -= sentences[at]?.length ?? 0;
    if (left < 0 && step > 0) break;
    places.push(at);
  }
  return { message, places, worth: 0 };
}

function textOf({ sentences }: Message, places: ReadonlySet<number>): string {
  let [text, next] = ['', 0];
  for (const at of [...places].sort((a, b) => a - b)) {
    text = at === next ? text + sentences[at] : `${text.trimEnd()} ${GAP} ${sentences[at]}`;
    next = at + 1;
  }
  return (next === sentences.length ? text : `${text.trimEnd()} ${GAP}`).trim();
}

type Places = Map<Message, number[]>;

/** Gives a piece together with all that may override it. */
function completer(messages: readonly Message[], rulesOnly: boolean): (piece: Omit<Piece, 'worth'>) => Places {
  const overridersOf = overriders(messages.map(({ sentences }) => sentences));
  const numbers = new Map(messages.map((message, number) => [message, number]));
  return ({ message, places }) => {
    const all: Places = new Map([[message, [...places]]]);
    for (const at of new Set(places)) {
      const isRule = message.weights[at] === WEIGHTS.rule && !reverses(message.sentences[at] ?? '');
      for (const [number, place] of overridersOf([numbers.get(message) ?? 0, at], isRule || rulesOnly)) {
        const later = messages[number] ?? message;
        all.set(later, [...(all.get(later) ?? []), ...withContext(later, place, endsOf(later))]);
      }
    }
    return all;
  };
}

/** Ranks once; the function that it returns can be called with several budgets. `isCut` is false if nothing was lost. */
export function rankInstructions(
  said: readonly Said[],
  { rulesOnly = false } = {},
): (budget: number) => { excerpts: Excerpt[]; isCut: boolean } {
  const messages = messagesOf(said, rulesOnly);
  const typed = messages.filter(({ open }) => open.length > 0);
  const [first, latest] = [typed.find(({ turn }) => turn > 0), typed.at(-1)];
  const ranked = piecesOf(typed);
  const withOverriders = completer(messages, rulesOnly);

  return (budget) => {
    const shown = new Map<Message, { places: Set<number>; text: string; cost: number }>();
    let left = budget;
    const add = (piece: Omit<Piece, 'worth'>): void => {
      const grown = Array.from(withOverriders(piece), ([message, more]) => {
        const places = new Set([...(shown.get(message)?.places ?? []), ...more]);
        const text = textOf(message, places);
        const cost = text.length + FRAME.line + (message.question ? message.question.length + FRAME.question : 0);
        return { message, places, text, cost };
      });
      const more = grown.reduce((sum, { message, cost }) => sum + cost - (shown.get(message)?.cost ?? 0), 0);
      if (more > left) return;
      left -= more;
      for (const { message, ...kept } of grown) shown.set(message, kept);
    };
    if (latest && !rulesOnly) add(anchorOf(latest, Math.min(ANCHORS.latest, budget / 8)));
    if (first && !rulesOnly) add(anchorOf(first, Math.min(ANCHORS.first, budget / 16)));
    for (const piece of ranked) add(piece);

    const excerpts = messages.flatMap((message): Excerpt[] => {
      const { turn, question, isWhole } = message;
      const text = shown.get(message)?.text;
      return text === undefined ? [] : [{ turn, text, question, isWhole: isWhole && text === message.text }];
    });
    return { excerpts, isCut: excerpts.length < messages.length || excerpts.some(({ isWhole }) => !isWhole) };
  };
}
