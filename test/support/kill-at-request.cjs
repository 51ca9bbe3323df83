// Preloaded into the command line. Kills its whole process group with SIGKILL at the Nth of these moments:
// just before a write to a remote, while it is under way, and with KILL_AFTER_WRITES, just after it. That leaves
// the remote as a kill before the next write does.
const childProcess = require('node:child_process');
const fs = require('node:fs');

let stepsLeft = Number(process.env.KILL_AT_REQUEST);
const killsAfter = process.env.KILL_AFTER_WRITES === 'true';

function step() {
  if (--stepsLeft === 0) process.kill(0, 'SIGKILL');
}

function watch(owner, name, isWrite, ending = (result) => result) {
  const original = owner[name];
  owner[name] = function (...args) {
    if (!isWrite(...args)) return original.apply(this, args);
    step();
    const result = original.apply(this, args);
    const [end, isUnderWay] = [ending(result), stepsLeft === 1];
    if (end instanceof Promise) {
      // A moment later, so that some of it has left.
      if (isUnderWay) setTimeout(step, 2);
      else step();
      if (killsAfter) end.then(step, step);
    } else if (killsAfter) step();
    return result;
  };
}

const isOnDrive = (path) => String(path).includes('/drive/');
watch(fs, 'linkSync', isOnDrive);
watch(fs.promises, 'rm', isOnDrive);
watch(globalThis, 'fetch', (_url, { method }) => method !== 'GET');
watch(require('pg').Client.prototype, 'query', (text) => !text.startsWith('SELECT'));
watch(
  childProcess,
  'spawn',
  (_program, args) => args[0] === 'push',
  (child) => new Promise((ended) => child.on('close', ended)),
);
