// The run that leads a brief.

import { resolve } from 'node:path';
import type { ActiveRun } from '../../model/brief.js';
import { systemCode } from '../../model/errors.js';
import { joinPath, relativeTo } from '../../model/paths.js';
import { RUN_VARIABLES } from '../../model/run.js';
import type { Envelope } from '../../model/save.js';
import { TRACE } from '../../model/trace.js';
import { activeRun, type ReadFile } from '../../runs/folder/active.js';
import { RESUME_FILES } from '../../runs/folder/files.js';
import type { StoreDraft } from '../../store/store-draft.js';
import { Disk } from '../../workspace/disk.js';
import { findRuns } from '../../workspace/runs/known.js';
import { runList } from '../location.js';
import { bytesOf, type Foreseen } from '../plan/lacks.js';
import type { ProjectSite } from '../project-site.js';
import { filesInSave, runsInSave } from './saved.js';

function namedRun(root: string): string | undefined {
  const named = process.env[RUN_VARIABLES.folder];
  return (named ? relativeTo(root, resolve(root, named)) : null) ?? undefined;
}

/** As the files are now, or as a load will leave them. `known` has runs that the last save knew of. */
export function activeRunHere(root: string, known: readonly string[] = [], foreseen?: Foreseen): ActiveRun | null {
  const read: ReadFile = (path) => {
    try {
      return bytesOf(root, path, foreseen);
    } catch (error) {
      // The rest of a brief is still worth having.
      if (systemCode(error)) return null;
      throw error;
    }
  };
  return activeRun([...new Set([...known, ...findRuns(new Disk(root), runList(root), [])])], namedRun(root), read);
}

export async function activeRunInSave(site: ProjectSite, draft: StoreDraft, save: Envelope): Promise<ActiveRun | null> {
  const runs = runsInSave(site, draft, save);
  const paths = runs.flatMap((run) => [...RESUME_FILES, TRACE].map((name) => joinPath(run, name)));
  const files = await filesInSave(site, draft, save, paths);
  return activeRun(runs, namedRun(site.root), (path) => files.get(path) ?? null);
}
