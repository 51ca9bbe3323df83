import { isSignedBy } from '../../../keys/signing.js';
import { describeSigner, requireTrusted } from '../../../keys/trust.js';
import { QuicksaveError, tooNew } from '../../../model/errors.js';
import { checkQueue } from '../../../runs/queue/check.js';
import type { Link } from '../../../sync/link.js';
import { inBatches, type Remote, RemoteDamage } from '../../../sync/remote.js';
import { BULLETIN_KEY, BULLETIN_VERSION, BULLETINS, type Bulletin, bulletinShape } from './format.js';

const HINT = 'Run `quicksave push` on the machine that made it, which replaces it.';

export async function listBulletins({ backend }: Remote, prefix = BULLETINS): Promise<string[]> {
  return (await backend.list(prefix)).filter((key) => BULLETIN_KEY.test(key));
}

/** Null if a push has just cleared it away. */
async function read(remote: Remote, key: string): Promise<Bulletin | null> {
  const bytes = await remote.get(key);
  if (!bytes) return null;
  const subject = `The record of effects ${key} on ${remote.subject}`;
  const version = Number(/^\{"version":(\d+)/.exec(bytes.toString('latin1', 0, 30))?.[1]);
  if (version > BULLETIN_VERSION) throw tooNew(subject, version, BULLETIN_VERSION);
  const bulletin = remote.parse(bulletinShape, bytes, key);
  if (bulletin.remote !== remote.id || bulletin.key !== key || !isSignedBy('bulletin', bulletin, bulletin.signature))
    throw new QuicksaveError('bad-signature', `${subject} has a bad signature: it was altered.`, HINT);
  try {
    checkQueue({ items: bulletin.items });
  } catch {
    throw new RemoteDamage(remote.subject, `${key} is malformed`, HINT);
  }
  return bulletin;
}

/** Hears of a fault, and throws those that are not one writer's. */
type OnFault = (error: unknown) => null;

export async function checkBulletins({ remote }: Link, onFault: OnFault): Promise<void> {
  for await (const _ of inBatches(await listBulletins(remote), (key) => read(remote, key).catch(onFault)));
}

/**
 * Keeps the new ones for a load. Call before the saves are pulled, which then hold whatever had been cleared away.
 * What it gives lets go of the local copies of those.
 */
export async function fetchBulletins({ remote, store, row }: Link, onFault: OnFault): Promise<() => void> {
  const query = 'SELECT key, value IS NOT NULL AS isPulled FROM bulletins WHERE remote = ?';
  const known = store.all<{ key: string; isPulled: number }>(query, row.name);
  const [had, listed] = [new Set(known.map(({ key }) => key)), new Set(await listBulletins(remote))];
  const trusted = async (key: string): Promise<Bulletin | null> => {
    const bulletin = await read(remote, key);
    if (bulletin) requireTrusted(describeSigner(bulletin.signature), `What was pushed to ${remote.subject}`);
    return bulletin;
  };
  const keep = 'INSERT OR IGNORE INTO bulletins VALUES (?, ?, NULL, NULL, ?)';
  const news = [...listed].filter((key) => !had.has(key));
  for await (const bulletin of inBatches(news, (key) => trusted(key).catch(onFault)))
    if (bulletin) store.unflushed(() => store.run(keep, row.name, bulletin.key, JSON.stringify(bulletin)));
  return () =>
    store.transaction(() => {
      for (const { key, isPulled } of known)
        if (isPulled && !listed.has(key))
          store.run('DELETE FROM bulletins WHERE remote = ? AND key = ?', row.name, key);
    });
}
