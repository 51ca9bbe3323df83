// What of a project's changes and effects are one run's own.
import type { Entry } from '../../effects/tables.js';
import type { Envelope } from '../../model/save.js';
import { unlessBroken } from '../../runs/folder/files.js';
import type { Run } from '../../runs/run.js';
import type { RunDetails, RunStatus } from '../../runs/status.js';
import { diffSaves } from '../../saves/inspect.js';
import type { ProjectSite } from '../project-site.js';
import { detailsOf } from '../runs/details.js';

export interface ReportedRun {
  details: RunDetails;
  /** The save that it began from, if that is still here. */
  since: Envelope | null;
  /** The save in which its last sitting ended, if the present follows from that. */
  until: string | undefined;
  hasFile(path: string): boolean;
  hasEffect(effect: Entry): boolean;
}

export async function reportedRun(site: ProjectSite, run: Run, status: RunStatus): Promise<ReportedRun> {
  const sittings = run.records.all('sitting');
  const saveNamed = (id = ''): Envelope | null => site.timeline().readIfSound(id)?.envelope ?? null;
  const owners: ((path: string) => boolean)[] = [];
  for (const [at, sitting] of sittings.entries()) {
    const [from, to] = [saveNamed(sitting.save), saveNamed(sitting.ending?.save ?? sittings[at + 1]?.save)];
    const diff =
      from && to && (await site.run('read', (draft) => diffSaves(site, draft, from, to, { patches: false })));
    const changed = diff && new Set(diff.files.map(({ path }) => path));
    owners.push((path) => run.mayWrite(sitting, path) && (changed?.has(path) ?? true));
  }
  const sessions = new Set(run.records.all('spend').map(({ session }) => session));
  const journal = unlessBroken(() => run.journal.effects());
  const end = sittings.at(-1)?.ending?.save;
  const isByHand = sittings.length === 0;
  const madeAt = run.madeAt();
  return {
    details: detailsOf(run, status),
    since: saveNamed(sittings[0]?.save),
    until: end && saveNamed(end) && !run.workplace.isRewoundPast(end) ? end : undefined,
    hasFile: (path) => !run.isOwnFile(path) && (isByHand || owners.some((owns) => owns(path))),
    hasEffect: ({ id, session, startedAt, worktree }) =>
      isByHand
        ? startedAt >= madeAt && (worktree ?? site.worktree) === site.worktree
        : Boolean(journal?.has(id) || (session && sessions.has(session.id))),
  };
}
