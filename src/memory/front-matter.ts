import { parseDocument } from 'yaml';
import { QuicksaveError } from '../model/errors.js';

const FENCED = /^\s{0,20}---[ \t]*\n(?:([\s\S]*?)\n)??(?:---|\.\.\.)[ \t]*(?:\n|$)/;
const STARTS_WITH_KEY = /^(\s*#.*\n)*\s*["']?[\w -]{1,40}["']?[ \t]*:/;
const MAX_LENGTH = 16_000;

export function badNote(problem: string): QuicksaveError {
  return new QuicksaveError('bad-argument', problem, 'Correct the file.');
}

/** People write `title: Deploy: staging` and `title: Fix for #12`, which YAML would refuse or cut short. */
function withTitlesQuoted(yaml: string): string {
  return yaml.replace(
    /^((?:title|name|summary|description)[ \t]*:)[ \t]*([^\s"'|>].*)$(?!\n[ \t]+\S)/gim,
    (_, key, value: string) => `${key} ${JSON.stringify(value.replace(/ # .*/, '').trim())}`,
  );
}

/** Splits a note, whose line ends are LF. Keys come in lower case, and every value as text. */
export function splitFrontMatter(text: string): { fields: Map<string, unknown>; body: string } {
  const [whole, yaml = ''] = FENCED.exec(text) ?? [];
  // Otherwise the dashes are a rule across the page.
  if (whole === undefined || (yaml.trim() !== '' && !STARTS_WITH_KEY.test(yaml.slice(0, 2000))))
    return { fields: new Map(), body: text.trim() };
  if (yaml.length > MAX_LENGTH) throw badNote(`its front matter is longer than ${MAX_LENGTH} characters`);
  // Text copied from a web page has no-break spaces where YAML needs plain ones.
  const spaced = yaml.replace(/^[ \t\u00a0]*(?:-|\w+\s?:)\u00a0*/gm, (start) => start.replaceAll('\u00a0', ' '));
  const tidied = withTitlesQuoted(spaced.replace(/^\t+/gm, '  ').replace(/^(\w+):(?=[^\s/])/gm, '$1: '));
  const document = parseDocument(tidied, { schema: 'failsafe', logLevel: 'silent' });
  const [error] = document.errors;
  if (error) {
    const line = (error.linePos?.[0].line ?? 1) + whole.slice(0, whole.indexOf('---')).split('\n').length;
    throw badNote(`its front matter is not valid YAML at line ${line} (${error.message.split(' at line')[0]})`);
  }
  let value: unknown;
  try {
    value = document.toJS({ maxAliasCount: 20 });
  } catch {
    throw badNote('its front matter has a YAML alias that cannot be followed; quote any value that starts with *');
  }
  const entriesOf = (object: unknown): [string, unknown][] =>
    typeof object === 'object' && object !== null
      ? Object.entries(object).map(([key, field]) => [key.trim().toLowerCase(), field])
      : [];
  const top = new Map(entriesOf(value));
  // Claude Code puts the type under `metadata`.
  return { fields: new Map([...entriesOf(top.get('metadata')), ...top]), body: text.slice(whole.length).trim() };
}
