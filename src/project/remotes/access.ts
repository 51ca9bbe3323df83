// Opens one of the project's remotes for as long as a piece of work takes.
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { QuicksaveError } from '../../model/errors.js';
import { sha256 } from '../../store/blocks.js';
import { lock, tryLock } from '../../store/lock.js';
import type { Target } from '../../sync/backends/backend.js';
import { connect } from '../../sync/connect.js';
import { isComplete } from '../../sync/fetch.js';
import type { Link } from '../../sync/link.js';
import { Mirror } from '../../sync/mirror.js';
import { openOrCreate, openRemote } from '../../sync/open-remote.js';
import { Pointers, rootsOf } from '../../sync/pointer.js';
import { type Remote, RemoteDamage } from '../../sync/remote.js';
import { checkOf } from '../../sync/remote-key.js';
import { type RemoteRow, remotesIn } from '../../sync/tables.js';
import type { Traffic } from '../../sync/traffic.js';
import { storeFolder } from '../location.js';
import type { ProjectSite } from '../project-site.js';
import { remotePatienceMs } from '../settings.js';

/** A push or pull of gigabytes may be ahead in the queue. */
const LOCK_PATIENCE_MS = 30 * 60_000;

/** Call once the store is open. */
export function remoteNamed(site: ProjectSite, name: string | undefined): RemoteRow {
  const rows = remotesIn(site.store());
  const row = rows.find((one) => name === undefined || one.name === name.toLowerCase());
  if (row) return row;
  if (rows.length === 0)
    throw new QuicksaveError(
      'not-found',
      'This project has no remote.',
      "Each machine adds its own: `quicksave remote add origin git+origin` keeps saves in git's origin, and --help shows other places.",
    );
  const hint = `Its remotes are ${rows.map((one) => one.name).join(', ')}.`;
  // A URL given in place of a name may hold a password.
  throw new QuicksaveError(
    'not-found',
    `This project has no remote ${/[:@]/.test(name ?? '') ? 'of that name' : `"${name}"`}.`,
    hint,
  );
}

export const findRemote = (site: ProjectSite, name: string | undefined): Promise<RemoteRow> =>
  site.run('read', async () => remoteNamed(site, name));

export function cacheOfRemote(site: ProjectSite, { name }: RemoteRow): string {
  return join(storeFolder(site.root), 'cache', `remote-${sha256([name]).slice(0, 16)}`);
}

type Terms = Partial<Pick<Target, 'needsOneWinner' | 'cacheFolder' | 'patienceMs' | 'mayPrompt'>>;

/** `use` gets null for a remote that nothing has been written to, unless `mayCreate`. */
export async function withRemote<Result>(
  site: ProjectSite,
  row: RemoteRow,
  mayCreate: boolean,
  use: (remote: Remote | null, traffic: Traffic) => Promise<Result>,
  terms: Terms = {},
): Promise<Result> {
  const backend = await connect(row, {
    root: site.root,
    patienceMs: remotePatienceMs(),
    mayPrompt: !site.isHook,
    ...terms,
  });
  try {
    const ask = terms.mayPrompt === false ? undefined : site.options.askPassphrase;
    const remote = await (mayCreate ? openOrCreate : openRemote)(row, backend, ask);
    const check = remote?.cipher ? checkOf(remote.cipher.identity) : null;
    if (remote && (row.remoteId === null || row.keyCheck !== check))
      site.store().run('UPDATE remotes SET remote_id = ?, key_check = ? WHERE name = ?', remote.id, check, row.name);
    return await use(remote, backend.traffic);
  } finally {
    await backend.close();
  }
}

interface Shared {
  url: string;
  remote: Promise<Remote | null>;
  users: number;
  close(): Promise<unknown>;
}

const shared = new WeakMap<ProjectSite, Shared>();

function openShared(site: ProjectSite, row: RemoteRow, mayCreate: boolean, terms?: Terms): Shared {
  let close: Shared['close'] = async () => undefined;
  const remote = new Promise<Remote | null>((onOpen, onFault) => {
    const hold = (opened: Remote | null) =>
      new Promise<void>((release) => {
        close = () => {
          release();
          return closed;
        };
        onOpen(opened);
      });
    const closed: Promise<unknown> = withRemote(site, row, mayCreate, hold, terms).catch(onFault);
  });
  return { url: row.url, remote, users: 0, close: () => close() };
}

/** As `withRemote`, but calls that overlap share one connection. */
export async function withSharedRemote<Result>(
  site: ProjectSite,
  row: RemoteRow,
  mayCreate: boolean,
  use: (remote: Remote | null) => Promise<Result>,
  terms?: Terms,
): Promise<Result> {
  const present = shared.get(site);
  const own = present?.url === row.url ? present : openShared(site, row, mayCreate, terms);
  shared.set(site, own);
  own.users++;
  try {
    return await use(await own.remote);
  } finally {
    if (--own.users === 0) {
      if (shared.get(site) === own) shared.delete(site);
      await own.close();
    }
  }
}

export async function withMirror<Result>(
  site: ProjectSite,
  row: RemoteRow,
  remote: Remote,
  folder: string,
  use: (link: Link) => Promise<Result>,
): Promise<Result> {
  const [store, mirror] = [site.store(), new Mirror(folder)];
  const pointers = new Pointers(remote, store, row.name);
  try {
    const result = await use({ row, remote, store, mirror, pointers, onProgress: site.onProgress, harmless: [] });
    mirror.database.transaction(() => {
      for (const [key, size] of remote.packSizes) mirror.note(`size ${key}`, size);
    });
    mirror.tidy(() =>
      pointers
        .allSeen()
        .flatMap(rootsOf)
        .filter((state) => isComplete(mirror, [state])),
    );
    return result;
  } finally {
    mirror.close();
  }
}

/** One process of the store uses a remote's mirror at a time. Nothing that an agent waits for is held meanwhile. */
export async function withLink<Result>(
  site: ProjectSite,
  given: RemoteRow,
  mayCreate: boolean,
  use: (link: Link) => Promise<Result>,
): Promise<{ result: Result | null; traffic: Traffic }> {
  const cache = cacheOfRemote(site, given);
  mkdirSync(cache, { recursive: true, mode: 0o700 });
  const atOnce = tryLock(join(cache, 'lock'));
  if (!atOnce) site.onNotice(`Waiting for another push or pull of this project to be done with ${given.name}.`);
  const unlock = atOnce ?? (await lock(join(cache, 'lock'), LOCK_PATIENCE_MS));
  const linked = async (remote: Remote | null, traffic: Traffic) => {
    if (!remote) return { result: null, traffic };
    const folder = join(cache, remote.id);
    const attempt = (): Promise<Result> => withMirror(site, remoteNamed(site, given.name), remote, folder, use);
    const result = await attempt().catch((error: unknown) => {
      if (!(error instanceof QuicksaveError) || error.code !== 'damaged' || error instanceof RemoteDamage) throw error;
      // The damage may be the mirror's, which is only a cache.
      rmSync(folder, { recursive: true, force: true });
      return attempt();
    });
    return { result, traffic };
  };
  try {
    return await withRemote(site, remoteNamed(site, given.name), mayCreate, linked, {
      cacheFolder: join(cache, 'values'),
    });
  } finally {
    unlock();
  }
}
