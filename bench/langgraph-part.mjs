// A long chat thread, beside LangGraph's SQLite checkpointer with the same `synchronous` setting.
import { execSync } from 'node:child_process';
import { existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Machine } from './machine.mjs';
import { formatBytes, printHeading, printRatio, printTarget } from './report.mjs';
import { median, raceSteps } from './timing.mjs';

const PACKAGE = fileURLToPath(new URL('langgraph', import.meta.url));
const SAVERS = ['quicksave', 'sqlite'];
const STEPS = 1000;
const RUNS = 3;
const MOST_DISK = 0.05;
const SHAPES = { loop: 'in one call', turns: 'in a call for each turn' };

function measure(machine, ...args) {
  return JSON.parse(machine.run(process.execPath, join(PACKAGE, 'thread.mjs'), ...args, `${STEPS}`).stdout);
}

/** Gives the machines that hold the last run's threads. */
function compareRuns(root, survives, shape) {
  const [times, machines] = [{ quicksave: [], sqlite: [] }, {}];
  for (let run = 0; run < RUNS; run++) {
    for (const saver of run % 2 ? SAVERS.toReversed() : SAVERS) {
      const name = `${saver}-${shape}`;
      rmSync(join(root, name), { recursive: true, force: true });
      machines[saver] = new Machine(root, name);
      machines[saver].flushDisk();
      const { openMs, firstMs, closeMs } = measure(machines[saver], saver, survives, shape);
      times[saver].push(openMs + firstMs + closeMs);
    }
  }
  printRatio(`whole run ${SHAPES[shape]}, survives: '${survives}'`, median(times.quicksave), median(times.sqlite), 1);
  return machines;
}

function compareDisk(shape, machines) {
  const [ours, theirs] = SAVERS.map((saver) => machines[saver].diskBytes(machines[saver].project));
  printTarget({
    name: `disk ${SHAPES[shape]}`,
    measured: `${formatBytes(ours)} against ${formatBytes(theirs)}, ${((100 * ours) / theirs).toFixed(1)}%`,
    target: `at most ${100 * MOST_DISK}%`,
    met: ours <= MOST_DISK * theirs,
  });
}

async function compareReads(machines) {
  const [ours, theirs] = await raceSteps(
    () => undefined,
    SAVERS.map((saver) => () => {
      const { openMs, firstMs, laterMs } = measure(machines[saver], saver, 'crash', 'read');
      return [laterMs, firstMs, openMs + firstMs];
    }),
  );
  printRatio('reading the latest checkpoint again', ours[0], theirs[0], 1);
  printRatio('reading it first in a new process', ours[1], theirs[1], 1);
  printRatio('the same, with importing the saver', ours[2], theirs[2]);
}

export async function benchLangGraph(root) {
  // better-sqlite3 may have to be compiled, which takes minutes.
  if (!existsSync(join(PACKAGE, 'node_modules', '.package-lock.json')))
    execSync('npm ci --no-audit --no-fund', { cwd: PACKAGE, stdio: 'inherit' });
  printHeading(`A LangGraph chat thread of ${STEPS} steps, against @langchain/langgraph-checkpoint-sqlite`);
  for (const shape of Object.keys(SHAPES)) {
    compareRuns(root, 'power-cut', shape);
    const machines = compareRuns(root, 'crash', shape);
    compareDisk(shape, machines);
    if (shape === 'loop') await compareReads(machines);
  }
}
