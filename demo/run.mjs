// Moves a half-done task between two pretend machines with the built command, and checks what arrived.
import assert from 'node:assert/strict';
import { copyFileSync, existsSync, mkdtempSync, readFileSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { styleText } from 'node:util';
import { Machine } from './machine.mjs';
import { publishProject, startTask } from './task.mjs';

function narrate(text) {
  console.log(`\n${styleText('yellow', `# ${text}`)}`);
}

function check(claim, actual, expected) {
  assert.deepEqual(actual, expected);
  console.log(`${styleText('green', 'ok')}  ${claim}`);
}

function filesOf(machine) {
  const paths = machine.git('ls-files', '--cached', '--others', '--exclude-standard').trim().split('\n');
  return paths.map((path) => [path, readFileSync(join(machine.project, path))]);
}

function checkArrival(from, to, { password, transcript, transcriptName }) {
  const checkGit = (claim, ...args) => check(claim, to.git(...args), from.git(...args));
  checkGit('the same commits', 'log', '--format=%H');
  checkGit('the same branch and git status', 'status', '--porcelain=v2', '--branch');
  checkGit('the same index', 'ls-files', '--stage');
  check('the same bytes in every file', filesOf(to), filesOf(from));
  check('.env stayed behind', existsSync(join(to.project, '.env')), false);

  const arrived = readFileSync(join(to.sessionFolder, transcriptName), 'utf8');
  const shownPassword = /DB_PASSWORD=([^"]*)/.exec(arrived)?.[1];
  check(`the password in the conversation became ${shownPassword}`, arrived.includes(password), false);
  const expected = transcript.replaceAll(from.project, to.project).replace(password, shownPassword);
  check(`the rest of the conversation is the same, with the ${to.name}'s paths`, arrived, expected);
}

const root = realpathSync(mkdtempSync(join(tmpdir(), 'quicksave-demo-')));
try {
  const server = new Machine(root, 'server', 'shop');
  const laptop = new Machine(root, 'laptop', 'code/shop');
  const desktop = new Machine(root, 'desktop', 'work/corner-shop');
  publishProject(server);
  for (const machine of [laptop, desktop]) machine.git('clone', '--quiet', server.project, '.');
  const task = startTask(laptop);

  narrate('The laptop is mid-task: an unpushed commit, edits, and a conversation that has seen the password in .env.');
  laptop.show('git', 'log', '--oneline', '--decorate');
  laptop.show('git', 'status', '--short', '--branch', '--ignored');
  laptop.show('quicksave', 'save', 'discounts');
  laptop.show('quicksave', 'export', 'discounts', '-o', '../task.qsave');

  narrate('That one file goes to the desktop, which has a fresh clone at another path.');
  copyFileSync(join(laptop.project, '../task.qsave'), join(desktop.project, '../task.qsave'));
  desktop.show('quicksave', 'load', '../task.qsave');
  desktop.show('git', 'status', '--short', '--branch', '--ignored');

  narrate('Comparing the two machines.');
  checkArrival(laptop, desktop, task);
} finally {
  rmSync(root, { recursive: true, force: true });
}
