// What a push costs as history grows, how it compares with restic, and how a remote stands up to a crowd.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { program, startPostgres, startS3 } from '../test/support/servers.mjs';
import { Machine } from './machine.mjs';
import { addManySaves, MANY_SAVES } from './many-saves.mjs';
import { formatBytes, formatMs, KB, MB, printFigure, printHeading, printRatio, printTarget } from './report.mjs';
import { median, ROUNDS, raceSteps, timed, timedWait } from './timing.mjs';
import { Transcript } from './transcript.mjs';
import { WiredProject } from './wired-project.mjs';

const FEW_SAVES = 100;
const ALLOWANCE_BYTES = 8 * KB;
const SESSION_BYTES = 20 * MB;
const CLIENTS = 50;

/** The first machine sets the remote up, encrypted to them all. */
function share(machines, url, { env = {}, flags = [] } = {}) {
  const recipients = machines.flatMap((machine) => ['--recipient', machine.quicksave('key').recipient]);
  for (const [index, machine] of machines.entries()) {
    Object.assign(machine.env, env, { QUICKSAVE_MACHINE: `machine-${index}` });
    machine.quicksave('remote', 'add', 'shared', url, ...flags, ...(index === 0 ? recipients : []));
  }
}

function cloneOf(root, name, { project }) {
  const machine = new Machine(root, name);
  machine.git('clone', '--quiet', project, '.');
  return machine;
}

/** Gives the compressed size of what the turn has added to the conversation and the files. */
function takeTurn(project, transcript) {
  const paths = [transcript.path, join(project.machine.project, 'src', 'module-0.ts')];
  const before = paths.map((path) => readFileSync(path).length);
  transcript.addTurn();
  project.edit(0);
  return gzipSync(Buffer.concat(paths.map((path, index) => readFileSync(path).subarray(before[index])))).length;
}

function pushesOfOneTurn(project, s3, name) {
  const { machine } = project;
  const transcript = new Transcript(machine, 'present').growTo(MB);
  share([machine], s3.url(name), s3);
  project.edit(0);
  machine.quicksave('push');
  return Array.from({ length: ROUNDS }, () => {
    const newBytes = takeTurn(project, transcript);
    const { ms, result } = timed(() => machine.quicksave('push'));
    assert.equal(result.pushed[0].save.session.turns, transcript.turns, 'the push holds every turn');
    return { ms, newBytes, ...result };
  });
}

async function measureOneMoreTurn(root, s3) {
  printHeading(`A push to S3 after one more turn, ${ROUNDS} times`);
  const [few, many] = [new WiredProject(root, 'few'), new WiredProject(root, 'many')];
  await few.machine.withLibrary(async (project) => {
    for (let saves = 1; saves < FEW_SAVES; saves++) await project.save();
  });
  addManySaves(many.machine);
  const requests = [];
  for (const [saves, project] of [
    [FEW_SAVES, few],
    [MANY_SAVES, many],
  ]) {
    const pushes = pushesOfOneTurn(project, s3, `turns-${saves}`);
    const partUsed = ({ bytesSent, newBytes }) => bytesSent / (2 * newBytes + ALLOWANCE_BYTES);
    const [middle, worst] = [(key) => median(pushes.map((push) => push[key])), Math.max(...pushes.map(partUsed))];
    printTarget({
      name: `sent at ${saves} saves`,
      measured: `median ${middle('bytesSent')} bytes for ${middle('newBytes')} new, in ${formatMs(middle('ms'))}; at worst ${worst.toFixed(2)} of the allowance`,
      target: 'under twice the gzipped new bytes, plus 8 KB',
      met: worst < 1,
    });
    requests.push(Math.max(...pushes.map((push) => push.requests)));
  }
  printTarget({
    name: 'requests',
    measured: `${requests[0]} at ${FEW_SAVES} saves, ${requests[1]} at ${MANY_SAVES}`,
    target: 'no more with more history',
    met: requests[1] <= requests[0],
  });
}

async function measureBesideRestic(root, s3, restic) {
  const project = new WiredProject(root, 'laptop');
  const [laptop, desktop] = [project.machine, cloneOf(root, 'desktop', project.machine)];
  const transcript = new Transcript(laptop, 'long').growTo(SESSION_BYTES);
  printHeading(`Beside restic on the same S3 server, with a session of ${formatBytes(transcript.bytes)}`);
  share([laptop, desktop], s3.url('beside-restic'), s3);
  const env = { RESTIC_REPOSITORY: `s3:${s3.endpoint}/saves/restic`, RESTIC_PASSWORD: 'dummy-passphrase' };
  const timeRestic = (machine, ...args) => timed(() => machine.runWith({ env }, restic, '--quiet', ...args)).ms;
  const withQuicksave = () => {
    const sending = timed(() => laptop.quicksave('push'));
    const taking = timed(() => desktop.quicksave(...desktop.quicksave('pull').saves[0].load.slice(1)));
    assert.equal(taking.result.save.session.turns, transcript.turns, 'the load brought every turn');
    return [sending.ms, taking.ms];
  };
  const withRestic = () => [
    timeRestic(laptop, 'backup', '--exclude', '.git', '.', transcript.path),
    timeRestic(desktop, 'restore', 'latest', '--target', join(desktop.home, 'restored')),
  ];
  const print = (when, ours, theirs) => {
    printRatio(`${when} push, against restic backup`, ours[0], theirs[0]);
    printRatio(`${when} pull and load, against restic restore`, ours[1], theirs[1]);
  };
  timeRestic(laptop, 'init');
  project.edit(0);
  print('first', withQuicksave(), withRestic());
  print('next', ...(await raceSteps(() => takeTurn(project, transcript), [withQuicksave, withRestic])));
}

async function measureCrowd(root, name, url, env) {
  const { machine: first } = new WiredProject(root, `${name}-first`);
  const crowd = Array.from({ length: CLIENTS }, (_, index) => cloneOf(root, `${name}-${index}`, first));
  share([first, ...crowd], url, { env, flags: ['--authority'] });
  first.quicksave('push');
  const allAtOnce = async (what, argumentsOf) => {
    const { ms, result } = await timedWait(() =>
      Promise.all(crowd.map((machine, index) => machine.quicksaveMeanwhile(...argumentsOf(index)))),
    );
    printFigure(`${name}: ${what}`, `${formatMs(ms)} for all`);
    return result;
  };
  for (const [index, machine] of crowd.entries()) new Transcript(machine, `crowd-${index}`).growTo(200 * KB);
  await allAtOnce('a first push each', () => ['push']);
  const own = await allAtOnce('`once` on a key each', (index) => ['once', `key-${index}`, 'true']);
  const raced = await allAtOnce('`once` on one key', () => ['once', 'shared', 'true']);
  const runsIn = (results) => results.flat().filter(({ replayed }) => !replayed).length;
  assert.deepEqual([runsIn(own), runsIn(raced)], [CLIENTS, 1], 'each key was run once');
  const { ms, result } = timed(() => first.quicksave('pull'));
  assert.equal(result.saves.length, CLIENTS, 'every push arrived');
  const idle = timed(() => first.quicksave('pull'));
  printFigure(`${name}: one pull of them all`, `${formatMs(ms)}, ${result.requests} requests`);
  printFigure(`${name}: a pull with no news`, `${formatMs(idle.ms)}, ${idle.result.requests} requests`);
}

export async function benchRemotes(root) {
  const [weed, initdb, restic] = ['weed', 'initdb', 'restic'].map(program);
  if (!weed || !initdb || !restic) return;
  const server = await startS3(weed);
  const s3 = { ...server, url: (prefix) => `s3://saves/${prefix}?endpoint=${server.endpoint}` };
  try {
    await measureOneMoreTurn(root, s3);
    await measureBesideRestic(root, s3, restic);
    printHeading(`${CLIENTS} clients at once, each a process`);
    await measureCrowd(root, 'S3', s3.url('crowd'), s3.env);
  } finally {
    await s3.stop();
  }
  const postgres = await startPostgres(initdb, { isDurable: true });
  await measureCrowd(root, 'PostgreSQL', postgres.url, {}).finally(postgres.stop);
}
