import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Shelves } from '../../memory/shelves.js';
import { QuicksaveError } from '../../model/errors.js';
import { MEMORY_FOLDER } from '../../model/memory.js';
import type { StoreDraft } from '../../store/store-draft.js';
import { worktreeFolders } from '../../workspace/git/folders.js';
import { isProjectFolder } from '../location.js';
import type { ProjectSite } from '../project-site.js';

/** Memory files that came with a clone, or were made by hand, need a store before they can be searched. */
export function withShelves<Result>(
  site: ProjectSite,
  use: (shelves: Shelves, draft: StoreDraft) => Promise<Result>,
  { needsStore = false } = {},
): Promise<Result> {
  const hasFiles = (): boolean =>
    isProjectFolder(site.root) &&
    [site.root, ...worktreeFolders(site.root)].some((top) => existsSync(join(top, MEMORY_FOLDER)));
  const access = needsStore || (site.openedStore() === null && hasFiles()) ? 'record' : 'read';
  return site.run(access, async (draft) => use(await site.shelves(), draft), { isAboutMemory: true });
}

export function oneOf<Value extends string>(
  what: string,
  values: readonly Value[],
  given: string | undefined,
): Value | undefined {
  const value = values.find((known) => known === given?.trim().toLowerCase());
  if (given === undefined || value) return value;
  throw new QuicksaveError(
    'bad-argument',
    `There is no memory ${what} "${given}".`,
    `Give one of: ${values.join(', ')}.`,
  );
}
