// Is a save at every turn cheaper to keep than the transcript itself?
import assert from 'node:assert/strict';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { readCorpus } from './corpus.mjs';
import { GrownSession } from './grown-session.mjs';
import { formatBytes, printFigure, printHeading, printTarget } from './report.mjs';
import { WiredProject } from './wired-project.mjs';

const AUTOSAVES = 500;
const FILES_EDITED = 10;
const TABLES_SHOWN = 4;

function growSession(wired, sourceTurns) {
  const session = new GrownSession(wired.machine, sourceTurns);
  const madeByInit = wired.autosaves().length;
  while (session.turns < AUTOSAVES) {
    const { prompt, reply, write } = session.nextTurn();
    wired.fire(session, 'UserPromptSubmit', { prompt });
    write();
    wired.edit(session.turns % FILES_EDITED);
    wired.fire(session, 'Stop', { last_assistant_message: reply });
  }
  return { session, madeByInit };
}

function checkSaves(wired, madeByInit) {
  wired.assertNoHookFailed();
  const saves = wired.autosaves();
  assert.equal(saves.length - madeByInit, AUTOSAVES, 'every turn made one autosave');
  assert.ok(saves[0].session.turns >= AUTOSAVES, 'the last save holds every turn');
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
  let restBytes = storeBytes;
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

function measureStore(wired, sourceTurns, { hasTarget }) {
  const { machine } = wired;
  const { session, madeByInit } = growSession(wired, sourceTurns);
  const transcriptBytes = statSync(session.path).size;
  const weigh = (name) => {
    const bytes = machine.diskBytes(machine.store);
    const ratio = (bytes / transcriptBytes).toFixed(2);
    const measured = `${formatBytes(bytes)} against a transcript of ${formatBytes(transcriptBytes)}, ratio ${ratio}`;
    if (hasTarget) printTarget({ name, measured, target: 'under 1', met: bytes < transcriptBytes });
    else printFigure(name, measured);
    return bytes;
  };
  // Before any command, since one tidies away the write-ahead log that hooks may have left.
  weigh('the store as the last hook left it');
  checkSaves(wired, madeByInit);
  assert.ok(machine.quicksave('search', 'the').length > 0, 'the search index holds the session');
  printBreakdown(machine, weigh('the store with its search index'));
}

export function benchStore(root) {
  const turns = readCorpus('store')?.flatMap(({ cwd, turns: own }) => own.map((records) => ({ cwd, records })));
  if (!turns) return;
  printHeading(
    `${AUTOSAVES} autosaves of a session that cycles through ${turns.length} real turns, with letters swapped in each repeat`,
  );
  measureStore(new WiredProject(root, 'all'), turns, { hasTarget: true });

  const lengthOf = ({ records }) => JSON.stringify(records).length;
  const smallest = turns.toSorted((a, b) => lengthOf(a) - lengthOf(b)).slice(0, Math.ceil(turns.length / 3));
  printHeading(`The same with only the smallest ${smallest.length} turns`);
  measureStore(new WiredProject(root, 'smallest'), smallest, { hasTarget: false });
}
