// Runs one reader's cases. It names each before it starts, so that a hang or a crash can be put down to it.
import { mkdirSync, rmSync, writeSync } from 'node:fs';
import { resolve } from 'node:path';
import { randomFrom } from './spoil.mjs';

const MOST_RESIDENT_KB = 1536 * 1024;
const settings = JSON.parse(process.argv[2]);
const say = (message) => writeSync(1, `${JSON.stringify(message)}\n`);
const { cases } = await import(`./${settings.reader}.mjs`);

for await (const [name, run] of cases({ ...settings, random: randomFrom(settings.seed) })) {
  say({ starting: name });
  const [folder, peak] = [resolve('case'), process.resourceUsage().maxRSS];
  mkdirSync(folder);
  try {
    await run(folder);
    const { maxRSS } = process.resourceUsage();
    if (maxRSS > Math.max(peak, MOST_RESIDENT_KB)) throw new Error(`It took ${maxRSS} KB of memory.`);
  } catch (error) {
    say({
      fault: String(error?.stack ?? error)
        .split('\n')
        .slice(0, 6)
        .join('\n')
        .slice(0, 900),
    });
  }
  rmSync(folder, { recursive: true });
}
