// Preloaded into the command line. Kills its whole process group with SIGKILL at the Nth step that can
// change something: a write, a rename, a database statement, or a git process that has just started.
const childProcess = require('node:child_process');
const fs = require('node:fs');
const { DatabaseSync } = require('@photostructure/sqlite');

let stepsLeft = Number(process.env.KILL_AT_STEP);

function step() {
  if (--stepsLeft === 0) process.kill(0, 'SIGKILL');
}

function killAfter(owner, name) {
  const original = owner[name];
  owner[name] = function (...args) {
    const result = original.apply(this, args);
    step();
    return result;
  };
}

for (const name of [
  'writeFileSync',
  'renameSync',
  'unlinkSync',
  'symlinkSync',
  'chmodSync',
  'copyFileSync',
  'rmdirSync',
  'utimesSync',
])
  killAfter(fs, name);
killAfter(childProcess, 'spawn');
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
      step();
    };
    return args[0] === ':memory:' ? database : Object.defineProperty(database, 'exec', { value: watched });
  },
};
