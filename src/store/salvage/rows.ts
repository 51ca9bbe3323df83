// Copies what can be read of a damaged database into a new one.
import { isDeepStrictEqual } from 'node:util';
import { tooNew } from '../../model/errors.js';
import type { SqlValue } from '../../model/storage.js';
import { decodeChunk, linkId } from '../chunks.js';
import type { Database } from '../database.js';
import { sparesOf } from '../spares.js';
import type { Pages, RawRow } from './pages.js';

interface Table {
  name: string;
  root: number;
  sql: string;
}

interface Column {
  cid: number;
  name: string;
  type: string;
  pk: number;
}

type Rows = Iterable<RawRow | null>;

const quoted = (name: string): string => `"${name.replaceAll('"', '""')}"`;

function tablesAmong(rows: Rows): Map<string, Table> {
  const tables = new Map<string, Table>();
  for (const row of rows) {
    const [type, first, second, root, sql] = row?.values.length === 5 ? row.values : [];
    if (typeof root !== 'number' || root < 2 || typeof sql !== 'string' || type === 'index') continue;
    // A table's name is there twice, and either may be the one that was spared.
    for (const name of [first, second]) tables.set(String(name), { name: String(name), root, sql });
  }
  return tables;
}

/** `stored` is in the order that a row on disk has. */
function layoutOf(table: string, into: Database) {
  const declared = into.all<Column>('SELECT * FROM pragma_table_info(?)', table);
  const key = declared.filter(({ pk }) => pk > 0).sort((a, b) => a.pk - b.pk);
  const hasRowid = into.get<{ wr: number }>('SELECT wr FROM pragma_table_list(?)', table)?.wr === 0;
  return { stored: hasRowid ? declared : [...key, ...declared.filter(({ pk }) => pk === 0)], key, hasRowid };
}

/** The rows that a table's two spares agree on, as the table would hold them. Null if either is damaged or missing. */
function sparedRows(pages: Pages, table: string, listed: readonly (RawRow | null)[], into: Database): RawRow[] | null {
  const [one = [], other] = sparesOf(table).map((spare) => {
    const root = listed.find((row) => row?.values[1] === spare)?.values[3];
    return typeof root === 'number' ? [...pages.rowsUnder(root)] : [];
  });
  if (one.length === 0 || one.includes(null) || !isDeepStrictEqual(one, other)) return null;
  const { stored, hasRowid } = layoutOf(table, into);
  return (one as RawRow[])
    .map(({ values }) => ({
      rowid: hasRowid ? Number(values.at(-1)) : null,
      values: stored.map(({ cid }) => values[cid] ?? null),
    }))
    .sort((a, b) => (a.rowid ?? 0) - (b.rowid ?? 0));
}

/** Whether every row arrived. A row from before a column was added is shorter, and gets that column's default. */
function copyRows(rows: Rows, name: string, into: Database): boolean {
  const { stored, key, hasRowid } = layoutOf(name, into);
  const alias = hasRowid && key.length === 1 && key[0]?.type === 'INTEGER' ? key[0] : undefined;
  // A damaged pointer can lead to another table's rows.
  const fits = ({ rowid, values }: RawRow): boolean =>
    hasRowid === (rowid !== null) &&
    values.length >= Math.max(key.length, 1) &&
    values.length <= stored.length &&
    values.every((value, at) => stored[at]?.type !== 'INTEGER' || value === null || typeof value === 'number');
  let isWhole = true;
  for (const row of rows) {
    if (!row || !fits(row)) {
      isWhole = false;
      continue;
    }
    // No text is stored with a NUL, so its end was on a page that has been wiped.
    if (row.values.some((value) => typeof value === 'string' && value.includes('\0'))) isWhole = false;
    const cells = stored
      .slice(0, row.values.length)
      .map((column, at): [string, SqlValue] => [
        quoted(column.name),
        column === alias ? row.rowid : (row.values[at] ?? null),
      ]);
    const insert = `INSERT OR IGNORE INTO ${quoted(name)} (${cells.map(([column]) => column)}) VALUES (${cells.map(() => '?')})`;
    if (!into.get(`${insert} RETURNING 1`, ...cells.map(([, value]) => value))) isWhole = false;
  }
  return isWhole;
}

/** A newer build's own tables are kept, with their versions. */
function addUnknownTables(found: Map<string, Table>, into: Database, isDerived: (name: string) => boolean): void {
  const known = new Set(into.all<{ name: string }>('SELECT name FROM sqlite_schema').map(({ name }) => name));
  const knownRoots = new Set([...found.values()].filter(({ name }) => known.has(name)).map(({ root }) => root));
  for (const { name, root, sql } of found.values()) {
    if (!knownRoots.has(root) && !isDerived(name) && sql.startsWith(`CREATE TABLE ${name} (`)) into.run(sql);
  }
}

/** A newer build's rows would not fit this one's tables, and would be dropped. */
function requireKnownVersions(pages: Pages, versions: Table | undefined, into: Database): void {
  for (const row of versions ? pages.rowsUnder(versions.root) : []) {
    const [owner = null, version] = row?.values ?? [];
    const known = into.get<{ version: number }>('SELECT version FROM schema_versions WHERE owner = ?', owner)?.version;
    if (known !== undefined && typeof version === 'number' && version > known)
      throw tooNew('The store', version, known);
  }
}

/** Gives the tables that have lost rows. Those whose names start with one of `derived` are left empty. */
export function copyTables(pages: Pages, into: Database, derived: readonly string[]): string[] {
  const listed = [...pages.rowsUnder(1)];
  const hasGaps = listed.includes(null);
  const found = new Map([...tablesAmong(hasGaps ? pages.looseRows() : []), ...tablesAmong(listed)]);
  const isDerived = (name: string): boolean => derived.some((start) => name.startsWith(start));
  requireKnownVersions(pages, found.get('schema_versions'), into);
  addUnknownTables(found, into, isDerived);
  // Where two claim one top page, one of them has lost its own.
  const isShared = (root: number): boolean => listed.filter((row) => row?.values[3] === root).length > 1;
  const copyTable = (name: string): boolean => {
    const [spared, table] = [sparedRows(pages, name, listed, into), found.get(name)];
    if (spared) return copyRows(spared, name, into);
    return table ? copyRows(pages.rowsUnder(table.root), name, into) && !isShared(table.root) : !hasGaps;
  };
  const names = into.all<{ name: string }>("SELECT name FROM sqlite_schema WHERE type = 'table' ORDER BY name");
  return names
    .map(({ name }) => name)
    .filter((name) => {
      const isWhole = isDerived(name) || copyTable(name);
      // The new store has its own rows there.
      return !isWhole && name !== 'schema_versions';
    });
}

/** Takes the row if it is a chunk or a link that matches its own name. */
export function takeIfContent(values: readonly SqlValue[], into: Database): void {
  const [name, second, third, fourth] = values;
  if (values.length !== 4 || typeof name !== 'string' || typeof third !== 'string') return;
  if (typeof second === 'string' && linkId(second, third) === name)
    into.run('INSERT OR IGNORE INTO links VALUES (?, ?, ?, ?)', ...values);
  if (!(fourth instanceof Uint8Array) || into.get('SELECT 1 FROM chunks WHERE hash = ?', name)) return;
  if (typeof second === 'number' && decodeChunk(name, { size: second, codec: third, data: fourth }))
    into.run('INSERT INTO chunks VALUES (?, ?, ?, ?)', ...values);
}
