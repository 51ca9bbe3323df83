import { QuicksaveError } from '../../model/errors.js';
import { unlessBroken } from '../../runs/folder/files.js';
import type { Run } from '../../runs/run.js';
import { type RunDetails, type RunStatus, statusOf } from '../../runs/status.js';
import { Disk } from '../../workspace/disk.js';
import { findRuns } from '../../workspace/runs/known.js';
import { runList } from '../location.js';
import type { ProjectSite } from '../project-site.js';
import type { RunListing } from './api.js';
import { isHeld, openRun } from './open-run.js';

const MOST_TRACE_ENTRIES = 1000;

export function detailsOf({ folder }: Run, status: RunStatus): RunDetails {
  const entries = unlessBroken(() => folder.entries()) ?? [];
  return {
    ...status,
    objective: unlessBroken(() => folder.contract().objective),
    trace: entries.slice(-MOST_TRACE_ENTRIES),
    earlierEntries: Math.max(entries.length - MOST_TRACE_ENTRIES, 0),
  };
}

export async function runDetails(site: ProjectSite, dir: string): Promise<RunDetails> {
  const run = await openRun(site, dir, 'read');
  return detailsOf(run, await statusOf(run, isHeld(site, run)));
}

export async function listRuns(site: ProjectSite): Promise<RunListing[]> {
  const listed: RunListing[] = [];
  for (const path of findRuns(new Disk(site.root), runList(site.root), [])) {
    const folder = path || '.';
    try {
      const run = await openRun(site, `${site.root}/${path}`, 'read');
      listed.push({ folder, title: run.folder.contract().title, tracedAt: run.folder.entries().at(-1)?.at ?? null });
    } catch (error) {
      // Its details say what is wrong with it.
      if (!(error instanceof QuicksaveError)) throw error;
      listed.push({ folder, title: folder, tracedAt: null });
    }
  }
  return listed.sort((a, b) => (b.tracedAt ?? '').localeCompare(a.tracedAt ?? ''));
}
