import { inspect } from 'node:util';
import { Ledger } from '../../effects/ledger.js';
import { badArgument, QuicksaveError } from '../../model/errors.js';
import type { QueueItem } from '../../model/queue.js';
import { shortId } from '../../model/text.js';
import { isSamePrompt } from '../../runs/queue/identity.js';
import { Queue, toItem } from '../../runs/queue/queue.js';
import type { Row } from '../../runs/queue/tables.js';
import type { ProjectSite } from '../project-site.js';
import type { QueueClaim, WorkQueue } from './api.js';
import { adoptRun, openRun } from './open-run.js';

const DEFAULT_LEASE_MS = 60_000;

/** Anything can be thrown. */
function describeThrown(error: unknown): string {
  if (typeof error === 'string') return error;
  const message = typeof error === 'object' && error !== null && 'message' in error && error.message;
  if (typeof message === 'string' && message !== '') return message;
  if (error === undefined || error === null) return 'No cause was given.';
  return error instanceof Error ? error.name : inspect(error);
}

function requireResult(result: unknown = null): string | null {
  if (result === null || typeof result === 'string') return result;
  throw badArgument(
    "An item's result must be a string.",
    'You still hold the item. Call `complete` again with a string, such as `JSON.stringify(result)`.',
  );
}

export function workQueue(site: ProjectSite): WorkQueue {
  const use = <Result>(access: 'read' | 'record', work: (queue: Queue) => Result): Promise<Result> =>
    site.run(access, async () => work(new Queue(site.store(), site.worktree)), { isAboutMemory: true });

  function claimOf(held: Row, leaseMs: number): QueueClaim {
    const change = (work: (queue: Queue) => Row): Promise<QueueItem> => use('read', work).then(toItem);
    return {
      item: toItem(held),
      effects: held.startedAt === null ? [] : new Ledger(site.store(), held.worktree).since(held.startedAt),
      start: () => change((queue) => queue.start(held, site.timeline().head())),
      heartbeat: () => change((queue) => queue.heartbeat(held, leaseMs)),
      complete: (result) => change((queue) => queue.complete(held, requireResult(result), site.timeline().head())),
      fail: (error) => change((queue) => queue.fail(held, describeThrown(error))),
      release: () => use('read', (queue) => queue.release(held)),
    };
  }

  return {
    list: () => use('read', (queue) => queue.list().map(toItem)),
    rm: (id) => use('read', (queue) => toItem(queue.remove(id))),

    async add(prompt, { run: dir, ...options } = {}) {
      if (dir !== undefined && typeof dir !== 'string')
        throw badArgument('A run is named by its folder, as a string.', 'Correct that, and add it again.');
      const run = dir === undefined ? undefined : await openRun(site, dir, 'record');
      if (run) adoptRun(site, run);
      const { isNew, ...row } = await use('record', (queue) =>
        queue.add({ ...options, prompt, run: run?.records.run }),
      );
      if (isSamePrompt(row.prompt, prompt.replaceAll('\r\n', '\n').trim())) return { ...toItem(row), isNew };
      const message = `Item ${shortId(row.id)} has the key "${row.key}", with another prompt.`;
      throw new QuicksaveError(
        'key-conflict',
        message,
        'Choose another key, or take that item out with `quicksave queue rm`.',
      );
    },

    async claim({ leaseMs = DEFAULT_LEASE_MS } = {}) {
      if (!(typeof leaseMs === 'number' && leaseMs > 0 && leaseMs < 2 ** 31))
        throw new QuicksaveError(
          'bad-argument',
          'A lease must be a number, above 0 and under 24 days.',
          'Give it in milliseconds.',
        );
      const held = await use('read', (queue) => queue.claim(leaseMs));
      return held && claimOf(held, leaseMs);
    },
  };
}
