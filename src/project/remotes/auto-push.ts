// The process that pushes after saves and effects. It ends once the remotes have them, or after a while offline.
import { constants, setPriority } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, QuicksaveError } from '../../model/errors.js';
import { hasStore } from '../../store/folder.js';
import { storeFolder } from '../location.js';
import { ProjectSite } from '../project-site.js';
import { untold } from './bulletins/due.js';
import { sendBulletins } from './bulletins/send.js';
import { push } from './push.js';
import { becomePusher, remotesBehind } from './start-auto-push.js';

/** About ten minutes in all. After that, the next save or session starts again. */
const WAITS_S = [1, 2, 4, 8, 15, 30, 60, 60, 60, 120, 120, 120];
const MAY_PASS = ['unreachable', 'remote-failed', 'busy'];

/** Gives false if a remote failed in a way that may pass. Other failures go in `givenUp`. */
async function pushToAll(site: ProjectSite, givenUp: Set<string>): Promise<boolean> {
  const failures = await sendBulletins(site);
  for (const remote of remotesBehind(site).filter((name) => !givenUp.has(name) && !failures.has(name))) {
    await push(site, { remote }, { asItIs: true }).catch((error: unknown) => {
      const cause = `${messageOf(error)} ${error instanceof QuicksaveError ? error.hint : ''}`.trim();
      site.store().run('UPDATE remotes SET push_error = ? WHERE name = ?', cause, remote);
      failures.set(remote, error);
    });
  }
  for (const [remote, error] of failures)
    if (!(error instanceof QuicksaveError && MAY_PASS.includes(error.code))) givenUp.add(remote);
  return [...failures.keys()].every((remote) => givenUp.has(remote));
}

export async function pushAutomatically(folder: string): Promise<void> {
  // As for a hook: it must never finish a load, or write memory files, under the agent.
  const site = new ProjectSite(folder, {}, { isHook: true });
  const givenUp = new Set<string>();
  const due = async (): Promise<string[]> =>
    hasStore(storeFolder(site.root))
      ? site.run('read', async () =>
          [...remotesBehind(site), ...untold(site).map(({ name }) => name)].filter((name) => !givenUp.has(name)),
        )
      : [];
  try {
    // A hook may be waiting for this.
    if ((await due()).length > 0) await sendBulletins(site);
    setPriority(constants.priority.PRIORITY_LOW);
    // The lock is let go before each look, so that a save made meanwhile is seen either here or by its own pusher.
    for (let failures = 0; (await due()).length > 0; ) {
      const unlock = becomePusher(site);
      if (!unlock) return;
      try {
        failures = (await pushToAll(site, givenUp)) ? 0 : failures + 1;
        if (failures > WAITS_S.length) return;
        await sleep(1000 * (WAITS_S[failures - 1] ?? 0));
      } finally {
        unlock();
      }
    }
  } finally {
    site.close();
  }
}
