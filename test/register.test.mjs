// Values that many machines race to write, over a remote in memory.
import { expect, test, vi } from 'vitest';
import { z } from 'zod';
import { Lease, leaseShape } from '../src/sync/lease.ts';
import { Register } from '../src/sync/register.ts';
import { Remote } from '../src/sync/remote.ts';

function remoteInMemory() {
  const objects = new Map();
  return new Remote(
    'id',
    'it',
    {
      get: async (key) => objects.get(key) ?? null,
      list: async () => [...objects.keys()],
      putIfAbsent: async (key, bytes) => !objects.has(key) && Boolean(objects.set(key, bytes)),
      delete: async (key) => objects.delete(key),
    },
    null,
  );
}

test('a reader never sees what a slow loser put under a number that had been cleared away', async () => {
  const remote = remoteInMemory();
  const register = new Register(remote, 'once/', z.string(), true);
  await register.write(1, 'winner');
  await register.write(2, 'done');
  await remote.put('once/0000000001', Buffer.from('"loser"'));
  expect(await register.read(1)).toEqual({ number: 2, value: 'done' });
});

test("a lease is a machine's own by its term, and not by a name that its twin shares", async () => {
  const value = new Register(remoteInMemory(), 'runs/', leaseShape);
  const kept = [];
  const terms = {
    machine: 'ubuntu',
    leaseMs: 60_000,
    keepTerm: (term) => kept.push(term),
    check: ({ save }) => save,
    busy: () => new Error('It is at work on this run.'),
    onWait() {},
    signal: AbortSignal.abort(),
  };
  const dead = await Lease.take(value, { ...terms, lastTerm: null });
  await expect(Lease.take(value, { ...terms, lastTerm: null })).rejects.toThrow('is at work on this run');
  const again = await Lease.take(value, { ...terms, lastTerm: kept[0] });
  for (const lease of [again, dead]) await lease.release(null);
});

test('a lease keeps its save through a failed write and a restart that gets no further', async () => {
  const value = new Register(remoteInMemory(), 'runs/', leaseShape);
  const terms = { machine: 'laptop', leaseMs: 60_000, lastTerm: null, keepTerm: (term) => (terms.lastTerm = term) };
  const dead = await Lease.take(value, terms);
  vi.spyOn(value, 'write').mockRejectedValueOnce(new Error('No answer.'));
  await dead.advance('item-2', new AbortController().signal);
  const again = await Lease.take(value, terms);
  expect((await value.read()).value).toMatchObject({ save: 'item-2', term: terms.lastTerm });
  for (const lease of [again, dead]) await lease.release(null);
});
