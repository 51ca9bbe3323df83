// The ignore rules that a rewind takes out, as shields.
import { posix } from 'node:path';
import type { BucketContext, LoadContext } from '../../model/bucket.js';
import { joinPath, parentsOf } from '../../model/paths.js';
import { skipUnreadable, walkFolder } from '../capture/walk.js';
import { Disk } from '../disk.js';
import { readerIn } from '../ignore-rules.js';
import { readerWith, textOf } from '../load/saved-ignores.js';
import { type Content, repositoryIn, type Shield, type WorkspaceManifest } from '../manifest.js';
import { MercurialRules } from '../mercurial-rules.js';
import { versionControlFolderOf } from '../version-control.js';
import type { Standing } from './reserves.js';
import { shieldRevision } from './shield-upkeep.js';
import { isByRule, isOverPurged, mercurialRulesLost, narrowed, remainsOf, rulesLost, shieldFinder } from './shields.js';

/** By path, what a load puts there. Null for a file that it deletes. */
export type Written = ReadonlyMap<string, Content | null>;

/** Each ignore file among those about to be `written`, and a shield for what it says now. Mercurial's can have any name. */
export function changedRules(written: Written, context: BucketContext): Map<string, Shield> {
  const [shields, disk, read] = [new Map<string, Shield>(), new Disk(context.root), readerIn(context.root)];
  for (const [file, after] of written)
    if (posix.basename(file) === '.gitignore')
      shields.set(file, { was: 'ignored', file, text: rulesLost(read(file), textOf(after, context)) });
  for (const folder of new Set(['', ...[...written.keys()].flatMap(parentsOf)])) {
    if (!disk.stat(joinPath(folder, '.hg'))) continue;
    const texts: Record<string, string> = {};
    new MercurialRules(context.root, folder, (path) => {
      const text = read(path);
      if (written.has(path)) texts[path] = mercurialRulesLost(text, textOf(written.get(path), context));
      return text;
    });
    for (const path of Object.keys(texts)) shields.set(path, { was: 'ignored', folder, texts });
  }
  return shields;
}

/** Ends those whose rule a load brings back, or whose files it replaces. A save that has such files has their shields too. */
export async function endShields(
  standing: Standing,
  written: Written,
  present: WorkspaceManifest,
  saved: WorkspaceManifest,
  context: LoadContext<WorkspaceManifest>,
): Promise<void> {
  const read = readerWith(written, context);
  const stays = (path: string): boolean => written.get(path) !== null;
  const revised = (shield: Shield): Shield | null => {
    if (shield.files) return shield.files.every((path) => written.has(path)) ? null : remainsOf(shield, read);
    return isOverPurged(shield) ? narrowed(shield, stays) : remainsOf(shield, read);
  };
  const isMoving = context.paths.length === 0 && context.onConflict !== 'merge' && !context.keepHead;
  const undone = context.undoes === null ? undefined : context.saveNamed(context.undoes)?.manifest;
  // Where a load only checked out one of the person's branches, its undo leaves that as it always was.
  const isFinal = undone?.repositories.every(({ path, branch, commit }) => {
    const head = repositoryIn(present, path);
    return head?.branch === branch && head.commit === commit;
  });
  (await shieldRevision(standing, revised, isMoving ? saved : present, context, isFinal))();
}

/** The files that no rule ignores, in inner repositories too. */
function filesIn(root: string): string[] {
  const [disk, folders, files] = [new Disk(root), [''], [] as string[]];
  for (const folder of folders)
    walkFolder(disk, folder, {
      admits: (path) => versionControlFolderOf(path) === null && posix.basename(path) !== '.git',
      found(path, what) {
        if (what === 'repository') folders.push(path);
        else files.push(path);
      },
      guarded: skipUnreadable,
    });
  return files;
}

export const ruleFilesIn = (root: string): string[] =>
  filesIn(root).filter((path) => /(^|\/)\.(git|hg)ignore$/.test(path));

/** What shields cover on disk, if the load brings exceptions. Those are not the person's word on these files. */
export async function coveredUntilNow(shields: Shield[], written: Written, context: BucketContext): Promise<string[]> {
  const yielding = shields.filter(isByRule);
  const bringsException = ([path, after]: [string, Content | null]): boolean =>
    posix.basename(path) === '.gitignore' && /^!/m.test(textOf(after, context) ?? '');
  if (yielding.length === 0 || ![...written].some(bringsException)) return [];
  const shieldOver = await shieldFinder(yielding, context);
  return [...new Set(filesIn(context.root).flatMap((path) => shieldOver(path, 'ignored')?.path ?? []))];
}
