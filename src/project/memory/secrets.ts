import { type Secret, secretsInNote } from '../../model/secrets.js';
import { secretValuesOf } from '../../plan/secret-values.js';
import { secretsOnDisk } from '../../secrets/credential-files.js';
import { ProjectSecrets } from '../../secrets/filter.js';
import { harmlessValues } from '../../secrets/learnt.js';
import { isProjectFolder, mainCheckout, storeFolder } from '../location.js';
import type { ProjectSite } from '../project-site.js';

/** A quick look, for what stays here: shapes, the plan's variables, and credentials files here and in the main checkout. */
export function secretsHere({ root, plan, rules }: ProjectSite, more: readonly Secret[] = []): ProjectSecrets {
  const folders = [...new Set([root, mainCheckout(root)])].filter((folder) => isProjectFolder(folder));
  return new ProjectSecrets(
    [...folders.flatMap((folder) => secretsOnDisk(folder, rules).secrets), ...secretValuesOf(plan), ...more],
    {
      root,
      harmless: harmlessValues(storeFolder(root)),
    },
  );
}

/** Gives the kind of secret that a text holds. */
export function secretFinder(site: ProjectSite): (text: string) => string | undefined {
  const filter = secretsHere(site);
  return (text) => secretsInNote(text, filter)[0]?.label;
}
