import { randomBytes } from 'node:crypto';
import { type InlineEffect, inlineEffect, MOST_OUTPUT_BYTES } from '../../../effects/inline.js';
import { signatureFor } from '../../../keys/signing.js';
import { messageAndHint, messageOf, QuicksaveError } from '../../../model/errors.js';
import { itemsForTravel } from '../../../runs/queue/travel.js';
import { bucketContext } from '../../../saves/site.js';
import { coalesced } from '../../../store/crowds.js';
import { withDraft } from '../../../store/store-draft.js';
import type { Link } from '../../../sync/link.js';
import type { Remote } from '../../../sync/remote.js';
import { writerName } from '../../../sync/writer.js';
import { requireReadableLimits } from '../../plan/travel.js';
import type { ProjectSite } from '../../project-site.js';
import { remotePatienceMs } from '../../settings.js';
import { worktreeNames } from '../../worktree-names.js';
import { remoteNamed, withRemote } from '../access.js';
import { secretsForEffects } from '../effect-secrets.js';
import { type Listener, noteTold, patienceMsFor, UNTOLD, untold } from './due.js';
import { BULLETIN_VERSION, type Bulletin, bulletinsOf } from './format.js';

const MOST_EFFECTS = 500;
const MOST_FOLLOWED = 20;

/** The latest saves, of which one may be on its way, and those that other machines are known to have. */
function savesFollowed(site: ProjectSite, remote: string): string[] {
  const timeline = site.timeline();
  const lineage = timeline.lineage([timeline.head() ?? []].flat());
  const query = 'SELECT save_id AS id FROM pushed_heads WHERE remote = ? AND worktree = ?';
  const shared = [...site.store().all<{ id: string }>(query, remote, site.worktree), ...timeline.copiesAmong(lineage)];
  return [...new Set([[...lineage], shared.map(({ id }) => id)].flatMap((ids) => ids.slice(0, MOST_FOLLOWED)))];
}

/** The first changes after `told`, and the last of them. */
async function compose(site: ProjectSite, { name, told }: Listener) {
  await requireReadableLimits(site.root);
  const { ofProject: secrets, ofEffects } = await secretsForEffects(site);
  return withDraft(site.store(), async (draft) => {
    const effects: InlineEffect[] = [];
    let [change, bytes] = [told, 0];
    for (const entry of site.ledger().changedSince(told, MOST_EFFECTS)) {
      const inline = inlineEffect(entry, draft.objects, ofEffects);
      effects.push(inline);
      change = entry.change ?? change;
      bytes += JSON.stringify(inline).length;
      if (bytes > MOST_OUTPUT_BYTES) break;
    }
    // An item that is finished must come with its files, and so with a save.
    const items = itemsForTravel({ ...bucketContext(site, draft), secrets }, worktreeNames(site.root)).filter(
      ({ state }) => state === 'interrupted',
    );
    return { change, effects, items, follows: savesFollowed(site, name) };
  });
}

async function sendUpTo(site: ProjectSite, remote: Remote, name: string, last: number): Promise<void> {
  const store = site.store();
  for (;;) {
    const listener = untold(site, last).find((one) => one.name === name);
    if (!listener) return;
    const { change, ...contents } = await compose(site, listener);
    const number = `${String(change).padStart(16, '0')}-${randomBytes(4).toString('hex')}`;
    const key = bulletinsOf(writerName(store, name)) + number;
    const unsigned = { version: BULLETIN_VERSION, remote: remote.id, key, ...contents };
    const bulletin: Bulletin = { ...unsigned, signature: signatureFor('bulletin', unsigned) };
    // Noted first, so that a push clears it away even if the answer is lost.
    store.run('INSERT INTO bulletins VALUES (?, ?, ?, ?, NULL)', name, key, site.worktree, change);
    if (!(await remote.put(key, Buffer.from(JSON.stringify(bulletin))))) throw new Error(`${key} was taken.`);
    store.transaction(() => {
      noteTold(site, name, change);
      store.run('UPDATE remotes SET push_error = NULL WHERE name = ? AND instr(push_error, ?) = 1', name, UNTOLD);
    });
  }
}

/** Gives what went wrong, by remote. It is also left for `status` to show. */
export const sendBulletins = coalesced(async (site: ProjectSite): Promise<Map<string, unknown>> => {
  const [last, failures] = [site.ledger().lastChange(), new Map<string, unknown>()];
  const send = async (listener: Listener): Promise<void> => {
    const { name } = listener;
    // Nobody waits for the whole of an automatic push.
    const patienceMs = site.isHook ? remotePatienceMs() : Math.min(remotePatienceMs(), patienceMsFor(listener));
    try {
      const use = async (remote: Remote | null) => remote && sendUpTo(site, remote, name, last);
      await withRemote(site, remoteNamed(site, name), true, use, { patienceMs, mayPrompt: false });
    } catch (error) {
      failures.set(name, error);
      const cause = error instanceof QuicksaveError ? messageAndHint(error) : messageOf(error);
      site.store().run('UPDATE remotes SET push_error = ? WHERE name = ?', `${UNTOLD} ${cause}`, name);
    }
  };
  await Promise.all(untold(site, last).map(send));
  return failures;
});

/**
 * Call before a whole push reads the ledger, and what it gives once that has arrived. Another worktree's bulletins stay for
 * the sake of their items, unless a secret has just become known, which they may hold.
 */
export function bulletinsBeforePush(site: ProjectSite, { store, remote, row }: Link) {
  const change = site.ledger().lastChange();
  const query = 'SELECT key, worktree FROM bulletins WHERE remote = ? AND worktree IS NOT NULL';
  const sent = store.all<{ key: string; worktree: string }>(query, row.name);
  return async (hasNewSecrets: boolean): Promise<void> => {
    const others = hasNewSecrets ? [] : [...worktreeNames(site.root)].filter((name) => name !== site.worktree);
    const keys = sent.filter(({ worktree }) => !others.includes(worktree)).map(({ key }) => key);
    await remote.delete(keys);
    store.transaction(() => {
      noteTold(site, row.name, change);
      for (const key of keys) store.run('DELETE FROM bulletins WHERE remote = ? AND key = ?', row.name, key);
    });
  };
}
