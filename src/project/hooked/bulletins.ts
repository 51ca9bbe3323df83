// A hook has no code for remotes and little time, so the automatic push tells them of an effect, and the hook watches.
import { setTimeout as sleep } from 'node:timers/promises';
import { HOOK_DEADLINE_MS } from '../../model/hook.js';
import type { ProjectSite } from '../project-site.js';
import { type Listener, patienceMsFor, untold } from '../remotes/bulletins/due.js';
import { spawnPusher } from '../remotes/start-auto-push.js';

/** Left for the rest of the hook. */
const SPARE_MS = 2000;
const LOOK_EVERY_MS = 10;

/** Gives the remotes that did not hear in time. The attempt goes on without the hook. */
export async function awaitBulletins(site: ProjectSite): Promise<Listener[]> {
  const change = site.ledger().lastChange();
  const due = untold(site, change);
  if (due.length === 0) return [];
  const left = HOOK_DEADLINE_MS - SPARE_MS - process.uptime() * 1000;
  let giveUpAt = performance.now() + Math.min(left, Math.max(...due.map(patienceMsFor)));
  spawnPusher(site).on('close', () => {
    giveUpAt = 0;
  });
  while (untold(site, change).length > 0 && performance.now() < giveUpAt) await sleep(LOOK_EVERY_MS);
  return untold(site, change);
}
