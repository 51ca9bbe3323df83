// Does a save's cost follow the new turn, and not the length of the conversation?
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Machine } from './machine.mjs';
import { Random } from './random.mjs';
import { formatBytes, formatMs, KB, MB, printHeading, printTarget } from './report.mjs';
import { raceExport } from './rivals.mjs';
import { ROUNDS, race, timed } from './timing.mjs';
import { Transcript } from './transcript.mjs';

const SHORT_BYTES = 200 * KB;
const LONG_BYTES = 200 * MB;
const MAX_TURN_RATIO = 2;
const MAX_PEAK_BYTES = 256 * MB;

function projectWithSession(root, name, bytes) {
  const machine = new Machine(root, name);
  writeFileSync(join(machine.project, '.gitignore'), '.env\n');
  machine.commitEverything();
  // With a known secret to look for, the export does all of its redaction work.
  writeFileSync(join(machine.project, '.env'), `DB_PASSWORD=${new Random(name).hex(12)}\n`);
  return { machine, transcript: new Transcript(machine, name).growTo(bytes) };
}

function measurePeak(name, machine, ...args) {
  const { ms, result: peak } = timed(() => machine.peakBytes(...args));
  printTarget({
    name: `peak memory of ${name}`,
    measured: `${formatBytes(peak)}, in ${formatMs(ms)}`,
    target: `under ${MAX_PEAK_BYTES / MB} MB`,
    met: peak < MAX_PEAK_BYTES,
  });
}

function measureMove(root, { machine, transcript }) {
  const file = join(root, 'long.qsave');
  const destination = new Machine(root, 'destination');
  destination.git('clone', '--quiet', machine.project, '.');
  measurePeak('the first save', machine, 'save', 'long');
  measurePeak('export', machine, 'export', 'long', '-o', file);
  raceExport(machine, 'long', [transcript.path]);
  measurePeak('load', destination, 'load', file);
  assert.equal(destination.quicksave('save').session.turns, transcript.turns, 'the load brought every turn');
}

function timeSave({ machine, transcript }) {
  const { ms, result } = timed(() => machine.quicksave('save'));
  assert.equal(result.session.turns, transcript.turns, 'the save holds every turn');
  return ms;
}

async function measureOneMoreTurn(short, long) {
  short.machine.quicksave('save');
  const shortStartBytes = short.transcript.bytes;
  long.machine.flushDisk();
  const addTurns = () => {
    // Small turns, so that the short transcript stays short over all the rounds.
    for (const { transcript } of [short, long]) transcript.addTurn(['edit']);
  };
  const [shortMs, longMs] = await race(addTurns, [() => timeSave(short), () => timeSave(long)]);
  const shortSizes = `${formatBytes(shortStartBytes)} growing to ${formatBytes(short.transcript.bytes)}`;
  printTarget({
    name: `one more turn, median of ${ROUNDS}`,
    measured: `${formatMs(longMs)} against ${formatMs(shortMs)} on ${shortSizes}, ratio ${(longMs / shortMs).toFixed(2)}`,
    target: `at most ${MAX_TURN_RATIO}`,
    met: longMs <= MAX_TURN_RATIO * shortMs,
  });
}

export async function benchTranscript(root) {
  const short = projectWithSession(root, 'short', SHORT_BYTES);
  const long = projectWithSession(root, 'long', LONG_BYTES);
  printHeading(`A transcript of ${formatBytes(long.transcript.bytes)} and ${long.transcript.turns} turns`);
  long.machine.flushDisk();
  measureMove(root, long);
  await measureOneMoreTurn(short, long);
}
