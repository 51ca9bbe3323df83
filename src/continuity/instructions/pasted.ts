const MACHINE_LINE_STARTS = [
  /\[?\d{4}[-/]\d\d[-/]\d\d[T ]\d|\[?\d\d:\d\d:\d\d|[A-Z][a-z]{2} +\d\d? \d\d:\d\d/,
  /\[?(?:ERROR|WARN|INFO|DEBUG|TRACE|FATAL|FAIL|FAILED|PASS)\b|\[(?:error|warn|warning|info|debug)\]/,
  /(?:[\w.]{0,80}(?:Error|Exception)|error|fatal|panic|hint|remote|Caused by)(?: ?\[\w{1,40}\]| TS\d{1,6})?:/,
  /(?:\w{0,30}[Ww]arning|WARNING):(?! (?:[Nn]ever|[Dd]o not|[Dd]on't|[Aa]lways))/,
  /at [^\s(]{1,200}(?: \(|\(|:\d)|at (?:async|new) \S|File "|Traceback \(|npm (?:ERR|WARN|error|warn)/,
  /[\w./\\-]{1,200}\.\w{1,5}[:(]\d{1,6}[:,)]|\d{1,6}:\d{1,4} {2}|\d{1,6} +\||E {3}/,
  /[$➜❯✓✔✗✕×●⎿│{}] |\/\/|\/\*|"[^"]{1,80}": |[a-z]\w{0,30}: (?:'|-?\d{1,9},)|<\/?[a-z][\w-]{0,30}[ >]/,
  /(?:const|let|var) \w{1,60} =|import .{1,200} from ['"]|(?:def|function) \w{1,60}\(|throw new |(?:if|for|while) \(/,
];
const MACHINE_LINE = new RegExp(`^(?:${MACHINE_LINE_STARTS.map(({ source }) => source).join('|')})`);
const DIFF_START = /^(?:diff --git |@@ -\d|--- a\/|\+\+\+ b\/)/;
const DIFF_BODY = /^(?:[-+ \\]|@@|index |new file|deleted file)/;
const INDENTED = /^[ \t]{1,80}[^\s*-]/;
const FENCE = /^\s{0,8}(?:```|~~~)[^`]*$/;
const CODE_SYMBOLS = /[{}[\]()<>=;|\\"_$^]/g;
const HAS_CODE_SYMBOL = new RegExp(CODE_SYMBOLS.source);
const CODE_END = /[{}[]$|[)}\]][;,]$|^[\])^]$/;
const LONE_ADDRESS_OR_BLOB = /^(?:[!-~]{60}|[!-~]{0,60}[/:][\w/])/;

/** For each line, whether it is part of a log, a trace, a diff or a code block. */
export function findPastedLines(lines: readonly string[]): boolean[] {
  let isInDiff = false;
  let wasPasted = false;
  const pasted = lines.map((line) => {
    isInDiff = DIFF_START.test(line) || (isInDiff && DIFF_BODY.test(line));
    const continues = isInDiff || (wasPasted && INDENTED.test(line));
    wasPasted = continues || (line !== '' && (MACHINE_LINE.test(line.trimStart()) || isJsonLine(line)));
    return wasPasted;
  });
  // A fence that is never closed marks nothing, or it would hide every rule after it.
  let opened = -1;
  lines.forEach((line, index) => {
    if (!FENCE.test(line)) return;
    if (opened >= 0) pasted.fill(true, opened, index + 1);
    opened = opened >= 0 ? -1 : index;
  });
  return pasted;
}

export function looksLikeCode(sentence: string): boolean {
  if (CODE_END.test(sentence.slice(-2))) return true;
  const sample = sentence.slice(0, 400);
  if (!sample.includes(' ')) return LONE_ADDRESS_OR_BLOB.test(sample);
  if (!HAS_CODE_SYMBOL.test(sample)) return false;
  const unquoted = sample.replace(/`[^`]{1,80}`/g, 'code');
  const symbols = unquoted.match(CODE_SYMBOLS)?.length ?? 0;
  return symbols > 5 && symbols > unquoted.length / 8;
}

/** A line of JSON is data to its end, whatever sentences its strings hold. */
export function isJsonLine(line: string): boolean {
  return /^\s{0,80}(?:\[?\{"|"[^"]{1,80}": ?["[{])/.test(line);
}
