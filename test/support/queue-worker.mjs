// Drains a project's queue, and appends to a log what it did. Each line is one write, so the log's order is the real one.
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { open } from '../../dist/index.js';

const [log] = process.argv.slice(2);
const note = (what, { prompt, attempts }) => appendFileSync(log, `${what} ${prompt} ${process.pid} ${attempts}\n`);

const { queue } = await open('.');
for (;;) {
  const claim = await queue.claim({ leaseMs: 600_000 });
  if (!claim) break;
  note('claimed', claim.item);
  note('started', await claim.start());
  await sleep(5);
  await claim.heartbeat();
  note('finishing', claim.item);
  await claim.complete(String(process.pid));
}
