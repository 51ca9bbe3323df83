// Finds what may have taken a rule back, so that the two are shown together.
import { bannedIn, isPersonal, mayLift, reverses } from './wording.js';

/** A sentence, by the number of its message and its place in it. */
export type Place = [message: number, at: number];

/** A word that is in more messages than this is no sign of the same subject. A plain rule is worth more false signs. */
const RARE = { rule: 8, other: 3 };
const LATEST_BY_WORD = 2;
const FEW_SENTENCES = 3;
const STEM_LENGTH = 6;
const COMMON = new Set(
  `about actually after again all allowed also always and any anymore are back before but can change could did does don
  every file fine first for forget from get had has have here how instead into its just keep let like longer make may
  more must need never new not now okay one only other our out please rather same see should some sure than that the
  their them then there these they thing think this those too use used using want was were what when where which why
  will with without work would yes you your
  cancel drop ignore kill mind nevermind revert scrap scratch undo wait`
    .split(/\s+/)
    .map(stemOf),
);

function stemOf(word: string): string {
  return word.replace(/(?<=...)(?:ing|ed|es|s|e)$/, '').slice(0, STEM_LENGTH);
}

function subjectsOf(sentence: string): Set<string> {
  const words = sentence.toLowerCase().match(/\p{L}{3,}/gu) ?? [];
  return new Set(words.map(stemOf).filter((stem) => !COMMON.has(stem)));
}

/** "Forget that" is about the message before it, and shown after any other would seem to take that one back. */
export const onlyPointsBack = (message: string): boolean => reverses(message) && subjectsOf(message).size === 0;

/** For a sentence, the later ones that may override it: a "forget that" straight after, and a "fine now" on its
 * subject. A ban can be lifted in any words, so the latest that name what it bans count whatever they say. */
export function overriders(messages: readonly (readonly string[])[]): (place: Place, isRule: boolean) => Place[] {
  const mentions = new Map<string, { count: number; message: number; lifts: Place[]; latest: Place[] }>();
  const reversals = messages.map((sentences, message) =>
    sentences.flatMap((sentence, at): Place[] => {
      const [place, isReversal]: [Place, boolean] = [[message, at], reverses(sentence)];
      // In a long message, a sentence that speaks of no one is mostly quoted.
      const isOwn = sentences.length <= FEW_SENTENCES || isPersonal(sentence);
      const lifts = isReversal || (isOwn && mayLift(sentence));
      for (const subject of subjectsOf(sentence)) {
        const seen = mentions.get(subject) ?? { count: 1, message, lifts: [], latest: [] };
        if (seen.message !== message) seen.count++;
        seen.message = message;
        if (lifts) seen.lifts = [...seen.lifts, place].slice(-LATEST_BY_WORD);
        if (isOwn) seen.latest = [...seen.latest, place].slice(-LATEST_BY_WORD);
        mentions.set(subject, seen);
      }
      return isReversal ? [place] : [];
    }),
  );
  return ([message, at], isRule) => {
    const sentence = messages[message]?.[at] ?? '';
    const onSubject = [...subjectsOf(sentence)].flatMap((subject) => {
      const { count = 0, lifts = [] } = mentions.get(subject) ?? {};
      return count > (isRule ? RARE.rule : RARE.other) ? [] : lifts;
    });
    const onBanned = [...subjectsOf(bannedIn(sentence))].flatMap((subject) => {
      const { count = 0, latest = [] } = mentions.get(subject) ?? {};
      return count > RARE.other ? [] : latest.filter(([other]) => other > message);
    });
    const soonAfter = reversals.slice(message, message + 2).flatMap((places) => places.slice(-LATEST_BY_WORD));
    return [...soonAfter, ...onSubject, ...onBanned].filter(
      ([other, place]) => other > message || (other === message && place > at),
    );
  };
}
