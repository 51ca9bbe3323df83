// Splits a message into pieces that can be shown alone. Joined, they are the message again.

const LONGEST = 480;
const ENDING = /(?<=[.!?。！？] |[\n。！？])(?<!\b(?:e\.g|i\.e|etc|vs)\. )(?<!(?:^|\n)\d{1,2}\. )(?!\s)/;
/** In text with no full stops, a capital or one of these words is the best sign of a new sentence. */
const LIKELY_START = /(?<=[a-z\d] )(?=[A-Z][a-z]|I |never |always |don'?t |do not |from now on )/;
/** Only between words, since a secret that is cut in two escapes redaction. */
const WORDS = new RegExp(String.raw`[^]{1,${LONGEST / 3}}(?:\s|$)|\S+\s?`, 'g');

export function sentencesOf(text: string): string[] {
  return text
    .split(ENDING)
    .flatMap((sentence) => (sentence.length > LONGEST ? sentence.split(LIKELY_START) : sentence))
    .flatMap((part) => (part.length > LONGEST ? (part.match(WORDS) ?? []) : part));
}
