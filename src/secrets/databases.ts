// Reads a SQLite database's rows. In its bytes, values have nothing between them and lie far from their columns' names.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { QuicksaveError, systemCode } from '../model/errors.js';
import { MAX_SECRET_BYTES } from '../model/limits.js';
import type { Secret } from '../model/secrets.js';
import { BLOCK_BYTES, writeBlocks } from '../store/blocks.js';
import { Database } from '../store/database.js';
import { Pages, type RawRow } from '../store/salvage/pages.js';
import { createScratchFolder } from '../store/scratch.js';
import { certaintyOfPassword } from './assignments.js';
import { kindOfName, type NameKind, upperName } from './setting-names.js';
import { columnNames } from './sql-columns.js';
import { isRandom } from './values.js';

const MAGIC = 'SQLite format 3\0';
/** The header's two bytes that say whether there is a write-ahead log. */
const JOURNAL_MODE = [18, 20] as const;
const MIN_KEY_LENGTH = 16;
/** Of a damaged database, whose loose rows are each tried against them all. */
const MOST_TABLES = 1000;
/** As crypt, Django, Werkzeug, Spring, LDAP and ASP.NET write one. */
const TAGGED_HASH = /^(\$[\w-]{1,20}\$|(pbkdf2|scrypt|argon2|bcrypt|sha\d|md5)[\w-]*[$:]|\{[\w-]{3,20}\}|AQAAAA)/i;
/** A digest in hex or base64, perhaps with its salt. */
const BARE_HASH = /^(\w+[$:.])?([\da-f]{8}){4,}([$:.]\w+)?$|^(\S+[$:.])?[A-Za-z\d+/]{27,}={1,2}$/i;
/** What Django stores for a user who has no password. */
const UNUSABLE = /^![A-Za-z\d]{40}$/;
/** A column of keys that find something, and open nothing. */
const THINGS = `FILE BLOB ASSET IMAGE UPLOAD MEDIA THUMBNAIL AVATAR PHOTO LOGO ICON VIDEO AUDIO ATTACHMENT DOCUMENT DEDUPE? DEDUPLICATION
  UNIQUE LOOKUP ROW ITEM EVENT MESSAGE JOB LOCK PARENT TRANSLATION CONCURRENCY TEMPLATE TENANT WORKSPACE PROJECT ORG ORGANI[SZ]ATION
  PRICE PLAN CATEGORY GROUP FLAG FEATURE MODEL ENTITY RECORD`;
const LOOKS_UP = new RegExp(`(^(STORAGE|S3)|(^|_)(${THINGS.split(/\s+/).join('|')}))_?KEY$`);
const STRIPE_ID = /^(price_[A-Za-z\d]{24}|prod_[A-Za-z\d]{14})$/;
/** A setting that is one string, written as YAML or JSON. */
const WRAPPED = /^(?:--- |\{"__type__": ?"default", ?"__value__": ?)?(["']?)([^\s"']+)\1\}?\n?(?:\.{3}\n)?$/;
const NAMES_A_SETTING = /(^|_)(key|name|setting|option|var|k)$/i;
const HOLDS_A_SETTING = /(^|_)(value|val|v)$/i;

type Row = (string | null)[];

export interface Cell {
  text: string;
  /** Its column's name or, in a table of settings, its row's. */
  name: string;
  kind: NameKind | null;
}

export const isDatabase = (start: Buffer): boolean => start.toString('latin1', 0, MAGIC.length) === MAGIC;

export const kindOfColumn = (name: string): NameKind | null =>
  LOOKS_UP.test(upperName(name)) ? null : kindOfName(name);

export const isPasswordHash = ({ value, label }: Secret): boolean =>
  TAGGED_HASH.test(value) ||
  /(HASH(ED)?|DIGEST)(?![A-Z])|SALT$/.test(upperName(label)) ||
  (/pass|pw/i.test(label) && (BARE_HASH.test(value) || UNUSABLE.test(value)));

/** A random value under a telling name. Seed data is full of plain passwords, which open nothing. */
export function secretInCell({ text: value, name, kind }: Cell): Secret | null {
  // A bare `key` is an id more often than not.
  const isId = value.length < MIN_KEY_LENGTH || /^keys?$/i.test(name) || STRIPE_ID.test(value);
  const isTelling = kind === 'key' ? !isId : kind !== 'mention';
  if (kind === null || !isTelling || !/^[!-~]{8,4000}$/.test(value) || /^\[?\{?"/.test(value)) return null;
  const label = isRandom(name) ? 'credential' : name.slice(-60);
  return isRandom(value) && certaintyOfPassword(value) === 'likely' ? { value, label, certainty: 'possible' } : null;
}

const quoted = (name: string): string => `"${name.replaceAll('"', '""')}"`;

/** A generated column's expression is the file's own, and is not run. */
function columnsOf(database: Database, schema: string, table: string): string[] {
  const query = 'SELECT name FROM pragma_table_info(?, ?)';
  return database.all<{ name: string }>(query, table, schema).map(({ name }) => name);
}

/** The clause that leaves out the rows which the `other` database has too, where the two tables can be compared. */
function onlyNewRows(database: Database, table: string, names: string[]): string {
  const query = "SELECT schema FROM pragma_table_list(?) WHERE type IN ('table', 'shadow') AND NOT wr";
  if (database.all(query, table).length < 2 || String(columnsOf(database, 'other', table)) !== String(names)) return '';
  const row = (of: string): string => `(${names.map((name) => `${of}.${quoted(name)} COLLATE BINARY`).join()})`;
  return `WHERE NOT EXISTS (SELECT 1 FROM other.${quoted(table)} AS old WHERE old._rowid_ = now._rowid_ AND ${row('old')} IS ${row('now')})`;
}

/** Gives the way to name each text in one of a table's rows. */
function cellReader(table: string, names: string[]): (row: Row) => Generator<Cell> {
  // In `api_keys`, the table says what its `key` or `value` is.
  const held = table.replace(/s$/i, '');
  const isOfSecrets = /password|token/.test(kindOfName(held) ?? '') || /credential$|otp_?device$/i.test(held);
  const fields = names.map((column) => {
    const name = isOfSecrets && /^(key|value)$/i.test(column) ? held.replace(/device$/i, '$&_key') : column;
    return { name, kind: kindOfColumn(name) };
  });
  const settingAt = names.findIndex((name) => NAMES_A_SETTING.test(name));
  const valueAt = settingAt === -1 ? -1 : names.findIndex((name) => HOLDS_A_SETTING.test(name));
  return function* (row) {
    for (const [at, field] of fields.entries()) {
      const [text, setting] = [row[at], at === valueAt && !isOfSecrets && row[settingAt]?.slice(0, 100)];
      if (text && setting) yield { text: WRAPPED.exec(text)?.[2] ?? text, name: setting, kind: kindOfName(setting) };
      else if (text) yield { ...field, text };
    }
  };
}

function* cellsOfTable(database: Database, table: string, onlyNew: boolean): Generator<Cell> {
  const names = columnsOf(database, 'main', table);
  const cellsIn = cellReader(table, names);
  const columns = names.map((name, at) => `CAST(${quoted(name)} AS TEXT) AS c${at}`);
  const query = `SELECT ${columns.join()} FROM main.${quoted(table)} AS now ${onlyNew ? onlyNewRows(database, table, names) : ''}`;
  for (const row of database.each<Record<string, string | null>>(query)) yield* cellsIn(Object.values(row));
}

/** SQLite reports some damage as a fault of the disk. Either way, the rows can be read without it. */
function* unlessMalformed<Item>(read: () => Iterable<Item>, orElse = (): Iterable<Item> => []): Generator<Item> {
  try {
    yield* read();
  } catch (error) {
    if (!(error instanceof QuicksaveError) && systemCode(error) !== 'ERR_SQLITE_ERROR') throw error;
    yield* orElse();
  }
}

/** Where SQLite cannot make sense of a file, its text is still there to be read. */
function* rawCells(bytes: Buffer): Generator<Cell> {
  for (let at = 0; at < bytes.length; at += BLOCK_BYTES) {
    const text = bytes.toString('utf8', at, at + BLOCK_BYTES + MAX_SECRET_BYTES);
    yield { text: text.replace(/[^\t\n -~\u00a0-\ufffc]+/g, '\n\0\n'), name: '', kind: null };
  }
}

/** Without its NULs, UTF-16 reads as other text does. */
const textsOf = ({ values }: RawRow): Row => values.map((value) => value?.toString().replaceAll('\0', '') ?? null);

/** What is left of the rows, each value under its column's name. A loose row may be of any broken table of its width. */
function* salvagedCells(bytes: Buffer): Generator<Cell> {
  const pages = Pages.ofBytes(bytes);
  const listed = [...pages.rowsUnder(1)];
  const tables = new Map<string, { root: number; width: number; cellsIn: ReturnType<typeof cellReader> }>();
  for (const row of listed.includes(null) ? pages.looseRows() : listed) {
    const [type, name, , root, sql] = row?.values.length === 5 ? textsOf(row) : [];
    const list = type === 'table' && /^CREATE TABLE[^(]*\((.*)\)/s.exec(sql?.slice(0, MAX_SECRET_BYTES) ?? '')?.[1];
    if (!name || !list || tables.size >= MOST_TABLES) continue;
    const names = columnNames(list);
    tables.set(name, { root: Number(root), width: names.length, cellsIn: cellReader(name, names) });
  }
  // The other text is searched as bytes.
  const named = (cells: Iterable<Cell>): Cell[] => [...cells].filter(({ kind }) => kind !== null);
  const read = new Set([1]);
  for (const [name, { root, cellsIn }] of tables) {
    const reached = new Set<number>();
    let isWhole = true;
    for (const row of read.has(root) ? [] : pages.rowsUnder(root, reached))
      if (row) yield* named(cellsIn(textsOf(row)));
      else isWhole = false;
    for (const number of reached) read.add(number);
    if (isWhole) tables.delete(name);
  }
  for (const row of tables.size > 0 ? pages.looseRows(read) : [])
    for (const { width, cellsIn } of tables.values())
      if (row.rowid !== null && width === row.values.length) yield* named(cellsIn(textsOf(row)));
}

function writeCopy(file: string, bytes: Buffer): string {
  const [from, to] = JOURNAL_MODE;
  writeBlocks(file, [bytes.subarray(0, from), Buffer.alloc(to - from, 1), bytes.subarray(to)]);
  return file;
}

/** Opens a private copy, so that no program's locks are touched. The rows that another version has too are left out. */
export function* cellsOf(bytes: Buffer, other?: Buffer): Generator<Cell> {
  const folder = createScratchFolder();
  try {
    const database = new Database(writeCopy(join(folder, 'copy.db'), bytes), 0, { isReadOnly: true });
    try {
      const copy = other && writeCopy(join(folder, 'other.db'), other);
      // One that is damaged, or in another encoding, cannot be attached.
      const hasOther =
        copy !== undefined && [...unlessMalformed(() => [database.run('ATTACH ? AS other', copy)])].length > 0;
      // A virtual table has no pages, and keeps its content in ordinary ones.
      const query =
        "SELECT CAST(name AS TEXT) AS name FROM main.sqlite_master WHERE type = 'table' AND rootpage > 0 AND name NOT NULL";
      let isDamaged = false;
      const giveUp = (): never[] => {
        isDamaged = true;
        return [];
      };
      for (const { name } of unlessMalformed(() => database.all<{ name: string }>(query), giveUp))
        yield* unlessMalformed(
          () => cellsOfTable(database, name, hasOther),
          // The damage may be the other version's.
          () => (hasOther ? unlessMalformed(() => cellsOfTable(database, name, false), giveUp) : giveUp()),
        );
      if (isDamaged) for (const read of [salvagedCells, rawCells]) yield* read(bytes);
    } finally {
      database.close();
    }
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}
