// Puts a shield in reserve once a save or a load finds its rule back, with the files that it has kept at home.
import { posix } from 'node:path';
import type { BucketContext } from '../../model/bucket.js';
import { covers, joinPath } from '../../model/paths.js';
import { skipUnreadable } from '../capture/walk.js';
import { Disk } from '../disk.js';
import { repositoryAt } from '../git/repository.js';
import { readerIn } from '../ignore-rules.js';
import { ownerOf, type Shield, type WorkspaceManifest } from '../manifest.js';
import { versionControlFolderOf } from '../version-control.js';
import { isDerivedFolder } from './derived.js';
import { contentsIn } from './renamed.js';
import { missingOf, ruleFileOf, type Standing } from './reserves.js';
import { type Reserve, replaceShields, rulesLost, type Shielded, shieldFinder } from './shields.js';
import { shieldsPutAside } from './stashed-rules.js';

/** A folder with more is remembered as a whole. */
const MOST_LISTED = 1000;

interface Change {
  /** What is still missing of a shield's rule. Null if nothing is. */
  revised(shield: Shield): Shield | null;
  /** The files on disk now. */
  present: WorkspaceManifest;
  /** Has the commits that the worktree will be on. */
  next: WorkspaceManifest;
  /** Whether a load replaces a file, so that it is no longer the one that was kept at home. */
  isReplaced?(path: string): boolean;
  /** Whether a load brings another machine's work there. */
  isArriving?(path: string): boolean;
  /** Whether the rule's loss is over for new files, wherever git goes next. */
  isFinal?: boolean;
}

/** One by one where they are few, so that new work beside them is not taken for one of them. */
function filesAt(disk: Disk, top: string): string[] {
  const [paths, files] = [[top], [] as string[]];
  for (const path of paths) {
    const isWhole =
      !disk.stat(path)?.isDirectory() || disk.stat(`${path}/.git`) || isDerivedFolder(disk, path, path === top);
    const entries = isWhole ? [] : disk.listIfSmall(path, MOST_LISTED - paths.length);
    if (!entries) return [top];
    if (isWhole) files.push(path);
    paths.push(...entries.map((entry) => entry.path));
  }
  return files;
}

/** The untracked files that a shield covers, and those that it exposed and that are away for now. */
async function keptBy(shield: Shield, present: WorkspaceManifest, context: BucketContext): Promise<string[]> {
  const [disk, shieldOver] = [new Disk(context.root), await shieldFinder([shield], context, () => null)];
  const folders = present.repositories.map(({ path }) => path);
  const pending = new Set(folders.includes('') ? [] : disk.list('').map(({ path }) => path));
  for (const folder of folders) {
    const names = await repositoryAt(disk.absolute(folder))?.git.fields(['ls-files', '-z', '--others', '--directory']);
    for (const name of names ?? []) pending.add(joinPath(folder, name.replace(/\/$/, '')));
  }
  const kept = ('file' in shield ? (shield.exposed ?? []) : []).filter((path) => !disk.stat(path));
  for (const path of pending) {
    if (versionControlFolderOf(path) !== null || posix.basename(path) === '.git') continue;
    const isCovered = shieldOver(path, shield.was, shield.was === 'ignored' ? ownerOf(present, path)?.path : '');
    let found = isCovered ? [path] : [];
    skipUnreadable(path, () => {
      if (isCovered) found = filesAt(disk, path);
      else if (disk.stat(path)?.isDirectory() && !folders.includes(path) && !isDerivedFolder(disk, path, false))
        for (const inner of disk.list(path)) pending.add(inner.path);
    });
    kept.push(...found);
  }
  return kept;
}

/** The part of a shield that is not `missing`. Only the lines of a `.gitignore` are told apart. */
function backOf(shield: Shield, missing: Shield | null): Shield | null {
  if (missing === shield) return null;
  return missing && 'file' in shield && 'file' in missing
    ? { ...shield, text: rulesLost(shield.text, missing.text) }
    : shield;
}

function merged(reserves: Reserve[]): Reserve[] {
  const byShield = new Map<string, Reserve>();
  for (const { shield, paths, contents, seen } of reserves) {
    const key = JSON.stringify(shield);
    const earlier = byShield.get(key);
    byShield.set(key, {
      shield,
      paths: [...new Set([...(earlier?.paths ?? []), ...paths])],
      contents: { ...earlier?.contents, ...contents },
      seen: seen ?? earlier?.seen ?? null,
    });
  }
  return [...byShield.values()].filter(({ paths, seen }) => paths.length > 0 || seen);
}

/** Gives the way to store the shields and reserves as they stand after a change. */
export async function shieldRevision(
  { raised, reserves, waiting }: Standing,
  { revised, present, next, isReplaced = () => false, isArriving = () => false, isFinal }: Change,
  context: BucketContext,
): Promise<() => void> {
  const seenNow = (shield: Shield): Reserve['seen'] => {
    const { path = '', commit } = ownerOf(next, ruleFileOf(shield)) ?? {};
    return commit && !('texts' in shield) ? { path, commit } : null;
  };
  const kept = reserves.flatMap((earlier): Reserve[] => {
    const reserve = { ...earlier, paths: earlier.paths.filter((path) => !isArriving(path)) };
    const missing = revised(reserve.shield);
    if (!reserve.seen || (missing && waiting.includes(earlier))) return [reserve];
    const back = backOf(reserve.shield, missing);
    return [
      ...(missing ? [{ ...reserve, shield: missing, seen: null }] : []),
      ...(back ? [{ ...reserve, shield: back, seen: seenNow(back) }] : []),
    ];
  });
  const ending = raised.filter((shield) => !('paths' in shield) && revised(shield) !== shield);
  const folders = next.repositories.map(({ path }) => path);
  const putAside = ending.length > 0 ? await shieldsPutAside(ending, folders, context) : [];
  for (const shield of ending.filter((one) => !putAside.includes(one))) {
    const { contents, files, ...back } = backOf(shield, revised(shield)) ?? shield;
    const paths = (await keptBy(back, present, context)).filter((path) => !isReplaced(path));
    const isKept = covers.bind(null, new Set(paths));
    const known = { ...contents, ...contentsIn(present, isKept) };
    kept.push({ shield: back, paths, contents: known, seen: isFinal || files ? null : seenNow(back) });
  }
  const staying = raised.flatMap((shield) => (putAside.includes(shield) ? shield : (revised(shield) ?? [])));
  return () => replaceShields(context, [...raised, ...reserves], [...staying, ...merged(kept)]);
}

/** The same for a save. `used` is what the shields kept out of it. */
export function shieldUpkeep(
  standing: Standing,
  used: Shielded[],
  manifest: WorkspaceManifest,
  context: BucketContext,
): Promise<() => void> {
  const read = readerIn(context.root);
  const revised = (shield: Shield): Shield | null =>
    'patterns' in shield && used.some((one) => one.shield === shield) ? shield : missingOf(shield, read, context);
  return shieldRevision(standing, { revised, present: manifest, next: manifest }, context);
}
