import type { OutsideAction } from '../model/action.js';
import { wordSet } from './call.js';
import { canonicalJson } from './canonical-json.js';
import { sqlWrites } from './sql.js';

const LOCAL_SERVER = /^(ide|filesystem)$|quicksave/i;
const BROWSER_WORDS = wordSet('browser playwright puppeteer chrome selenium devtools');
const READING_VERBS = wordSet(`get list search read fetch find describe show view lookup retrieve download check count
  inspect preview validate explain browse status`);
const WRITING_VERBS = wordSet(`create update delete remove add post send write publish deploy merge push put patch
  insert upsert set edit modify upload close reopen cancel approve reject assign unassign reply submit apply archive
  move rename invite trigger rerun dispatch fork transfer refund charge pay schedule append save drop revoke grant
  transition migrate dismiss enable disable restart destroy rollback forward share mark finalize`);
// These also name things, as in `issue_comment` and `workflow_run`, so they count only as the first word.
const LEADING_WRITING_VERBS = wordSet('comment request start stop reset restore book');
const SQL_WORDS = wordSet('sql query execute');
const SQL_FIELD = /^(sql|query|statements?|queries)$/i;

const wordsIn = (name: string) =>
  name
    .replace(/([a-z\d])([A-Z])/g, '$1 $2')
    .toLowerCase()
    .split(/[^a-z\d]+/);

function sqlIn(input: unknown): string[] {
  const fields = input !== null && typeof input === 'object' ? Object.entries(input) : [['sql', input] as const];
  return fields
    .flatMap(([name, value]) => (SQL_FIELD.test(name) ? value : []))
    .filter((one) => typeof one === 'string');
}

function writes(words: string[], input: unknown): boolean {
  // The first verb decides, as in `get_post`, but `find_or_create` has two.
  const verbs = words.filter(
    (word, at) => WRITING_VERBS.has(word) || (READING_VERBS.has(word) && !/^(or|and)$/.test(words[at + 1] ?? '')),
  );
  const [verb] = verbs;
  if (verb && READING_VERBS.has(verb)) return false;
  // A reading verb may also come last, as in `post_get`.
  if (/^(get|read)$/.test(words.at(-1) ?? '') && verb !== 'mark') return false;
  if (verb) return words[0] !== 'query';
  if (words.some((word) => SQL_WORDS.has(word))) return sqlIn(input).some(sqlWrites);
  return LEADING_WRITING_VERBS.has(words[0] ?? '');
}

/** The action that a call to an MCP tool stands for, judged by the tool's name. Null if it only reads. */
export function toolAction(server: string, tool: string, input: unknown, files: string[] = []): OutsideAction | null {
  const words = wordsIn(tool);
  const drivesBrowser = [...wordsIn(server), words[0] ?? ''].some((word) => BROWSER_WORDS.has(word));
  if (LOCAL_SERVER.test(server) || drivesBrowser || !writes(words, input)) return null;
  const target = `${server}.${tool}`;
  const payload = canonicalJson(input ?? {});
  return {
    kind: 'tool',
    command: `${target} ${payload}`,
    target,
    payload,
    files,
    folder: '.',
    ifCallSucceeds: 'done',
    ifCallFails: 'failed',
    doubtfulExitCodes: [],
  };
}
