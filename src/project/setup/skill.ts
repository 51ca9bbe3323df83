// The skill that teaches an agent to keep a run's folder. Several agents read one copy of it.
import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import SKILL from '../../../plugin/skills/quicksave-run/SKILL.md';
import { removeEmptyFolders } from '../../agents/hook-settings.js';
import { authorOf, keptByInit, keptByUninstall } from '../../agents/stamped-file.js';
import type { Wiring, WiringReport } from '../../model/hook.js';
import { parentsOf } from '../../model/paths.js';
import { Disk } from '../../workspace/disk.js';

export const skillsFolderOf = ({ skillsFolder = '.agents/skills' }: Wiring): string => skillsFolder;
const pathFor = (wiring: Wiring): string => `${skillsFolderOf(wiring)}/quicksave-run/SKILL.md`;

function skillBy(author: 'us' | 'edited', root: string, wiring: Wiring): string[] {
  const path = pathFor(wiring);
  return new Disk(root).stat(path)?.isFile() && authorOf(join(root, path)) === author ? [path] : [];
}

/** The skill's path, if what is there is wholly ours. */
export const ownedSkill = (root: string, wiring: Wiring): string[] => skillBy('us', root, wiring);

export const skillRemovalWarnings = (root: string, wiring: Wiring): string[] =>
  skillBy('edited', root, wiring).map(keptByUninstall);

/** Autosave does not need the skill, so whatever is in its way costs only a warning. */
export function installSkill(root: string, wiring: Wiring): WiringReport {
  const [path, disk] = [pathFor(wiring), new Disk(root)];
  const [file, gap] = [disk.absolute(path), disk.firstGap(path)];
  // People link their skills to a folder that other projects share.
  if (gap?.stats)
    return { changed: [], warnings: [`The skill for long runs was not added, since ${gap.path} is a link or a file.`] };
  if (skillBy('edited', root, wiring).length > 0) return { changed: [], warnings: [keptByInit(path)] };
  if (disk.stat(path) && ownedSkill(root, wiring).length === 0)
    return { changed: [], warnings: [`${path} is your own, so it was left as you have it.`] };
  if (existsSync(file) && readFileSync(file, 'utf8') === SKILL) return { changed: [], warnings: [] };
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, SKILL);
  return { changed: [path], warnings: [] };
}

export function removeSkill(root: string, wiring: Wiring): string[] {
  const owned = ownedSkill(root, wiring);
  for (const path of owned) {
    rmSync(join(root, path));
    removeEmptyFolders(root, parentsOf(path).reverse());
  }
  return owned;
}
