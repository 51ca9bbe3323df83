import { secretValuesOf } from '../../plan/secret-values.js';
import { secretsOnDisk } from '../../secrets/env-files.js';
import { ProjectSecrets } from '../../secrets/filter.js';
import { secretsInNote } from '../../secrets/prose.js';
import { isTooBroad } from '../location.js';
import type { ProjectSite } from '../project-site.js';

/** Knows a secret by its shape, the project's `.env` files and the plan's variables. */
export function secretsHere({ root, plan }: ProjectSite): ProjectSecrets {
  return new ProjectSecrets([...(isTooBroad(root) ? [] : secretsOnDisk(root).secrets), ...secretValuesOf(plan)]);
}

/** Gives the kind of secret that a text holds. */
export function secretFinder(site: ProjectSite): (text: string) => string | undefined {
  const filter = secretsHere(site);
  return (text) => secretsInNote(text, filter)[0]?.label;
}
