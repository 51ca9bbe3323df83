// A prune beside a push: each in turn is held up before every one of its requests, while the other runs to its end.
import { randomBytes } from 'node:crypto';
import { expect, onTestFinished, test, vi } from 'vitest';
import { open } from '../src/index.ts';
import { become, fleet, folderRemote } from './support/remotes.mjs';

const gate = vi.hoisted(() => ({ requestsLeft: 0, meanwhile: null }));

vi.mock('../src/sync/backends/folder.ts', async (original) => {
  const real = await original();
  const held =
    (request) =>
    async (...args) => {
      if (--gate.requestsLeft === 0) await gate.meanwhile();
      return request(...args);
    };
  return {
    open: (target) =>
      Object.fromEntries(Object.entries(real.open(target)).map(([name, request]) => [name, held(request)])),
  };
});

/** Three clones on one machine, since the calls overlap in one process. */
async function writers() {
  const remote = folderRemote();
  const { clone, origin } = fleet(remote);
  const first = clone('laptop');
  become(first);
  const folders = [first, first.machine.clone(origin, 'second'), first.machine.clone(origin, 'third')];
  const projects = await Promise.all(folders.map(({ path }) => open(path)));
  for (const project of projects) {
    onTestFinished(() => project.close());
    await project.remotes.add('cloud', remote.url, { encrypt: false });
  }
  return { folders, projects };
}

test.for(['push', 'prune'])('with the %s held up at each request, every save can still be read whole', async (slow) => {
  const { folders, projects } = await writers();
  const [lender, borrower, pruner] = projects;
  let [step, wasHeld, borrowings] = [0, true, 0];
  while (wasHeld) {
    // The borrower counts on content that the lender is about to let go of.
    folders[0].write({ 'data.bin': randomBytes(40_000) });
    const { id } = (await lender.push()).pushed[0].save;
    await borrower.pull();
    await borrower.load(id, { replace: true });
    folders[0].write({ 'data.bin': randomBytes(40_000) });
    folders[1].write({ 'note.txt': `${step}` });
    const push = async () => {
      if ((await borrower.push()).bytesSent < 20_000) borrowings++;
    };
    const [held, meanwhile] =
      slow === 'push'
        ? [push, () => lender.push().then(() => pruner.remotes.prune())]
        : [() => pruner.remotes.prune(), () => push().then(() => lender.push())];

    Object.assign(gate, { requestsLeft: ++step, meanwhile });
    await held();
    wasHeld = gate.requestsLeft <= 0;
    gate.requestsLeft = 0;
    expect(await pruner.remotes.verify(), `at request ${step}`).toMatchObject({ problems: [] });
  }
  expect([step > 10, borrowings > 3]).toEqual([true, true]);
});
