import { join } from 'node:path';
import type { ActiveRun } from '../../model/brief.js';
import { startCommand } from '../../model/run.js';
import { readText, unlessBroken } from '../../runs/folder/files.js';
import { stateIn } from '../../runs/folder/json.js';
import { keyOfRun, TOKEN_KEY } from '../../runs/records/identity.js';
import { RunRecords } from '../../runs/records/records.js';
import type { ProjectSite } from '../project-site.js';
import { isLocked } from './locks.js';

/** The command for a run that a supervisor has begun and none has now. Empty for any other. */
export function commandToCarryOn(site: ProjectSite, run: ActiveRun | null): string[] {
  if (!run) return [];
  const state = unlessBroken(() => stateIn(readText(join(site.root, run.path), 'state.json') ?? ''));
  const key = keyOfRun(run.path, String(state?.[TOKEN_KEY]));
  if (!state?.[TOKEN_KEY] || isLocked(site, key)) return [];
  const store = site.openedStore();
  return startCommand(run.path, store ? new RunRecords(store, key).all('sitting').at(-1) : undefined);
}
