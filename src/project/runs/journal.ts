// For a hook or a command of a run's agent, which writes an effect into the run's folder before it goes out.
import { join } from 'node:path';
import { entriesWhere } from '../../effects/tables.js';
import { RUN_VARIABLES } from '../../model/run.js';
import type { Redactor } from '../../model/secrets.js';
import { Journal } from '../../runs/journal.js';
import { LearntSecrets } from '../../secrets/learnt.js';
import { storeFolder } from '../location.js';
import { secretsHere } from '../memory/secrets.js';
import type { ProjectSite } from '../project-site.js';

/** The supervisor has searched the project, and a hook has no time to. */
export const secretsOfRun = (site: ProjectSite): Redactor =>
  secretsHere(site, new LearntSecrets(storeFolder(site.root)).all);

/** Takes the effects of a session, or the one with this id. */
export async function keepJournal(site: ProjectSite, id: string): Promise<void> {
  const [folder, item] = [process.env[RUN_VARIABLES.folder], process.env[RUN_VARIABLES.item]];
  if (folder === undefined || item === undefined) return;
  const entries = entriesWhere(site.store(), 'session_id = ?1 OR id = ?1', id);
  await new Journal(join(site.root, folder), site.ledger()).record(item, entries, () => secretsOfRun(site));
}
