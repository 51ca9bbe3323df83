// Real SQLite databases, and programs that keep them open.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { createInterface } from 'node:readline';
import { DatabaseSync } from '@photostructure/sqlite';
import { onTestFinished } from 'vitest';

export const DRIVER = createRequire(import.meta.url).resolve('@photostructure/sqlite');

export const schema = (mode) =>
  `PRAGMA journal_mode = ${mode}; CREATE TABLE IF NOT EXISTS t (id INTEGER PRIMARY KEY, v TEXT); CREATE INDEX IF NOT EXISTS i ON t (v);`;
export const addRows = (count) =>
  `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ${count})
   INSERT INTO t (v) SELECT hex(randomblob(40)) FROM n;`;

/** Opens the database, runs the script, and closes it in good order. Gives the value of each query. */
export function withDatabase(file, script, ...queries) {
  const database = new DatabaseSync(file, { timeout: 5000 });
  const values = [];
  try {
    // A prepared statement would keep the file open until it is collected.
    database.function('give', (value) => values.push(value));
    database.exec([script, ...queries.map((query) => `SELECT give((${query}))`)].join(';'));
    return values;
  } finally {
    database.close();
  }
}

/** The number of rows, or what is wrong with the database. */
export function rowsIn(file) {
  const [verdict, rows] = withDatabase(file, '', 'SELECT * FROM pragma_integrity_check', 'SELECT count(*) FROM t');
  return verdict === 'ok' ? rows : verdict;
}

const SERVER = `
const database = new (require(process.argv[1]).DatabaseSync)(process.argv[2], { timeout: 20000 });
let [timer, beats] = [null, 0];
require('node:readline').createInterface({ input: process.stdin }).on('line', (line) => {
  const { script, repeat } = JSON.parse(line);
  clearInterval(timer);
  database.exec(script);
  if (repeat) timer = setInterval(() => database.exec(repeat.replaceAll('$BEAT', ++beats)), 1);
  console.log(JSON.stringify({ beats, ...database.prepare('SELECT count(*) AS rows FROM t').get() }));
});`;

/** A program with one connection that it keeps open, as a dev server does. */
export async function startServer(file, script) {
  const child = spawn(process.execPath, ['-e', SERVER, DRIVER, file], { stdio: ['pipe', 'pipe', 'inherit'] });
  const replies = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const ended = once(child, 'exit');
  const server = {
    /** Runs `script`, then `repeat` over and over until the next call. Gives the `rows` that it sees, and its `beats`. */
    async run(next = '', repeat = null) {
      child.stdin.write(`${JSON.stringify({ script: next, repeat })}\n`);
      return JSON.parse((await replies.next()).value);
    },
    async kill() {
      child.kill('SIGKILL');
      await ended;
    },
  };
  onTestFinished(server.kill);
  await server.run(script);
  return server;
}
