import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { QuicksaveError } from '../../model/errors.js';
import { RUN_REPORT } from '../../model/run.js';
import { writeText } from '../../runs/folder/files.js';
import type { Run } from '../../runs/run.js';
import { type RunStatus, statusOf } from '../../runs/status.js';
import { requireOutputFolder } from '../../store/new-file.js';
import { renderReport } from '../../views/report.js';
import { absolutePath, ifInProject } from '../arguments.js';
import { knownSecrets } from '../known-secrets.js';
import { requireReadableLimits } from '../plan/travel.js';
import { presentAsSave } from '../present.js';
import type { ProjectSite } from '../project-site.js';
import { isHeld, openRun } from '../runs/open-run.js';
import type { ReportOptions, ReportResult } from './api.js';
import { gather } from './gather.js';
import { isReport } from './mark.js';
import { type ReportedRun, reportedRun } from './run-work.js';

/** A slip in `-o` must not cost the user a file. */
function requireReplaceable(file: string): void {
  requireOutputFolder(file);
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats || (stats.isFile() && stats.size === 0) || isReport(file)) return;
  throw new QuicksaveError(
    'in-the-way',
    `${file} exists and is not a report.`,
    'Give -o another name, such as report.html.',
  );
}

function writeThroughLink(file: string, page: string): void {
  const target = existsSync(file) ? realpathSync(file) : file;
  writeText(dirname(target), basename(target), page);
}

async function reportTo(
  site: ProjectSite,
  file: string,
  name: string | undefined,
  run: ReportedRun | null,
  write = (page: string): void => writeThroughLink(file, page),
): Promise<ReportResult> {
  await requireReadableLimits(site.root);
  return site.run('read', async (draft) => {
    const { envelope } = site.timeline().get(run?.until ?? name);
    const { secrets, warnings } = await knownSecrets(site, draft, envelope, { reader: 'anyone' });
    const data = await gather({ site, draft, secrets }, envelope, run);
    const page = renderReport(data);
    // The file may have come while the report was being made.
    requireReplaceable(file);
    write(page);
    const { redactions } = secrets;
    const about = { save: envelope.metadata.id, run: run?.details.folder ?? null };
    return { file, bytes: Buffer.byteLength(page), ...about, withheld: data.withheld, redactions, warnings };
  });
}

/** Writes the report that a sitting leaves in the run's folder. */
export async function reportOnRun(site: ProjectSite, run: Run, status: RunStatus): Promise<void> {
  const file = join(run.folder.path, RUN_REPORT);
  requireReplaceable(file);
  await reportTo(site, file, undefined, await reportedRun(site, run, status), (page) =>
    run.folder.write(RUN_REPORT, page),
  );
}

async function runNamed(site: ProjectSite, name: string | undefined): Promise<ReportedRun | null> {
  const isFolder = name !== undefined && existsSync(join(absolutePath(site, name), 'contract.md'));
  if (!isFolder || (await site.run('read', async () => site.timeline().lookUp(name))) !== null) return null;
  const run = await openRun(site, name, 'read');
  return reportedRun(site, run, await statusOf(run, isHeld(site, run)));
}

export async function writeReport(site: ProjectSite, { of: name, output }: ReportOptions): Promise<ReportResult> {
  if (!output) throw new QuicksaveError('bad-argument', 'A report needs a file to write.', 'Add -o report.html.');
  const file = absolutePath(site, output);
  requireReplaceable(file);
  const run = await runNamed(site, name);
  const save = run ? undefined : name;
  // As an export does, so that the report is not behind the files.
  if (save === undefined)
    await site.run('write', async (draft) => (await presentAsSave(site, draft, ifInProject(site, file))).keep());
  return reportTo(site, file, save, run);
}
