import { execFileSync } from 'node:child_process';
import { availableParallelism, cpus, loadavg, release, totalmem, type } from 'node:os';
import { styleText } from 'node:util';

export const KB = 1000;
export const MB = 1000 * KB;

export function formatMs(ms) {
  return ms < 10_000 ? `${ms.toFixed(0)} ms` : `${(ms / 1000).toFixed(1)} s`;
}

export function formatBytes(bytes) {
  return bytes < MB ? `${(bytes / KB).toFixed(0)} KB` : `${(bytes / MB).toFixed(1)} MB`;
}

export function printHardware() {
  const git = execFileSync('git', ['--version'], { encoding: 'utf8' }).trim();
  const memory = `${(totalmem() / 2 ** 30).toFixed(0)} GiB`;
  console.log(`${cpus()[0].model}, ${availableParallelism()} cores, ${memory}, load ${loadavg()[0].toFixed(2)}`);
  console.log(`${type()} ${release()} ${process.arch}, Node ${process.version}, ${git}`);
}

export function printHeading(text) {
  console.log(`\n${styleText('bold', text)}`);
}

/** A missed target fails the run. */
export function printTarget({ name, measured, target, met }) {
  console.log(`  ${met ? styleText('green', 'met   ') : styleText('red', 'MISSED')}  ${name}: ${measured} (${target})`);
  if (!met) process.exitCode = 1;
}

/** A figure that has no target. */
export function printFigure(name, measured) {
  console.log(`          ${name}: ${measured}`);
}

export function printRatio(name, ms, baseMs, maxRatio) {
  const measured = `${formatMs(ms)} against ${formatMs(baseMs)}, ratio ${(ms / baseMs).toFixed(2)}`;
  if (maxRatio === undefined) printFigure(name, measured);
  else printTarget({ name, measured, target: `at most ${maxRatio}`, met: ms <= maxRatio * baseMs });
}
