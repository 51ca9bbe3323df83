// When old autosaves expire by themselves.
import { lastSweepAt, usedBytes } from '../store/sweep.js';
import type { ProjectSite } from './project-site.js';
import { storeCapBytes } from './settings.js';

const HOUR_MS = 3_600_000;
/** Expiry is left for the end of a session, where nobody waits on it, unless that never comes or the store is over its cap. */
const SWEEP_EVERY_MS = { atSessionEnd: 24 * HOUR_MS, atTurnEnd: 7 * 24 * HOUR_MS, overCap: HOUR_MS };

function isSweepDue(site: ProjectSite, everyMs: number): boolean {
  const last = lastSweepAt(site.store());
  if (usedBytes(site.store()) > storeCapBytes(site.plan))
    return last === null || Date.now() - Date.parse(last) > SWEEP_EVERY_MS.overCap;
  const oldest = last ?? site.timeline().firstSaveAt();
  return oldest !== null && Date.now() - Date.parse(oldest) > everyMs;
}

export async function collectIfDue(site: ProjectSite, when: 'atSessionEnd' | 'atTurnEnd'): Promise<void> {
  if (isSweepDue(site, SWEEP_EVERY_MS[when])) await (await import('./gc.js')).collectInHook(site);
}
