// The ignore rules that a rewind takes out, as shields.
import { posix } from 'node:path';
import type { BucketContext } from '../../model/bucket.js';
import { joinPath, parentsOf } from '../../model/paths.js';
import { skipUnreadable, walkFolder } from '../capture/walk.js';
import { Disk } from '../disk.js';
import { readerIn } from '../ignore-rules.js';
import { textOf } from '../load/saved-ignores.js';
import type { Content, Shield } from '../manifest.js';
import { MercurialRules } from '../mercurial-rules.js';
import { versionControlFolderOf } from '../version-control.js';
import { narrowed, remainsOf, reviseShields, rulesLost, shieldsOf } from './shields.js';

/** Each ignore file among those about to be `written`, and a shield for what it says now. Mercurial's can have any name. */
export function changedRules(
  written: ReadonlyMap<string, Content | null>,
  context: BucketContext,
): Map<string, Shield> {
  const [shields, disk, read] = [new Map<string, Shield>(), new Disk(context.root), readerIn(context.root)];
  for (const [file, after] of written)
    if (posix.basename(file) === '.gitignore')
      shields.set(file, { was: 'ignored', file, text: rulesLost(read(file), textOf(after, context)) });
  for (const folder of new Set(['', ...[...written.keys()].flatMap(parentsOf)])) {
    if (!disk.stat(joinPath(folder, '.hg'))) continue;
    const texts: Record<string, string> = {};
    new MercurialRules(context.root, folder, (path) => {
      const text = read(path);
      if (written.has(path)) texts[path] = text ?? '';
      return text;
    });
    for (const path of Object.keys(texts)) shields.set(path, { was: 'ignored', folder, texts });
  }
  return shields;
}

/** Ends those whose rule a load brings back, or whose files it replaces. A save that has such files has their shields too. */
export function endShields(written: ReadonlyMap<string, Content | null>, context: BucketContext): void {
  const fromDisk = readerIn(context.root);
  const read = (path: string): string | null =>
    written.has(path) ? textOf(written.get(path), context) : fromDisk(path);
  const stays = (path: string): boolean => written.get(path) !== null;
  const revised = (shield: Shield): Shield | null => {
    if (shield.files) return shield.files.every((path) => written.has(path)) ? null : remainsOf(shield, read);
    return 'paths' in shield && shield.isOnlyForTravel ? narrowed(shield, stays) : remainsOf(shield, read);
  };
  reviseShields(shieldsOf(context), revised, context);
}

/** The files of rules on disk, in inner repositories too. */
export function ruleFilesIn(root: string): string[] {
  const [disk, folders, files] = [new Disk(root), [''], [] as string[]];
  for (const folder of folders)
    walkFolder(disk, folder, {
      admits: (path) => versionControlFolderOf(path) === null && posix.basename(path) !== '.git',
      found(path, what) {
        if (what === 'repository') folders.push(path);
        else if (/(^|\/)\.(git|hg)ignore$/.test(path)) files.push(path);
      },
      guarded: skipUnreadable,
    });
  return files;
}
