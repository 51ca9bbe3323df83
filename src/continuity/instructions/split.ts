import { findPastedLines, isJsonLine, looksLikeCode } from './pasted.js';

/** The smallest part of a prompt that is kept or dropped: a sentence, a line or a list item. */
export interface Span {
  start: number;
  end: number;
  isPasted: boolean;
  isListItem: boolean;
  startsParagraph: boolean;
}

export const GAP = ' […] ';

const LONGEST_SENTENCE = 600;
const LONGEST_BLOCK = 300;
const MANY_SPANS = 500;
const SCRAP = 16;
const PEM_START = '-----BEGIN ';
const WRAPPED_LINE = 55;
const LIST_MARKER = /^\s{0,12}(?:[-*•+]\s|・|\(?\d{1,3}(?:[.)]\s|、)|[a-z]\)\s)/;
// A dot needs a space after it, which leaves paths and versions alone. The gap comes back in carried-over excerpts.
const SENTENCE_END = /[.!?]["'”’)*]{0,3}(?=\s)|[。！？][」』”）。！？]{0,3}| \[…\] /g;
const ABBREVIATION =
  /(?:^|[\s(])(?:e\.g|i\.e|vs|cf|approx|incl|esp|mrs?|dr|z\. ?b|z|d\.h|bzw|ej|p|ex|т\.е|напр|\.*)\.$/i;

export function splitPrompt(text: string): Span[] {
  const lines = text.split('\n');
  const pasted = findPastedLines(lines);
  const spans: Span[] = [];
  for (let first = 0, offset = 0; first < lines.length; first++) {
    const line = lines[first] ?? '';
    if (line === '') {
      offset++;
      continue;
    }
    const last = lastLineOfUnit(lines, pasted, first);
    const unit = last === first ? line : lines.slice(first, last + 1).join('\n');
    const isData = unit.includes(PEM_START) || (pasted[first] === true && isJsonLine(unit));
    const isMachineLine = isData || pasted[first] === true;
    const marker = isMachineLine ? 0 : (LIST_MARKER.exec(unit)?.[0].length ?? 0);
    // A long line that starts as a log may go on in the user's own words.
    const isIndivisible = isData || (isMachineLine && unit.length <= LONGEST_SENTENCE);
    let from = 0;
    for (const to of isIndivisible ? [unit.length] : sentenceEnds(unit, marker)) {
      const piece = unit.slice(from, to);
      const sentence = (piece.endsWith(GAP) ? piece.slice(0, -GAP.length) : piece).trim();
      const start = offset + from + piece.length - piece.trimStart().length;
      if (sentence)
        appendSpan(spans, {
          start,
          end: start + sentence.length,
          isPasted: (isMachineLine && (from === 0 || /^[a-z]/.test(sentence))) || looksLikeCode(sentence),
          isListItem: marker > 0,
          startsParagraph: from === 0 && (first === 0 || !lines[first - 1]?.trim()),
        });
      from = to;
    }
    offset += unit.length + 1;
    first = last;
  }
  return spans;
}

/** Pasted lines are merged into blocks, as are the pieces of a prompt made of thousands of scraps, to save time. */
function appendSpan(spans: Span[], span: Span): void {
  const previous = spans.at(-1);
  const isScrap = spans.length > MANY_SPANS && span.end - span.start < SCRAP;
  const isMergeable = previous && (span.isPasted ? previous.isPasted : isScrap && !previous.isPasted);
  if (isMergeable && span.end - previous.start <= LONGEST_BLOCK) previous.end = span.end;
  else spans.push(span);
}

/** Hard-wrapped prose is read as one line. So is a PEM block, as part of one would not be recognised as a secret. */
function lastLineOfUnit(lines: readonly string[], pasted: readonly boolean[], first: number): number {
  let last = first;
  const isWrapped = (line = '', next = ''): boolean =>
    line.length >= WRAPPED_LINE &&
    line.length <= 120 &&
    /[a-z,]\r?$/.test(line) &&
    /^ {0,4}[a-z]{1,20}[ ,.]/.test(next);
  while (!pasted[last] && !pasted[last + 1] && isWrapped(lines[last], lines[last + 1])) last++;
  if (lines[last]?.includes(PEM_START)) while (last < lines.length - 1 && !lines[last]?.includes('-----END ')) last++;
  return last;
}

function sentenceEnds(unit: string, listMarkerLength: number): number[] {
  const ends: number[] = [];
  const endAt = (end: number): void => {
    const start = ends.at(-1) ?? 0;
    if (end - start > LONGEST_SENTENCE) ends.push(...breaksInRunOn(unit, start, end));
    ends.push(end);
  };
  SENTENCE_END.lastIndex = listMarkerLength;
  for (let match = SENTENCE_END.exec(unit); match; match = SENTENCE_END.exec(unit)) {
    const end = match.index + match[0].length;
    if (match[0] !== '.' || !ABBREVIATION.test(unit.slice(Math.max(0, end - 8), end))) endAt(end);
  }
  if (ends.at(-1) !== unit.length) endAt(unit.length);
  return ends;
}

/** Text without full stops is broken after a clause if there is one, else at a space, and never elsewhere. */
function breaksInRunOn(unit: string, start: number, end: number): number[] {
  const breaks: number[] = [];
  const step = LONGEST_SENTENCE / 2;
  for (let from = start; end - from > LONGEST_SENTENCE; ) {
    const window = unit.slice(from, from + step);
    const clause = Math.max(...['; ', ', ', '，', '；'].map((mark) => window.lastIndexOf(mark))) + 1;
    const length = clause > step / 4 ? clause : window.lastIndexOf(' ');
    // A run with no spaces ends where it ends, so that what follows it is not lost along with it.
    const next = length > 0 ? from + length : unit.indexOf(' ', from + step);
    if (next === -1 || next >= end) break;
    from = next;
    breaks.push(from);
  }
  return breaks;
}
