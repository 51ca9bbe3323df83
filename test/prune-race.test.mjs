// A prune beside a push: each in turn is held up before every one of its requests, while the other runs to its end.
import { randomBytes } from 'node:crypto';
import { expect, onTestFinished, test, vi } from 'vitest';
import { open } from '../src/index.ts';
import { become, fleet, folderRemote } from './support/remotes.mjs';
import { isSampled } from './support/sample.mjs';
import { IS_THOROUGH } from './support/thorough.mjs';

const gate = vi.hoisted(() => ({ requestsLeft: 0, meanwhile: null, before: null }));

vi.mock('../src/sync/backends/folder.ts', async (original) => {
  const real = await original();
  const held =
    (name, request) =>
    async (...args) => {
      await gate.before?.(`${name} ${args[0]}`);
      if (--gate.requestsLeft === 0) await gate.meanwhile();
      return request(...args);
    };
  return {
    open: (target) =>
      Object.fromEntries(Object.entries(real.open(target)).map(([name, request]) => [name, held(name, request)])),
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
  onTestFinished(() => {
    gate.before = null;
  });
  return { folders, projects, remote };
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

    do step++;
    while (!isSampled(step, 3));
    Object.assign(gate, { requestsLeft: step, meanwhile });
    await held();
    wasHeld = gate.requestsLeft <= 0;
    gate.requestsLeft = 0;
    expect(await pruner.remotes.verify(), `at request ${step}`).toMatchObject({ problems: [] });
  }
  expect([step > 10, borrowings > (IS_THOROUGH ? 3 : 0)]).toEqual([true, true]);
});

/** Each action runs once, before the next request that matches. */
function atRequests(...steps) {
  gate.before = async (request) => {
    if (!steps[0]?.[0].test(request)) return;
    const [before, [, action]] = [gate.before, steps.shift()];
    gate.before = null;
    await action().finally(() => {
      gate.before = before;
    });
  };
}

async function withLoanDue() {
  const all = await writers();
  const [lender, borrower] = all.projects;
  const change = (at) => all.folders[at].write({ [`${at}.bin`]: randomBytes(40_000) });
  change(0);
  const { id } = (await lender.push()).pushed[0].save;
  await borrower.pull();
  await borrower.load(id);
  change(0);
  return all;
}

test('a push that dies after borrowing what has been pruned leaves nothing that counts on it', async () => {
  const [lender, borrower, pruner] = (await withLoanDue()).projects;
  atRequests(
    [/^putIfAbsent heads/, () => lender.push().then(() => pruner.remotes.prune())],
    [/^list heads/, () => Promise.reject(new Error('cut off'))],
  );
  await expect(borrower.push()).rejects.toThrow('cut off');
  expect((await pruner.remotes.verify()).problems).toEqual([]);
  await borrower.push();
  expect(await pruner.remotes.verify()).toMatchObject({ problems: [], saves: 2 });
});

test('a damaged record of the last prune is mended by the next', async () => {
  const { projects, remote } = await writers();
  await projects[0].push();
  await projects[0].remotes.prune();
  await remote.write('base/0000000001', 'rot');
  expect((await projects[1].pull()).problems).toMatchObject([{ message: expect.stringContaining('base/') }]);
  await projects[0].remotes.prune();
  expect(await projects[1].pull()).toMatchObject({ problems: [], saves: [{ isNew: true }] });
});
