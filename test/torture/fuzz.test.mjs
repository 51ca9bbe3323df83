// Each reader gets spoiled and outsized input in a process of its own, with caps on time and memory.
// It may refuse with a QuicksaveError, or skip with a warning. Anything else is a fault.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test } from 'vitest';
import { machines } from '../support/machine.mjs';
import { FORMATS } from './fuzz/transcript-samples.mjs';

const WORKER = fileURLToPath(new URL('fuzz/worker.mjs', import.meta.url));
const HEAP_MB = 768;
/** For one case. It only catches a hang, which at full size is also what quadratic time looks like. */
const HANG_MS = 120_000;
const isFull = process.env.QUICKSAVE_TORTURE === 'full';
const seed = Number(process.env.QUICKSAVE_SEED ?? 1);

/** Each has its number of random cases in the short slice and at full size. */
const READERS = [
  ['save-files', '', 5, 250],
  ['packs', '', 1, 50],
  ['run-folders', '', 8, 400],
  ['shell', '', 100, 20_000],
  ...Object.keys(FORMATS).map((format) => ['transcripts', format, 1, 20]),
];

test.each(READERS)(
  '%s %s',
  async (reader, format, few, many) => {
    const folder = machines().a.folder();
    const runs = Number(process.env.QUICKSAVE_RUNS ?? (isFull ? many : few));
    const settings = JSON.stringify({ reader, format, seed, runs, isFull });
    const child = spawn(process.execPath, [`--max-old-space-size=${HEAP_MB}`, WORKER, settings], {
      cwd: folder.path,
      env: folder.machine.env,
    });
    const hang = setTimeout(() => child.kill('SIGKILL'), HANG_MS);
    onTestFinished(() => {
      clearTimeout(hang);
      child.kill('SIGKILL');
    });
    const ended = Promise.all([once(child, 'exit'), text(child.stderr)]);
    const [names, faults] = [[], []];
    for await (const line of createInterface(child.stdout)) {
      const { starting, fault } = JSON.parse(line);
      if (starting) names.push(starting);
      else faults.push(`${names.at(-1)}: ${fault}`);
      hang.refresh();
    }
    const [[code], stderr] = await ended;
    if (code !== 0) faults.push(`${names.at(-1)}: hung or died. ${stderr.slice(0, 1000)}`);
    expect(faults, `seed ${seed}`).toEqual([]);
    expect(names.length).toBeGreaterThanOrEqual(runs);
    if (isFull) console.log(`${reader} ${format}: ${names.length} cases`);
  },
  600_000,
);
