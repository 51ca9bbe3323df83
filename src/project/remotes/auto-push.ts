// The process that pushes after saves. It ends once the remotes have the head, or after a while offline.
import { constants, setPriority } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf, QuicksaveError } from '../../model/errors.js';
import { hasStore } from '../../store/folder.js';
import { storeFolder } from '../location.js';
import { ProjectSite } from '../project-site.js';
import { push } from './push.js';
import { becomePusher, remotesBehind } from './start-auto-push.js';

/** About ten minutes in all. After that, the next save or session starts again. */
const WAITS_S = [1, 2, 4, 8, 15, 30, 60, 60, 60, 120, 120, 120];
const MAY_PASS = ['unreachable', 'remote-failed', 'busy'];

/** Gives false if a remote failed in a way that may pass. Other failures go in `givenUp`. */
async function pushToAll(site: ProjectSite, remotes: readonly string[], givenUp: Set<string>): Promise<boolean> {
  let isSettled = true;
  for (const remote of remotes) {
    await push(site, { remote }, { asItIs: true }).catch((error: unknown) => {
      const isOurs = error instanceof QuicksaveError;
      site
        .store()
        .run(
          'UPDATE remotes SET push_error = ? WHERE name = ?',
          `${messageOf(error)} ${isOurs ? error.hint : ''}`.trim(),
          remote,
        );
      if (isOurs && MAY_PASS.includes(error.code)) isSettled = false;
      else givenUp.add(remote);
    });
  }
  return isSettled;
}

export async function pushAutomatically(folder: string): Promise<void> {
  setPriority(constants.priority.PRIORITY_LOW);
  // As for a hook: it must never finish a load, or write memory files, under the agent.
  const site = new ProjectSite(folder, {}, { isHook: true });
  const givenUp = new Set<string>();
  const due = async (): Promise<string[]> =>
    hasStore(storeFolder(site.root))
      ? site.run('read', async () => remotesBehind(site).filter((name) => !givenUp.has(name)))
      : [];
  try {
    // The lock is let go before each look, so that a save made meanwhile is seen either here or by its own pusher.
    for (let failures = 0, remotes = await due(); remotes.length > 0; remotes = await due()) {
      const unlock = becomePusher(site);
      if (!unlock) return;
      try {
        failures = (await pushToAll(site, remotes, givenUp)) ? 0 : failures + 1;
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
