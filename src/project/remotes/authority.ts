// The remote that decides `once` keys and run leases for every machine. Without an answer from it, nothing is done.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { inlineEffectShape } from '../../effects/check.js';
import { type KeyRecord, SharedKey } from '../../effects/shared-key.js';
import type { SharedValue } from '../../model/authority.js';
import { QuicksaveError } from '../../model/errors.js';
import { RUN_VARIABLES } from '../../model/run.js';
import { sha256 } from '../../store/blocks.js';
import { type LeaseRecord, leaseShape } from '../../sync/lease.js';
import { requireOneWinner } from '../../sync/open-remote.js';
import { Register } from '../../sync/register.js';
import type { Remote } from '../../sync/remote.js';
import type { RemoteRow } from '../../sync/tables.js';
import { liveFolder } from '../location.js';
import type { ProjectSite } from '../project-site.js';
import { leaseMs } from '../settings.js';
import { withSharedRemote } from './access.js';
import { secretsForEffects } from './effect-secrets.js';

const keyRecordShape: z.ZodType<KeyRecord> = inlineEffectShape.extend({
  allowed: z.boolean(),
  earlier: z.array(z.string()),
  leaseMs: z.number().positive().nullable(),
  nonce: z.string(),
});

const NO_ANSWER = ['unreachable', 'denied', 'remote-failed', 'no-key', 'wrong-key'];

const termFile = ({ root }: ProjectSite, runFolder: string): string =>
  join(liveFolder(root), `lease-${sha256([runFolder]).slice(0, 24)}`);

/** Only the term tells this worktree from any other: machines made from one image share their name, keys and paths. */
export function lastTermHere(site: ProjectSite, runFolder: string): string | null {
  const path = termFile(site, runFolder);
  return existsSync(path) ? readFileSync(path, 'utf8') : null;
}

export function keepTerm(site: ProjectSite, runFolder: string, term: string): void {
  mkdirSync(liveFolder(site.root), { recursive: true, mode: 0o700 });
  writeFileSync(termFile(site, runFolder), term, { mode: 0o600 });
}

export function leaseOn(remote: Remote, runFolder: string): SharedValue<LeaseRecord> {
  return new Register(remote, `runs/${remote.hide(`run ${runFolder}`)}/`, leaseShape);
}

export async function withAuthority<Result>(
  site: ProjectSite,
  row: RemoteRow,
  use: (remote: Remote) => Promise<Result>,
): Promise<Result> {
  let hasAnswered = false;
  try {
    return await withSharedRemote(
      site,
      row,
      true,
      async (remote) => {
        if (!remote) throw new Error('The authority was not made.');
        // Asked once, since every machine's probe is one key, and R2 takes a write a second to a key.
        if (!row.hasOneWinner) {
          await requireOneWinner(remote);
          site.store().run('UPDATE remotes SET has_one_winner = 1 WHERE name = ? AND url = ?', row.name, row.url);
        }
        hasAnswered = true;
        return use(remote);
      },
      { needsOneWinner: true },
    );
  } catch (error) {
    if (
      !(error instanceof QuicksaveError) ||
      !(NO_ANSWER.includes(error.code) || (!hasAnswered && error.code === 'not-found'))
    )
      throw error;
    const message = `The authority has not agreed to this, and another machine may be at it. ${error.message}`;
    throw new QuicksaveError('no-authority', message, error.hint);
  }
}

/** An agent whose run has passed to another machine may not act, however much it believes itself in charge. */
async function requireRunIsOurs(site: ProjectSite, remote: Remote): Promise<void> {
  const folder = process.env[RUN_VARIABLES.folder];
  if (folder === undefined) return;
  const lease = (await leaseOn(remote, folder).read())?.value;
  if (lease && lease.term !== lastTermHere(site, folder))
    throw new QuicksaveError(
      'lease-lost',
      `This run has passed to ${lease.machine}, so nothing was done here.`,
      'Stop working on it.',
    );
}

export const KEYS = 'once/';

export const placeOfKey = (remote: Remote, intent: string): string => `${KEYS}${remote.hide(`once ${intent}`)}/`;

export function sharedKeyOn(site: ProjectSite, remote: Remote, intent: string): SharedKey {
  const value = new Register(remote, placeOfKey(remote, intent), keyRecordShape, true);
  return new SharedKey(value, site.ledger(), intent, async () => (await secretsForEffects(site)).ofEffects, leaseMs());
}

export function withSharedKey<Result>(
  site: ProjectSite,
  row: RemoteRow,
  { intent, willAct }: { intent: string; willAct: boolean },
  use: (key: SharedKey) => Promise<Result>,
): Promise<Result> {
  return withAuthority(site, row, async (remote) => {
    if (willAct) await requireRunIsOurs(site, remote);
    return use(sharedKeyOn(site, remote, intent));
  });
}
