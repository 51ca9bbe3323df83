// All that must be kept out of whatever leaves this machine.
import { join } from 'node:path';
import { PASSPHRASE_VARIABLE } from '../keys/passphrase.js';
import { privateMemoryText } from '../memory/travel/private-text.js';
import type { Secret } from '../model/secrets.js';
import { secretValuesOf } from '../plan/secret-values.js';
import { secretsOnDisk } from '../secrets/env-files.js';
import { ProjectSecrets } from '../secrets/filter.js';
import { isWordy, secretsInEnvFile, spellings } from '../secrets/values.js';
import { splitUrl, withPassword } from '../sync/address.js';
import { remotesIn } from '../sync/tables.js';
import { worktreeFolders } from '../workspace/git/folders.js';
import { planOf } from './plan/plan-of.js';
import { credentialsOfServers } from './plan/travel.js';
import type { ProjectSite } from './project-site.js';

export interface KnownSecrets {
  secrets: ProjectSecrets;
  warnings: string[];
}

/** Versions of files that may no longer be on disk. */
interface SavedFiles {
  settings: Buffer[];
  serverLists: Buffer[];
}

const MIN_PASSWORD_LENGTH = 8;

/** A word may be only a user's name, and is caught by its shape where it stands in an address. */
function passwordsOfRemotes(site: ProjectSite): Secret[] {
  return remotesIn(site.store()).flatMap((row) =>
    splitUrl(withPassword(row))
      .secrets.filter((value) => value.length >= MIN_PASSWORD_LENGTH && !isWordy(value) && !row.url.includes(value))
      .flatMap((value) => Array.from(spellings(value), (form) => ({ value: form, label: 'password of a remote' }))),
  );
}

export async function knownSecrets(
  site: ProjectSite,
  { settings, serverLists }: SavedFiles = { settings: [], serverLists: [] },
  userMemory = false,
): Promise<KnownSecrets> {
  // Saves and the ledger are shared, and a new worktree has none of the ignored files that they may quote.
  const others = worktreeFolders(site.root).filter((folder) => folder !== site.root);
  const onDisk = [site.root, ...others].map((folder) => ({ folder, ...secretsOnDisk(folder) }));
  const plans = [site.plan, ...(await Promise.all(others.map(planOf))).map(({ plan }) => plan)];
  const secrets = new ProjectSecrets(
    [
      ...onDisk.flatMap(({ secrets: found }) => found),
      ...plans.flatMap((plan) => secretValuesOf(plan, [PASSPHRASE_VARIABLE])),
      ...passwordsOfRemotes(site),
      ...(await credentialsOfServers([site.root, ...others], serverLists)),
      ...settings.flatMap((bytes) => secretsInEnvFile(bytes, site.root)),
    ],
    await privateMemoryText(await site.shelves(), userMemory),
  );
  const unread = onDisk.flatMap(({ folder, unread: paths }) =>
    paths.map((path) => (folder === site.root ? path : join(folder, path))),
  );
  return { secrets, warnings: unread.map((path) => `${path} could not be read, so its values were not redacted.`) };
}
