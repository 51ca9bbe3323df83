// Preloaded into the command line. Kills its whole process group with SIGKILL at the Nth step that can
// change something: a write, a rename, a database statement, or a git process that has just started.
const childProcess = require('node:child_process');
const fs = require('node:fs');
const { DatabaseSync } = require('@photostructure/sqlite');

let stepsLeft = Number(process.env.KILL_AT_STEP);
let wasQuiet = false;
let mustTellStart = process.env.KILL_TELLS_START === 'true';

/** A quiet step leaves the project, the store and the home as they were, so the first of a run can stand for the rest. */
function step(isQuiet = false) {
  if (mustTellStart) fs.writeSync(3, 'started');
  mustTellStart = false;
  const isRepeat = isQuiet && wasQuiet && process.env.KILL_SKIPS_REPEATS === 'true';
  wasQuiet = isQuiet;
  if (!isRepeat && --stepsLeft === 0) process.kill(0, 'SIGKILL');
}

const READERS = /^(cat-file|check-ignore|check-ref-format|diff-tree|for-each-ref|ls-files|ls-tree|rev-list|rev-parse)$/;
const onlyReads = (_git, args) => READERS.test(args.find((arg, at) => !arg.startsWith('-') && args[at - 1] !== '-c'));
const isTemporary = (path) => String(path).startsWith(`${process.env.TMPDIR}/`);

function killAfter(owner, name, isQuiet) {
  const original = owner[name];
  owner[name] = function (...args) {
    const result = original.apply(this, args);
    step(isQuiet?.(...args));
    return result;
  };
}

for (const name of ['writeFileSync', 'unlinkSync', 'chmodSync', 'rmdirSync', 'utimesSync'])
  killAfter(fs, name, isTemporary);
for (const name of ['renameSync', 'symlinkSync', 'copyFileSync']) killAfter(fs, name);
killAfter(childProcess, 'spawn', onlyReads);
const sqlite = require.cache[require.resolve('@photostructure/sqlite')];
sqlite.exports = {
  ...sqlite.exports,
  DatabaseSync: function openWatched(...args) {
    const database = new DatabaseSync(...args);
    const { exec } = database;
    // Just before a commit, all of the transaction's writes have been made.
    const watched = (sql) => {
      if (sql === 'COMMIT') step();
      exec.call(database, sql);
      step(database.isTransaction);
    };
    return args[0] === ':memory:' ? database : Object.defineProperty(database, 'exec', { value: watched });
  },
};
