// Makes a folder show the store. A file that someone has changed since it was read is never touched.
import { lstatSync, mkdirSync, readFileSync, renameSync, rmSync, unlinkSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { parentsOf } from '../../model/paths.js';
import { shortId } from '../../model/text.js';
import { stampAt } from '../../store/cache-file.js';
import { digestOf, type Entry, type Shelf } from '../shelf.js';
import { ifAllowed, refusalIn } from './access.js';
import { type FileRecord, type Folder, FolderRecord, IGNORE_FILE, INDEX_FILE, UNFINISHED } from './folder.js';
import { gitLogSize, gitStates, heldElsewhere, isTracked } from './git-doings.js';
import { indexText } from './index-file.js';

const IGNORE_ALL = `# Keeps Quicksave's memories out of git. To share one, use \`git add --force\`; to share all, empty this file and commit it.\n*\n`;
/** Our own files are dated back by this much, so that an edit changes the time even on a disk with a coarse clock. */
const BACKDATE_MS = 3000;

const statAt = (path: string) => lstatSync(path, { throwIfNoEntry: false });

function replace(folder: Folder, name: string, text: string): string {
  const path = join(folder.path, name);
  const partial = join(folder.path, '.quicksave-partial');
  const then = new Date(Date.now() - BACKDATE_MS);
  mkdirSync(dirname(path), { recursive: true, mode: folder.scope === 'project' ? 0o777 : 0o700 });
  rmSync(partial, { force: true });
  writeFileSync(partial, text, { flag: 'wx', mode: statAt(path)?.mode });
  utimesSync(partial, then, then);
  try {
    renameSync(partial, path);
  } catch (error) {
    rmSync(partial, { force: true });
    throw error;
  }
  return stampAt(path);
}

function isAsRecorded(folder: Folder, { name, digest }: FileRecord): boolean {
  const path = join(folder.path, name);
  return Boolean(statAt(path)?.isFile()) && digestOf(readFileSync(path, 'utf8')) === digest;
}

function freeName(folder: Folder, record: FolderRecord, { id, name }: Entry): string {
  const isBlocked = parentsOf(name).some((parent) => statAt(join(folder.path, parent))?.isDirectory() === false);
  const wanted = isBlocked ? posix.basename(name) : name;
  for (let attempt = 0; ; attempt++) {
    const suffix = attempt === 0 ? '' : `-${shortId(id)}${attempt > 1 ? `-${attempt}` : ''}`;
    const candidate = wanted.replace(/\.\w+$/, `${suffix}$&`);
    if (!statAt(join(folder.path, candidate)) && !record.named(candidate)) return candidate;
  }
}

function writeIndex(shelf: Shelf, folder: Folder, hasChanged: boolean): void {
  const index = statAt(join(folder.path, INDEX_FILE));
  if (index && (!hasChanged || !index.isFile())) return;
  const earlier = index ? readFileSync(join(folder.path, INDEX_FILE), 'utf8') : '';
  const text = indexText(shelf, folder, earlier);
  if (digestOf(text) !== digestOf(earlier)) replace(folder, INDEX_FILE, text);
}

/**
 * The files that are written only for something that the user has done in this worktree. Otherwise they would show as
 * the user's own changes, and stand in the way of a switch or a merge. Git overwrites an ignored file without asking.
 */
async function gitsOwn(folder: Folder): Promise<(name: string, isThere: boolean) => boolean> {
  const rules = join(folder.path, IGNORE_FILE);
  const isIgnoring = !statAt(rules)?.isFile() || /^\*\r?$/m.test(readFileSync(rules, 'utf8'));
  const [states, elsewhere] = [await gitStates(folder), isIgnoring ? null : await heldElsewhere(folder)];
  return (name, isThere) => (isThere ? isTracked(states, name) : (elsewhere?.has(name) ?? false));
}

/** Gives the system's code if it has refused a write. The folder then stays behind, and the next call tries again. */
export function writeOut(shelf: Shelf, folder: Folder, { isAsked }: { isAsked: boolean }): Promise<string | null> {
  return writeFiles(shelf, folder, isAsked).catch(refusalIn);
}

async function writeFiles(shelf: Shelf, folder: Folder, isAsked: boolean): Promise<string | null> {
  let refusal: string | null = null;
  // One subfolder that is closed to us must not hold up the rest.
  const attempt = <Result>(work: () => Result): Result | null =>
    ifAllowed<Result | null>(work, (code) => {
      refusal = code;
      return null;
    });
  const record = new FolderRecord(shelf.store, folder.key);
  const { written, size, stamp: earlierStamp } = record.state();
  const lastChange = shelf.lastChange();
  const isWanted = ({ state, scope }: Entry): boolean => state === 'active' && scope === folder.scope;
  const behind = shelf
    .where('change > ? ORDER BY change', written)
    .map((entry) => ({ entry, file: record.holding(entry.id) }))
    .filter(({ entry, file }) => (isWanted(entry) ? file?.revision !== entry.revision : file));
  const isSpared = isAsked || !statAt(folder.path) ? () => false : await gitsOwn(folder);
  const steps = behind.filter(
    ({ entry, file }) =>
      !isSpared(file?.name ?? entry.name, file !== undefined) && (!file || attempt(() => isAsRecorded(folder, file))),
  );
  // The ignore file comes first, so that git never sees a memory without it.
  if (steps.length + size > 0 && folder.scope === 'project' && !statAt(join(folder.path, IGNORE_FILE)))
    replace(folder, IGNORE_FILE, IGNORE_ALL);

  // Files first and their records after: a kill in between leaves files that the next look recognises.
  const removed: string[] = [];
  for (const { entry, file } of steps)
    if (file && !isWanted(entry) && attempt(() => unlinkSync(join(folder.path, file.name))) !== null)
      removed.push(file.name);
  const orphans = written < 0 && statAt(folder.path) ? record.orphans() : [];
  const isInGit = orphans.length > 0 ? await gitsOwn(folder) : () => true;
  for (const file of orphans.filter((one) => !isInGit(one.name, true) && attempt(() => isAsRecorded(folder, one))))
    if (attempt(() => unlinkSync(join(folder.path, file.name))) !== null) removed.push(file.name);
  shelf.store.transaction(() => {
    for (const name of removed) record.remove(name);
    let added = 0;
    for (const { entry, file } of steps.filter((step) => isWanted(step.entry))) {
      const [text, name] = [shelf.textOf(entry), file?.name ?? attempt(() => freeName(folder, record, entry))];
      const claim = /^id: "?([0-9a-f]{24})/m.exec(text)?.[1] ?? null;
      const stamp = name && attempt(() => replace(folder, name, text));
      if (!name || !stamp) continue;
      record.set({
        name,
        stamp,
        memory: entry.id,
        revision: entry.revision,
        digest: digestOf(text),
        claim,
        problem: null,
      });
      if (!file) added++;
    }
    const hasIndex = statAt(join(folder.path, INDEX_FILE)) !== undefined;
    if (hasIndex ? !isSpared(INDEX_FILE, true) : steps.length + size > 0)
      attempt(() => writeIndex(shelf, folder, written !== lastChange));
    record.update({
      written: refusal === null ? lastChange : written,
      size: size + added - removed.length,
      stamp: earlierStamp === UNFINISHED ? UNFINISHED : stampAt(folder.path),
      ...(size === 0 && { gitLog: gitLogSize(folder) }),
    });
  });
  return refusal;
}
