// Is a save at every turn cheaper to keep than the transcript itself?
import assert from 'node:assert/strict';
import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { readCorpus } from './corpus.mjs';
import { GrownSession } from './grown-session.mjs';
import { formatBytes, printFigure, printHeading, printTarget } from './report.mjs';
import { WiredProject } from './wired-project.mjs';

const AUTOSAVES = 500;
const FILES_EDITED = 10;
const TABLES_SHOWN = 4;

async function growSession(wired, sourceTurns) {
  const session = new GrownSession(wired.machine, sourceTurns);
  const madeByInit = (await wired.autosaves()).length;
  while (session.turns < AUTOSAVES) {
    const { prompt, reply, write } = session.nextTurn();
    wired.fire(session, 'UserPromptSubmit', { prompt });
    write();
    wired.edit(session.turns % FILES_EDITED);
    wired.fire(session, 'Stop', { last_assistant_message: reply });
  }
  wired.assertNoHookFailed();
  const saves = await wired.autosaves();
  assert.equal(saves.length - madeByInit, AUTOSAVES, 'every turn made one autosave');
  assert.ok(saves[0].session.turns >= AUTOSAVES, 'the last save holds every turn');
  assert.ok(wired.machine.quicksave('search', 'the').length > 0, 'the search index holds the session');
  return session;
}

/** The largest tables, each with its indexes. */
function largestTables(path) {
  const database = new DatabaseSync(path);
  try {
    const query = `SELECT tbl_name AS name, sum(pgsize) AS bytes FROM dbstat JOIN sqlite_schema USING (name)
      GROUP BY tbl_name ORDER BY bytes DESC LIMIT ${TABLES_SHOWN}`;
    const tables = database.prepare(query).all();
    return tables.map(({ name, bytes }) => `${name} ${formatBytes(bytes)}`).join(', ');
  } finally {
    database.close();
  }
}

function printBreakdown(machine, storeBytes) {
  const index = readdirSync(machine.store, { recursive: true }).find((path) => /search-\d+\.db$/.test(path));
  // Measured first, since reading the tables folds the log into the database.
  const log = `${machine.database}-wal`;
  const logBytes = existsSync(log) ? machine.diskBytes(log) : 0;
  printFigure('write-ahead log', formatBytes(logBytes));
  let restBytes = storeBytes - logBytes;
  for (const [name, path] of Object.entries({
    database: machine.database,
    'search index': join(machine.store, index),
  })) {
    const bytes = machine.diskBytes(path);
    restBytes -= bytes;
    printFigure(name, `${formatBytes(bytes)} (${largestTables(path)})`);
  }
  printFigure('caches and the rest', formatBytes(restBytes));
}

async function measureStore(wired, sourceTurns, { hasTarget }) {
  const { machine } = wired;
  const session = await growSession(wired, sourceTurns);
  const [storeBytes, transcriptBytes] = [machine.diskBytes(machine.store), statSync(session.path).size];
  const name = 'the whole store against the transcript';
  const measured = `${formatBytes(storeBytes)} against ${formatBytes(transcriptBytes)}, ratio ${(storeBytes / transcriptBytes).toFixed(2)}`;
  if (hasTarget) printTarget({ name, measured, target: 'under 1', met: storeBytes < transcriptBytes });
  else printFigure(name, measured);
  printBreakdown(machine, storeBytes);
}

export async function benchStore(root) {
  const turns = readCorpus('store')?.flatMap(({ cwd, turns: own }) => own.map((records) => ({ cwd, records })));
  if (!turns) return;
  printHeading(
    `${AUTOSAVES} autosaves of a session that cycles through ${turns.length} real turns, with letters swapped in each repeat`,
  );
  await measureStore(new WiredProject(root, 'all'), turns, { hasTarget: true });

  const lengthOf = ({ records }) => JSON.stringify(records).length;
  const smallest = turns.toSorted((a, b) => lengthOf(a) - lengthOf(b)).slice(0, Math.ceil(turns.length / 3));
  printHeading(`The same with only the smallest ${smallest.length} turns`);
  await measureStore(new WiredProject(root, 'smallest'), smallest, { hasTarget: false });
}
