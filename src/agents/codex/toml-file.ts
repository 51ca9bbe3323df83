import { isDeepStrictEqual } from 'node:util';
import { parse, stringify, TomlError } from 'smol-toml';
import { badSettings, EditedText } from '../edited-text.js';
import { type Fields, fieldsOf } from '../records.js';

type Path = readonly string[];

/** A table's header, or a key with its value. It spans whole lines. */
interface Statement {
  start: number;
  end: number;
  /** From the top of the file. */
  path: Path;
  /** The header that it lies under, or is. */
  table: Path;
  /** Null for a header. */
  valueStart: number | null;
}

const KEY_PART = String.raw`(?:[\w-]+|"(?:[^"\\]|\\.)*"|'[^']*')`;
const KEY = String.raw`${KEY_PART}(?:[ \t]*\.[ \t]*${KEY_PART})*`;
const OPENING = new RegExp(String.raw`^[ \t]*(?:\[\[?[ \t]*(${KEY})|(${KEY})[ \t]*=[ \t]*)`);

const read = (text: string): Fields => parse(text, { integersAsBigInt: 'asNeeded' });
const isTable = (value: unknown): value is Fields => fieldsOf(value) === value && !(value instanceof Date);
const startsWith = (path: Path, prefix: Path): boolean => prefix.every((step, at) => path[at] === step);
const valueAt = (top: unknown, path: Path): unknown => path.reduce((value, step) => fieldsOf(value)[step], top);
const keyText = (path: Path): string => path.map((step) => (/^[\w-]+$/.test(step) ? step : inline(step))).join('.');

function parses(text: string): boolean {
  try {
    read(text);
    return true;
  } catch {
    return false;
  }
}

function pathOf(key: string): Path {
  const path: string[] = [];
  for (let value: unknown = read(`${key} = 0`); isTable(value); value = Object.values(value)[0])
    path.push(...Object.keys(value));
  return path;
}

function inline(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(inline).join(', ')}]`;
  if (!isTable(value)) return stringify({ v: value }).slice('v = '.length).trimEnd();
  return `{ ${Object.entries(value).map(assignment).join(', ')} }`;
}

const assignment = ([key, value]: [string, unknown]): string => `${keyText([key])} = ${inline(value)}`;

/** `undefined` takes the key out. */
function withValue(top: unknown, [step, ...rest]: Path, value: unknown): unknown {
  if (step === undefined) return value;
  const entries = Object.entries({ ...fieldsOf(top), [step]: withValue(fieldsOf(top)[step], rest, value) });
  return Object.fromEntries(entries.filter(([, item]) => item !== undefined));
}

/** For comparing: an empty table comes and goes with its header. */
function essence(value: unknown): unknown {
  if (!isTable(value)) return value;
  const entries = Object.entries(value).map(([key, item]) => [key, essence(item)]);
  return Object.fromEntries(entries.filter(([, item]) => !isDeepStrictEqual(item, {})));
}

function statementsIn(text: string): Statement[] {
  const statements: Statement[] = [];
  const lineEnd = (from: number): number => text.indexOf('\n', from) + 1 || text.length;
  let table: Path = [];
  for (let start = 0, end = 0; start < text.length; start = end) {
    end = lineEnd(start);
    const [opening = '', header, key] = OPENING.exec(text.slice(start, end)) ?? [];
    if (header !== undefined) {
      table = pathOf(header);
      statements.push({ start, end, path: table, table, valueStart: null });
    } else if (key !== undefined) {
      // The parser knows best where a list or a long string ends.
      while (end < text.length && !parses(text.slice(start, end))) end = lineEnd(end);
      statements.push({ start, end, path: [...table, ...pathOf(key)], table, valueStart: start + opening.length });
    }
  }
  return statements;
}

/** A TOML file that people edit. A change touches only its own lines, so taking an entry out gives back the text as it was. */
export class TomlFile extends EditedText {
  get value(): Fields {
    try {
      return read(this.text);
    } catch (error) {
      // The parser's own message quotes the file, which may hold credentials.
      throw error instanceof TomlError ? badSettings(this.path, `is not valid TOML at line ${error.line}`) : error;
    }
  }

  get isBare(): boolean {
    return this.text.trim() === '';
  }

  add(path: Path, value: unknown): void {
    this.replace(path, value);
  }

  /** Comments on lines of their own stay. */
  remove(path: Path): void {
    this.replace(path, undefined);
  }

  replace(path: Path, value: unknown): void {
    const before = this.value;
    if (value === undefined && valueAt(before, path) === undefined) return;
    const wanted = withValue(before, path, value);
    const holder = statementsIn(this.text).find((one) => one.valueStart !== null && startsWith(path, one.path));
    if (holder && valueAt(wanted, holder.path) !== undefined) this.replaceValue(holder, valueAt(wanted, holder.path));
    else {
      this.removeUnder(path);
      if (value !== undefined) this.append(path, value);
    }
    if (!parses(this.text) || !isDeepStrictEqual(essence(this.value), essence(wanted)))
      throw badSettings(this.path, `lays out ${keyText(path)} in a way that Quicksave cannot edit`);
  }

  private replaceValue({ start, end, valueStart }: Statement, value: unknown): void {
    const statement = this.text.slice(start, end);
    const comment = [...statement.matchAll(/#/g)].find(({ index }) => parses(statement.slice(0, index).trimEnd()));
    this.splice(valueStart ?? start, start + statement.slice(0, comment?.index).trimEnd().length, inline(value));
  }

  private removeUnder(path: Path): void {
    const doomed = statementsIn(this.text).filter((one) => startsWith(one.path, path));
    const wasEnded = this.text.endsWith('\n');
    for (const { start, end, valueStart } of doomed.reverse()) {
      const blankLine = valueStart === null ? /(?<=\n)\r?\n$/.exec(this.text.slice(0, start)) : null;
      this.splice(blankLine?.index ?? start, end, '');
    }
    if (!wasEnded) this.text = this.text.replace(/\r?\n$/, '');
  }

  private append(path: Path, value: unknown): void {
    const parent = path.slice(0, -1);
    const sibling = statementsIn(this.text).findLast(
      (one) => startsWith(one.path, parent) && startsWith(parent, one.table),
    );
    // Servers get a section each, as `codex mcp add` gives them.
    const isSection = isTable(value) && path.length <= 2;
    if (sibling && !isSection) {
      this.insertLines(sibling.end, [`${keyText(path.slice(sibling.table.length))} = ${inline(value)}`]);
      return;
    }
    const [header, keys] = isSection ? [path, value] : [parent, { [path.at(-1) ?? '']: value }];
    const gap = this.text === '' ? [] : [''];
    this.insertLines(this.text.length, [...gap, `[${keyText(header)}]`, ...Object.entries(keys).map(assignment)]);
  }

  private insertLines(at: number, lines: string[]): void {
    const ending = this.text.includes('\r\n') ? '\r\n' : '\n';
    const isAtLineStart = at === 0 || this.text[at - 1] === '\n';
    this.splice(at, at, isAtLineStart ? lines.join(ending) + ending : ending + lines.join(ending));
  }
}
