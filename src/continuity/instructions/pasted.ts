// Tells what a person typed from the logs, traces, diffs and code that they pasted into it.

export const GAP = '[…]';

/** A paste this short is mostly a name, a command or a message that the sentence around it needs. */
const SHORT_PASTE = 120;
const MACHINE_LINE_STARTS = [
  /\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d|\[?\d\d:\d\d:\d\d|[A-Z][a-z]{2} +\d\d? \d\d:\d\d/,
  /\[?(?:ERROR|WARN|INFO|DEBUG|TRACE|FATAL|FAIL|FAILED|PASS)\b|\[[a-z][\w:@/.-]{1,40}\] |(?:===|---) \w/,
  /(?:Uncaught )?(?:[\w.]{0,80}(?:Error|Exception|[Ww]arning)|error|fatal|panic|hint|remote|Caused by)(?: ?\[\w{1,40}\]| TS\d{1,6})?:/,
  /at [^\s(]{1,200}(?: \(|\(|:\d)|at (?:async|new) \S|File "|Traceback \(|npm (?:ERR|WARN|error|warn)/,
  /[\w./\\-]{1,200}\.\w{1,5}[:(]\d{1,6}[:,)\s]|\d{1,6}:\d{1,4} {2}|\d{1,6} +\||E {3}|(?:GET|POST|PUT|DELETE) (?:\/|http)/,
  /[$➜❯✓✔✗✕×●⏺⎿] |[│┌└├╭╰─━{}]|\/\/|\/\*|"[^"]{1,80}": |\[\{|[a-z]\w{0,30}: (?:'|-?\d{1,9},)|<\/?[a-z][\w-]{0,30}[ >]/,
  /(?:const|let|var) \w{1,60} =|import .{1,200} from ['"]|(?:def|func|function) \w{1,60}\(|throw new |(?:if|for|while) \(/,
];
const MACHINE_LINE = new RegExp(`^(?:${MACHINE_LINE_STARTS.map(({ source }) => source).join('|')})`);
const MACHINE_MARK =
  /[{[]$|[)}\]][;,]$| := |\S {4,}\S|\/(?:var\/folders|node_modules)\/|^[\w.~-]*\/\S+$|^[\])^]+$|\b[A-Z]*_?ERR(?:OR)?_[A-Z]/;
const DIFF_START = /^(?:diff --git |@@ -\d|--- a\/|\+\+\+ b\/)/;
const DIFF_BODY = /^(?:[-+ \\]|@@|index |new file|deleted file)/;
const FENCE = /^\s{0,8}(?:```|~~~)[^`]*$/;
const SHELL_PROMPT = /^[$➜❯] /;
/** A terminal fills out the lines that are copied from it. */
const PADDING = ' '.repeat(8);
const PERSONAL = /\b(?:I|we|you|please|pls|let'?s|don'?t|do not|should|instead|why)\b|[?？。]$/i;
const OWN_VOICE = /\b(?:I|we|let'?s|don'?t|should|why|this is)\b/i;
const ADDRESSES_AGENT = /^(?:also|and|but|so|ok|never|always|use|keep|fix|no|don'?t|do not|can you|please)\b/i;
const SENTENCE = /^[A-Z][a-z]+ .{10,}[.!]$/;
const LIST_ITEM = /^([-*]|\d+[.)]) /;
const MOST_UNCLEAR = 15;

/** `hard` is pasted whatever it says, and a `machine` line has the form of output or code. Logs have `personal` lines too. */
type Kind = 'hard' | 'machine' | 'spoken' | 'personal' | 'blank' | 'unclear';

function kindOf(whole: string, isOutput: boolean): Kind {
  const line = whole.trim();
  if (line === '') return whole.length > 4 * PADDING.length ? 'machine' : 'blank';
  const sample = line.length > 600 ? `${line.slice(0, 300)} ${line.slice(-300)}` : line;
  // People start a remark with the place that it is about.
  if (MACHINE_LINE.test(sample)) return /^\S+\.\w+:\d+ /.test(sample) && PERSONAL.test(sample) ? 'spoken' : 'machine';
  if (whole.endsWith(PADDING)) return 'machine';
  if (!/^\s/.test(whole) && ADDRESSES_AGENT.test(sample)) return 'spoken';
  if (!/^\s/.test(whole) && PERSONAL.test(sample)) return 'personal';
  // Prose may quote code or a path.
  return isOutput || (MACHINE_MARK.test(sample) && !SENTENCE.test(whole)) ? 'machine' : 'unclear';
}

function kindsOf(lines: readonly string[]): Kind[] {
  let [isInDiff, isOutput] = [false, false];
  const kinds = lines.map((line): Kind => {
    isInDiff = DIFF_START.test(line) || (isInDiff && DIFF_BODY.test(line));
    const kind = isInDiff ? 'hard' : kindOf(line, isOutput);
    isOutput = kind === 'machine' && (isOutput || SHELL_PROMPT.test(line));
    return kind;
  });
  // A fence that is never closed marks nothing, or it would hide every rule after it.
  let opened = -1;
  for (const [at, line] of lines.entries()) {
    if (!FENCE.test(line)) continue;
    if (opened >= 0) kinds.fill('hard', opened, at + 1);
    opened = opened >= 0 ? -1 : at;
  }
  return kinds;
}

/** A paste runs from one machine line to the last before the person speaks again, and over the unclear lines beside it. */
function pastesIn(lines: readonly string[]): [start: number, end: number][] {
  const kinds = kindsOf(lines);
  const pastes: [number, number][] = [];
  const isSure = (at: number): boolean => kinds[at] === 'hard' || kinds[at] === 'machine';
  const isDoubtful = (at: number): boolean => kinds[at] === 'unclear' && !SENTENCE.test(lines[at] ?? '');
  for (let first = 0; first < lines.length; first++) {
    if (!isSure(first)) continue;
    let [start, end, sure] = [first, first, 0];
    for (let at = first; at < lines.length && at - end <= MOST_UNCLEAR; at++) {
      if (isSure(at)) [end, sure] = [at + 1, sure + 1];
      // A fence or a diff shows its own end.
      else if (kinds[at] === 'spoken' || kinds[end - 1] === 'hard') break;
      else if (sure < 5 && (kinds[at] === 'personal' || LIST_ITEM.test(lines[at] ?? ''))) break;
      else if (kinds[at] === 'personal' && kinds[at - 1] === 'blank' && (sure < 10 || OWN_VOICE.test(lines[at] ?? '')))
        break;
    }
    // The first line and the last are where people say what they want.
    if (sure > 2 && kinds[first] !== 'hard') while (start > 1 && isDoubtful(start - 1)) start--;
    if (sure > 2 && kinds[end - 1] !== 'hard') while (end < lines.length - 1 && isDoubtful(end)) end++;
    pastes.push([start, end]);
    first = end - 1;
  }
  return pastes;
}

/** With a mark in place of each paste, and no blank lines or runs of spaces. */
export function withoutPasted(text: string): string {
  const lines = text.trim().split(/\r?\n/);
  for (const [start, end] of pastesIn(lines)) {
    if (lines.slice(start, end).join('').length <= SHORT_PASTE) continue;
    lines.fill('', start, end)[start] = GAP;
  }
  return lines
    .map((line) => line.replace(/\s+/g, ' ').trim())
    .filter(Boolean)
    .filter((line, at, kept) => line !== GAP || kept[at - 1] !== GAP)
    .join('\n');
}
