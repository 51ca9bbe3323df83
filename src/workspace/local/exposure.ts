// Finds what a load would leave on disk without the rule that kept it at home, and shields it.
import { posix } from 'node:path';
import type { LoadContext } from '../../model/bucket.js';
import { parentsOf } from '../../model/paths.js';
import { PLAN_FILE } from '../../model/plan.js';
import { ignoredOnDisk, RULE_FILES } from '../ignore-rules.js';
import { ignoredPaths } from '../ignored-paths.js';
import type { FileStep } from '../load/journal.js';
import type { Sides } from '../load/present-disk.js';
import { ignoredWith } from '../load/saved-ignores.js';
import { type Content, excludesOf, sameContent, type WorkspaceManifest } from '../manifest.js';
import type { LocalPlan } from './load.js';
import { raiseShield } from './shields.js';

type Context = LoadContext<WorkspaceManifest>;

/** The files that will hold the other side's work. */
function arrivingIn(steps: FileStep[], { saved, present }: Sides): Set<string> {
  const alike = present.manifest.local?.files.filter(({ path, content }) =>
    sameContent(content, saved.entries.get(path)?.content ?? null),
  );
  const paths = [...steps.filter(({ after }) => after), ...(alike ?? [])].map(({ path }) => path);
  return new Set(paths.filter((path) => saved.entries.get(path)?.change !== 'ignored'));
}

/** What is ignored now, and will not be. `arriving` is work from elsewhere, which no shield may cover. */
async function exposedBy(
  steps: FileStep[],
  arriving: ReadonlySet<string>,
  { present, disk }: Sides,
  context: Context,
): Promise<string[]> {
  // Mercurial's rules can be in a file of any name.
  if (!steps.some(({ path }) => RULE_FILES.includes(posix.basename(path))) && !disk.stat('.hg')) return [];
  const isIgnored = ignoredOnDisk(context.root, excludesOf(present.manifest));
  const willBe = ignoredWith(new Map(steps.map(({ path, after }) => [path, after])), present.manifest, context);
  const receiving = new Set([...arriving].flatMap(parentsOf));
  const [pending, exposed] = [new Set(await ignoredPaths(context.root, present.gits)), [] as string[]];
  for (const path of pending) {
    if (willBe(path) || arriving.has(path)) continue;
    // Git also lists a folder that only happens to hold nothing but ignored files.
    const isInParts = disk.stat(path)?.isDirectory() && (receiving.has(path) || !isIgnored(path));
    if (isInParts) for (const inner of disk.list(path)) pending.add(inner.path);
    else if (isIgnored(path) || !present.entries.has(path)) exposed.push(path);
  }
  return exposed;
}

/** A save that is news here lacks a rule because its maker took it out. Any other may be from before the rule. */
function isRewind({ saveId, foreign, ours, lineageOf }: Context): boolean {
  const lineage = lineageOf(saveId);
  return ours().has(saveId) || !(foreign || [...ours()].every((id) => lineage.has(id)));
}

/** The exceptions stay, or the lines would cover more than they did. */
function linesTakenOut({ before, after }: FileStep, { draft }: Context): string {
  const linesOf = (file: Content | null): string[] =>
    file?.type === 'file' ? draft.objects.readAll(file.object).toString().split(/\r?\n/) : [];
  const staying = new Set(linesOf(after));
  return linesOf(before)
    .filter((line) => line.startsWith('!') || !staying.has(line))
    .join('\n');
}

export async function shieldExposed(
  sides: Sides,
  local: LocalPlan,
  steps: FileStep[],
  context: Context,
): Promise<void> {
  const exposed = await exposedBy(steps, context.foreign ? arrivingIn(steps, sides) : new Set(), sides, context);
  const paths = [...local.wanted.keys(), ...local.units, ...exposed];
  if (paths.length > 0) raiseShield(context, { was: 'ignored', paths });
  const patterns = sides.present.manifest.planned?.exclude ?? [];
  if (patterns.length > 0 && steps.some(({ path }) => path === PLAN_FILE))
    raiseShield(context, { was: 'excluded', patterns });
  if (exposed.length === 0 || !isRewind(context)) return;
  for (const step of steps.filter(({ path }) => posix.basename(path) === '.gitignore'))
    raiseShield(context, { was: 'ignored', file: step.path, text: linesTakenOut(step, context) });
}
