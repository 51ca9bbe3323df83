// What a person has let a run do here. It is kept in their own folder, which no save or copy of the project carries.
import { existsSync, mkdirSync, realpathSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { badArgument } from '../../model/errors.js';
import { joinPath, relativeTo } from '../../model/paths.js';
import type { Run } from '../../runs/run.js';
import { type Grants, givenAmong } from '../../runs/supervisor/limits.js';
import { sha256 } from '../../store/blocks.js';
import { machineFolder } from '../../store/machine-folder.js';
import { replaceFile } from '../../store/replace-file.js';
import { readIfPresent } from '../../workspace/git/folders.js';
import { absolutePath } from '../arguments.js';
import type { ProjectSite } from '../project-site.js';
import type { RunStartOptions } from './api.js';

export interface LocalGrants extends Partial<Grants> {
  onEnd?: string;
  /** The agents that the person has agreed to run without a sandbox. */
  unconfined?: string[];
}

const fileFor = ({ root }: ProjectSite, { records }: Run): string =>
  join(machineFolder(), 'runs', `${sha256([root, '\0', records.run]).slice(0, 24)}.json`);

const real = (path: string): string =>
  existsSync(path) ? realpathSync.native(path) : join(real(dirname(path)), basename(path));

function folderToOpen(site: ProjectSite, given: string): string {
  const absolute = real(absolutePath(site, given));
  const path = relativeTo(site.root, absolute);
  const refuse = (cause: string, hint: string): Error => badArgument(`--write ${given} ${cause}.`, hint);
  if (path === null) throw refuse('is outside the project, so no save would hold it', 'Name a folder in the project.');
  if (path === '') throw refuse('is the whole project', 'Give --allow-writes for that.');
  if (/(^|\/)\.(git|quicksave)(\/|$)/i.test(path)) throw refuse("is git's or Quicksave's own", 'Name another folder.');
  if (existsSync(absolute) && !statSync(absolute).isDirectory()) throw refuse('is a file', 'Name its folder.');
  return path;
}

/** Those of last time, with these in their place. The right to write is given whole, so nothing of an earlier one is left over. */
export function grantsFor(site: ProjectSite, run: Run, options: RunStartOptions): LocalGrants {
  const { allowWrites, write, allowNetwork, onEnd } = options;
  const kept = JSON.parse(readIfPresent(fileFor(site, run)) || '{}') as LocalGrants;
  const rights = (allowWrites !== undefined || write !== undefined) && {
    allowWrites: allowWrites ?? false,
    allowNetwork: false,
    write: [...new Set(write?.map((path) => folderToOpen(site, path)))],
  };
  return { ...kept, ...rights, ...givenAmong({ allowNetwork, onEnd }, ['allowNetwork', 'onEnd']) };
}

export function keepGrants(site: ProjectSite, run: Run, grants: LocalGrants): void {
  const file = fileFor(site, run);
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  replaceFile(file, JSON.stringify(grants), { flush: true });
}

/** Makes the folder, which a sandbox needs. It is tried with a file, since git, a `.gitignore` and the plan all have a say. */
export async function requireSaved({ workplace }: Run, folder: string): Promise<void> {
  const probe = joinPath(folder, 'quicksave-probe');
  const made = mkdirSync(join(workplace.root, folder), { recursive: true });
  writeFileSync(join(workplace.root, probe), '');
  if (await workplace.isUncommittedWork(probe).finally(() => rmSync(join(workplace.root, probe)))) return;
  if (made) rmSync(made, { recursive: true });
  throw badArgument(
    `${folder} is ignored or excluded, so the work in it would be neither judged nor carried by a save.`,
    'Choose another folder, or add this one to `paths.include` in .quicksave/workspace.yaml.',
  );
}
