// Rows with no checksum are kept twice more, as indexes. SQLite keeps those in step and compares them in its
// integrity check, and where one of the three is damaged, the other two show which.
import type { Database } from './database.js';

export const sparesOf = (table: string): string[] => [`${table}_spare_1`, `${table}_spare_2`];

/** A spare's row is the table's columns in their declared order, and then the row's key. */
export function addSpares(store: Database, table: string): void {
  // The plus makes each an expression, which no query uses.
  const columns = store.all<{ name: string }>('SELECT name FROM pragma_table_info(?)', table);
  for (const spare of sparesOf(table))
    store.exec(`CREATE INDEX ${spare} ON ${table} (${columns.map(({ name }) => `+"${name}"`)})`);
}

export function dropSpares(store: Database, table: string): void {
  for (const spare of sparesOf(table)) store.exec(`DROP INDEX IF EXISTS ${spare}`);
}
