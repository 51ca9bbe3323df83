// Each key is a ref that no clone fetches, on a commit with one file and no parent.
import { randomUUID } from 'node:crypto';
import { type Backend, putWithRetries, type Target, withRetries } from './backend.js';
import { GitTransport } from './git-transport.js';

const REMOTE_REFS = 'refs/quicksave/remote/';

/** Gathers the calls of one tick, since each git command makes a connection of its own. */
function batched<Result>(serve: (keys: string[]) => Promise<Result[]>): (key: string) => Promise<Result | undefined> {
  let open: { keys: string[]; results: Promise<Result[]> } | null = null;
  return async (key) => {
    const keys: string[] = [];
    open ??= {
      keys,
      results: new Promise(setImmediate).then(() => {
        open = null;
        return serve(keys);
      }),
    };
    const [index, { results }] = [open.keys.push(key) - 1, open];
    return (await results)[index];
  };
}

/** Splits what `git cat-file --batch` prints. */
function blobsIn(output: Buffer): (Buffer | null)[] {
  const blobs: (Buffer | null)[] = [];
  for (let at = 0; at < output.length; ) {
    const start = output.indexOf('\n', at) + 1;
    const size = Number(/ (\d+)\n$/.exec(output.toString('latin1', at, start))?.[1] ?? -1);
    blobs.push(size < 0 ? null : output.subarray(start, start + size));
    at = start + size + 1;
  }
  return blobs;
}

export async function open(target: Target): Promise<Backend> {
  const git = await GitTransport.open(target);

  async function list(prefix: string): Promise<string[]> {
    const refs = await withRetries(target, () => git.run(['ls-remote', 'there', `${REMOTE_REFS}${prefix}*`]));
    return Array.from(refs.toString().matchAll(/\trefs\/quicksave\/remote\/(.*)/g), ([, key = '']) => key);
  }

  const fetch = batched(async (keys) => {
    const here = `refs/${randomUUID()}/`;
    // A pattern, unlike a name, may match nothing.
    const wanted = keys.map((key) => `+${REMOTE_REFS}${key}*:${here}${key}*`);
    const options = ['--progress', '--keep', '--no-tags', '--no-recurse-submodules'];
    await withRetries(target, () =>
      git.run(['-c', 'fetch.negotiationAlgorithm=noop', 'fetch', ...options, 'there', ...wanted]),
    );
    return blobsIn(
      await git.run(['cat-file', '--batch'], [Buffer.from(keys.map((key) => `${here}${key}:data\n`).join(''))]),
    );
  });
  const get = async (key: string): Promise<Buffer | null> => (await fetch(key)) ?? null;

  const remove = batched(async (keys) => {
    await withRetries(target, () =>
      git.run(['push', '--porcelain', 'there', ...keys.map((key) => `:${REMOTE_REFS}${key}`)]),
    );
    return [];
  });

  async function putIfAbsent(key: string, bytes: Buffer): Promise<boolean> {
    // The message makes the commit unique, or git would call the push of an equal one a success.
    const name = randomUUID();
    const header = `commit refs/${name}\ncommitter Quicksave <quicksave@localhost> ${Math.floor(Date.now() / 1000)} +0000
data ${name.length}\n${name}\nM 100644 inline data\ndata ${bytes.length}\n`;
    await git.run(['-c', 'core.compression=0', 'fast-import', '--quiet'], [Buffer.from(header), bytes]);
    const push = [
      'push',
      '--porcelain',
      '--progress',
      `--force-with-lease=${REMOTE_REFS}${key}:`,
      'there',
      `refs/${name}:${REMOTE_REFS}${key}`,
    ];
    const put = async (): Promise<boolean> => {
      const outcome = await git.attempt(push, { bytes: bytes.length });
      if (outcome.isOk) return true;
      const report = outcome.stdout.toString();
      if (report.includes('(stale info)') || (report.includes('rejected]') && (await list(key)).includes(key)))
        return false;
      throw git.faultIn(outcome);
    };
    return putWithRetries(target, bytes, put, () => get(key));
  }

  return { get, list, putIfAbsent, delete: async (key) => void (await remove(key)), close: async () => git.close() };
}
