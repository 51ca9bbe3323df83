// No rule says what else a shield by name should cover, so it follows its files by their content.
import type { BucketContext } from '../../model/bucket.js';
import type { ObjectId } from '../../model/storage.js';
import { Disk } from '../disk.js';
import { ignoredOnDisk } from '../ignore-rules.js';
import { type Content, excludesOf, type Shield, type WorkspaceManifest } from '../manifest.js';
import { shieldFinder } from './shields.js';

/** By path. Empty files are all alike, and are left out. */
export function contentsOf(files: Iterable<readonly [string, Content | null | undefined]>): Record<string, ObjectId> {
  return Object.fromEntries(
    [...files].flatMap(([path, content]) =>
      content?.type === 'file' && content.size > 0 ? [[path, content.object]] : [],
    ),
  );
}

export function contentsIn(
  { files, local }: WorkspaceManifest,
  isWanted: (path: string) => boolean,
): Record<string, ObjectId> {
  const wanted = [...files, ...(local?.files ?? [])].filter(({ path }) => isWanted(path));
  return contentsOf(wanted.map(({ path, content }) => [path, content]));
}

/** Shields for the files that are new since the save `before`, and are shielded ones under another name. */
export async function shieldsForRenamed(
  shields: Shield[],
  manifest: WorkspaceManifest,
  before: WorkspaceManifest | undefined,
  context: BucketContext,
): Promise<Shield[]> {
  const byName = shields.filter((shield) => 'paths' in shield);
  if (byName.length === 0) return [];
  const [shieldOver, disk] = [await shieldFinder(byName, context), new Disk(context.root)];
  const isCovered = (path: string): boolean => shieldOver(path, 'ignored') !== null;
  const isIgnored = ignoredOnDisk(context.root, excludesOf(manifest));
  const changes = new Map(manifest.files.map(({ path, change }) => [path, change]));
  const earlier = new Map(before?.files.map(({ path, content }) => [path, content]));
  const known = [...byName.map(({ contents }) => contents), before && contentsIn(before, isCovered)];
  const sources = new Map<ObjectId, Shield>();
  for (const [path, object] of known.flatMap((contents) => Object.entries(contents ?? {}))) {
    const shield = shieldOver(path, 'ignored')?.shield;
    // Whatever has been committed is ordinary work. So is a copy of an ignored file, or one that is moved out from under its rule.
    const isSource = shield?.isOnlyForTravel
      ? changes.get(path) === 'added' || (!changes.has(path) && !disk.stat(path))
      : !changes.has(path) && !disk.stat(path) && !isIgnored(path);
    if (shield && isSource) sources.set(object, shield);
  }
  const added = manifest.files.filter(({ path, change }) => change === 'added' && !earlier.has(path));
  const contents = Object.entries(contentsOf(added.map(({ path, content }) => [path, content])));
  const renamed = contents.filter(([path, object]) => sources.has(object) && !isCovered(path));
  return [true, undefined].flatMap((isPurged): Shield[] => {
    const own = renamed.filter(([, object]) => sources.get(object)?.isOnlyForTravel === isPurged);
    const shield = { was: 'ignored', paths: own.map(([path]) => path), contents: Object.fromEntries(own) } as const;
    return own.length > 0 ? [{ ...shield, ...(isPurged && { isOnlyForTravel: true }) }] : [];
  });
}
