// Tells which ignored files a load has left as they are, where someone could expect them back.
import type { LoadContext } from '../../model/bucket.js';
import { isWithin } from '../../model/paths.js';
import { firstFew } from '../../model/text.js';
import { ignoredOnDisk } from '../ignore-rules.js';
import type { Sides } from '../load/present-disk.js';
import { excludesOf, type WorkspaceManifest } from '../manifest.js';
import type { LocalPlan } from './load.js';

function differing(paths: string[]): string {
  if (paths.length === 1)
    return `${paths[0]} differs from the save's, and was left as it is because it is ignored. To restore it, name it with --path.`;
  return `These ignored files differ from the save's, and were left as they are: ${firstFew(paths)}. To restore one, name it with --path.`;
}

export async function keptIgnoredWarnings(
  kept: string[],
  { keptUnits }: LocalPlan,
  { saved, present }: Sides,
  { root, paths }: LoadContext<WorkspaceManifest>,
): Promise<string[]> {
  const warnings = kept.length > 0 ? [differing(kept)] : [];
  for (const unit of keptUnits)
    warnings.push(
      `${unit} differs from the save's, and was left as it is because it comes back only whole. To restore it, move it aside and load again.`,
    );
  const isIgnored = ignoredOnDisk(root, excludesOf(present.manifest));
  const local = saved.manifest.local?.files ?? [];
  for (const path of paths.filter((one) => one !== '' && isIgnored(one))) {
    const isInside = (other: string): boolean => isWithin(path, other);
    if (!local.some((file) => isInside(file.path)) && (await saved.pathsWhere(isInside)).length === 0)
      warnings.push(`${path} was left as it is: it is ignored, and the save does not hold it.`);
  }
  return warnings;
}
