// What is worth keeping from the middle of a call's output, of which a turn otherwise has only the end.
import { stripVTControlCharacters } from 'node:util';
import { headOf, withoutKeys } from '../model/text.js';
import type { ToolCall } from '../model/turn.js';

const ERROR_LENGTH = 600;
const LINE_LENGTH = 220;
const LINES_AFTER = 3;
/** Some runners name a test after its error. */
const LINES_BEFORE = 8;
const READ_LENGTH = 300_000;
const MOST_CREATED = 5;
const STATED =
  /^\W{0,12}(?:[\w.]{0,60}(?:Error|Exception)\b(?: \[\w+\])?:|(?:error|fatal|panic)(?:\[\w+\])?:|--- FAIL|E {3}|not ok )|\berror(?: TS\d+)?:/;
const FAILING = /^\W{0,12}(?:FAIL(?:ED)?\b|ERROR\b|[✕✗×●] |fail\)|[\w./-]{1,200}\.\w{1,5}:\d+:\d+: )| FAILED$/;
const PASSES = /\b[1-9]\d* pass(?:ed|ing)?\b/;
const HINTED =
  /\b(?:expected|cannot|can't|could not|unable to|not found|no such|does not exist|denied|refused|invalid|undefined)\b/i;
/** A stack frame, a test that passed, whatever its name, or Bun's word that a script failed. */
const SAYS_NOTHING = /^error: script "|^\s{1,80}at \S|^\s{0,80}(?:[✓✔√]|ok |PASS\b|--- PASS|=== RUN|\(pass\))/;
const MAKES_BY_COMMAND =
  /\b(?:gh|glab|tea|hub|jira|acli|linear|bd)(?: [\w-]+){0,2} (?:create|new)\b|\bgt submit\b|\b(?:curl\b.{0,2000}(?:POST|\s-[dF]\s|--data|--json)|gh api\b.{0,2000}(?:POST|\s-[fF]\s))/s;
/** A request that sends data only in order to look something up. */
const ONLY_ASKS = /(?:-X|--request|--method)[ =]?GET\b|\s-G\s|graphql(?!.*mutation)/s;
const SEARCHES = /^(?:git )?(?:grep|rg) [^;&\n]*$/;
/** What these give back may be a secret, which would be shown without the label that redaction knows it by. */
const MAKES_SECRET = /key|token|secret|credential|password|session/i;
const MAKES_BY_TOOL = /(?:^|[_.-])(?:create|Create)|create[A-Z]/;
const ADDRESS =
  /https?:\/\/[\w.:/-]{1,200}\/(?:pull|pulls|issues?|merge_requests|pull-requests|browse|releases\/tag|tickets?)\/[\w.-]*\d(?:[\w.-]*\w)?(?:#[\w-]+)?/g;
const NAMED_ID =
  /(?:"(?:identifier|number|id)": ?"?|\b[Cc]reated (?:issue|ticket|task):? )(#?[\w.-]{0,60}\w)(?=[.:]?(?:[\s",}]|$))/;

/** The first error and the lines that follow it. A runner's last lines are mostly totals and advice. */
export function errorIn(output: string): string | undefined {
  const text = stripVTControlCharacters(headOf(withoutKeys(output), READ_LENGTH));
  const all = text.split('\n').filter((line) => line.trim() !== '' && !SAYS_NOTHING.test(line));
  const failing = all.findIndex((line) => FAILING.test(line));
  // What comes before a run's totals belongs to that run.
  const totals = all.findLastIndex((line, place) => place < failing && PASSES.test(line));
  const from = Math.max(failing - LINES_BEFORE, totals);
  // Tests that pass print errors too, so there it is the one beside the first failure, or else the last.
  const stated =
    failing === -1 && PASSES.test(text)
      ? all.findLastIndex((line) => STATED.test(line))
      : all.findIndex((line, place) => place >= from && STATED.test(line));
  const at =
    [all.findIndex((line) => line.includes(' panicked at ')), stated, failing].find((place) => place !== -1) ??
    all.findLastIndex((line) => HINTED.test(line));
  if (at === -1) return undefined;
  const shown = all.slice(at, at + 1 + LINES_AFTER).map((line) => headOf(line.trim(), LINE_LENGTH));
  return headOf(shown.join('\n'), ERROR_LENGTH);
}

/** The addresses or ids of what a call that succeeded has made elsewhere, such as a pull request or a ticket. */
export function createdBy({ kind, name, target, fullTarget = target, status }: ToolCall, output: string): string[] {
  const command = kind === 'shell' && !SEARCHES.test(fullTarget) ? MAKES_BY_COMMAND.exec(fullTarget)?.[0] : undefined;
  // The agents' own tools, such as TaskCreate, make nothing elsewhere.
  const isMaker =
    command !== undefined || (!kind && name.includes('_') && MAKES_BY_TOOL.test(name) && !MAKES_SECRET.test(name));
  if (status !== 'done' || !isMaker) return [];
  const text = headOf(output, READ_LENGTH);
  const addresses = [...new Set(text.match(ADDRESS))];
  // A record that is sent back whole links to other things too.
  const isRecord = /^\s*[{[]/.test(text);
  const isRequest = command !== undefined && /^(curl|gh api)/.test(command);
  if (isRequest && ONLY_ASKS.test(fullTarget)) return [];
  if (addresses.length > 0 && !isRecord) return addresses.slice(0, MOST_CREATED);
  if (isRequest) return addresses.slice(0, 1);
  const id = /"(?:identifier|key)": ?"([A-Z][A-Z\d]*-\d+)"/.exec(text)?.[1] ?? addresses[0] ?? NAMED_ID.exec(text)?.[1];
  return id ? [`${id} (${command ?? name})`] : [];
}
