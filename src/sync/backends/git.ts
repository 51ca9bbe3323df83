// Each key is a ref that no clone fetches, on a commit with one file and no parent.
// Every git command is a connection of its own, so a push makes two: one listing of all refs, and one atomic write.
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { sha256 } from '../../store/blocks.js';
import { writeIfAbsent } from '../../store/new-file.js';
import { type Backend, type Entry, putWithRetries, type Target, withRetries } from './backend.js';
import { GitTransport } from './git-transport.js';

const REMOTE_REFS = 'refs/quicksave/remote/';

/** Gathers the calls of one tick. */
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
function objectsIn(output: Buffer): ({ oid: string; bytes: Buffer } | null)[] {
  const objects: ReturnType<typeof objectsIn> = [];
  for (let at = 0; at < output.length; ) {
    const start = output.indexOf('\n', at) + 1;
    const [, oid, size = -1] = /^(\w+) \w+ (\d+)\n$/.exec(output.toString('latin1', at, start)) ?? [];
    objects.push(oid === undefined ? null : { oid, bytes: output.subarray(start, start + Number(size)) });
    at = start + Number(size) + 1;
  }
  return objects;
}

/** The values other than packs, by their commit's id, which a listing gives. Each file starts with its checksum. */
class ValueCache {
  constructor(private readonly folder: string | undefined) {}

  get(oid: string): Buffer | null {
    const path = this.folder && join(this.folder, oid);
    if (!path || !existsSync(path)) return null;
    const stored = readFileSync(path);
    if (stored.toString('latin1', 0, 64) === sha256([stored.subarray(64)])) return stored.subarray(64);
    rmSync(path);
    return null;
  }

  set(key: string, oid: string, bytes: Buffer): void {
    if (this.folder && !key.startsWith('packs/'))
      writeIfAbsent(join(this.folder, oid), Buffer.concat([Buffer.from(sha256([bytes])), bytes]));
  }

  keepOnly(oids: ReadonlySet<string>): void {
    if (!this.folder) return;
    mkdirSync(this.folder, { recursive: true, mode: 0o700 });
    for (const name of readdirSync(this.folder)) if (!oids.has(name)) rmSync(join(this.folder, name), { force: true });
  }
}

class GitBackend implements Backend {
  /** The last listing, with our own writes since. */
  private refs: Map<string, string> | null = null;
  private readonly asked = new Set<string>();
  private readonly cache: ValueCache;

  constructor(
    private readonly target: Target,
    private readonly git: GitTransport,
  ) {
    this.cache = new ValueCache(target.cacheFolder);
  }

  async get(key: string): Promise<Buffer | null> {
    const oid = (await this.look(key)).get(REMOTE_REFS + key);
    return oid === undefined ? null : (this.cache.get(oid) ?? (await this.fetch(key)) ?? null);
  }

  async list(prefix: string): Promise<string[]> {
    await this.look(prefix);
    return this.listed(prefix);
  }

  putIfAbsent(key: string, bytes: Buffer): Promise<boolean> {
    return this.write([[key, bytes]], []);
  }

  async replace(entry: Entry, along: readonly Entry[]): Promise<boolean> {
    const [key] = entry;
    if (!this.refs) await this.refresh('');
    const earlier = this.listed(key.slice(0, key.lastIndexOf('/') + 1)).filter((other) => /\/\d+$/.test(other));
    return earlier.every((other) => other < key) && this.write([...along, entry], earlier);
  }

  async delete(key: string): Promise<void> {
    await this.remove(key);
  }

  async gitRefs(url: string): Promise<ReadonlyMap<string, string> | null> {
    return url === this.git.url ? this.refs : null;
  }

  async close(): Promise<void> {
    this.git.close();
    if (this.refs) this.cache.keepOnly(new Set(this.refs.values()));
  }

  /** One listing answers every first question. Whoever asks the same again wants news. */
  private async look(question: string): Promise<Map<string, string>> {
    const isRepeat = this.asked.has(question);
    this.asked.add(question);
    return (isRepeat ? null : this.refs) ?? (await this.refresh('')) ?? new Map();
  }

  private listed(prefix: string): string[] {
    const names = [...(this.refs?.keys() ?? [])].filter((name) => name.startsWith(REMOTE_REFS + prefix));
    return names.map((name) => name.slice(REMOTE_REFS.length));
  }

  private readonly refresh = batched(async (calls) => {
    const refs = await withRetries(this.target, () => this.git.refs());
    this.refs = refs;
    return calls.map(() => refs);
  });

  private readonly fetch = batched(async (keys) => {
    const here = `refs/${randomUUID()}/`;
    // A pattern, unlike a name, may match nothing.
    const wanted = keys.map((key) => `+${REMOTE_REFS}${key}*:${here}${key}*`);
    const options = ['--progress', '--keep', '--no-tags', '--no-recurse-submodules'];
    await withRetries(this.target, () =>
      this.git.run(['-c', 'fetch.negotiationAlgorithm=noop', 'fetch', ...options, 'there', ...wanted]),
    );
    const names = keys.map((key) => `${here}${key}\n${here}${key}:data\n`).join('');
    const objects = objectsIn(await this.git.run(['cat-file', '--batch'], [Buffer.from(names)]));
    return keys.map((key, index) => {
      const [commit, value] = [objects[2 * index], objects[2 * index + 1]];
      if (commit && value) this.cache.set(key, commit.oid, value.bytes);
      return value?.bytes;
    });
  });

  private readonly remove = batched(async (keys) => {
    await withRetries(this.target, () =>
      this.git.run(['push', '--porcelain', 'there', ...keys.map((key) => `:${REMOTE_REFS}${key}`)]),
    );
    for (const key of keys) this.refs?.delete(REMOTE_REFS + key);
    return [];
  });

  private async commit(bytes: Buffer): Promise<string> {
    // The message makes the commit unique, or git would call the push of an equal one a success.
    const name = randomUUID();
    const header = `commit refs/${name}\nmark :1\ncommitter Quicksave <quicksave@localhost> ${Math.floor(Date.now() / 1000)} +0000
data ${name.length}\n${name}\nM 100644 inline data\ndata ${bytes.length}\n`;
    const input = [Buffer.from(header), bytes, Buffer.from('\n\nget-mark :1\n')];
    return (await this.git.run(['-c', 'core.compression=0', 'fast-import', '--quiet'], input)).toString().trim();
  }

  /** False if one of `entries` is taken, or one of `deleted` is no longer as it was listed. */
  private async write(entries: readonly Entry[], deleted: readonly string[]): Promise<boolean> {
    const oids = await Promise.all(entries.map(([, bytes]) => this.commit(bytes)));
    const updates = [
      ...entries.map(([key], index) => ({ ref: REMOTE_REFS + key, from: '', to: oids[index] ?? '' })),
      ...deleted.map((key) => ({ ref: REMOTE_REFS + key, from: this.refs?.get(REMOTE_REFS + key) ?? '', to: '' })),
    ];
    const bytes = entries.reduce((sum, [, value]) => sum + value.length, 0);
    const push = async (some: typeof updates): Promise<boolean> => {
      const leases = some.map(({ ref, from }) => `--force-with-lease=${ref}:${from}`);
      const options = ['--porcelain', '--progress', ...(some.length > 1 ? ['--atomic'] : []), ...leases];
      const outcome = await this.git.attempt(
        ['push', ...options, 'there', ...some.map(({ ref, to }) => `${to}:${ref}`)],
        { bytes },
      );
      if (outcome.isOk) return true;
      if (some.length > 1 && outcome.stderr.includes('does not support --atomic')) {
        for (const one of some) if (!(await push([one]))) return false;
        return true;
      }
      const refs = outcome.stdout.includes('rejected]') ? await this.refresh('') : null;
      if (refs && some.some(({ ref, from }) => (refs.get(ref) ?? '') !== from)) return false;
      throw this.git.faultIn(outcome);
    };
    const [key = '', value = Buffer.of()] = entries.at(-1) ?? [];
    if (
      !(await putWithRetries(
        this.target,
        value,
        () => push(updates),
        () => this.get(key),
      ))
    )
      return false;
    for (const { ref, to } of updates) {
      if (to === '') this.refs?.delete(ref);
      else this.refs?.set(ref, to);
    }
    for (const [index, [name, stored]] of entries.entries()) this.cache.set(name, oids[index] ?? '', stored);
    return true;
  }
}

export async function open(target: Target): Promise<Backend> {
  return new GitBackend(target, await GitTransport.open(target, 'push'));
}
