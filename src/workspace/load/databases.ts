// A load treats a SQLite database and its logs as one file.
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import type { LoadContext } from '../../model/bucket.js';
import type { Objects } from '../../model/storage.js';
import { sha256, writeBlocks } from '../../store/blocks.js';
import { Disk } from '../disk.js';
import { type Content, sameContent, type WorkspaceManifest } from '../manifest.js';
import type { SavedTree } from '../saved-tree.js';
import { hasDatabaseHeader, hasDatabaseSize, LOGS, sidecarOwner, withoutVolatileBytes } from '../sqlite/files.js';
import { lockDatabase, unlockDatabase } from '../sqlite/jobs.js';
import { inTheWay } from './obstacles.js';

type Context = LoadContext<WorkspaceManifest>;
type Wanted = Map<string, Content | null>;

export function isDatabaseContent(content: Content | null | undefined, objects: Objects): boolean {
  if (content?.type !== 'file' || !hasDatabaseSize(content.size)) return false;
  const [start] = objects.read(content.object);
  return hasDatabaseHeader(start);
}

/** Whether the two are copies of one database, at one moment. */
export function holdsSameData(a: Content | null, b: Content | null, objects: Objects): boolean {
  if (a?.type !== 'file' || b?.type !== 'file' || a.size !== b.size || !objects.has(b.object)) return false;
  const [first, second] = [a, b].map(({ object }) => sha256(withoutVolatileBytes(objects.read(object))));
  return first === second;
}

/** A commit, or a save by the first release, may have a database and its logs as separate files. */
async function withLogsApplied(path: string, database: Content, saved: SavedTree, context: Context): Promise<Content> {
  const { objects } = context.draft;
  const parts = await saved.resolve([path, ...LOGS.map((suffix) => path + suffix)]);
  const hasLog = LOGS.map((suffix) => parts.get(path + suffix)).some((log) => log?.type === 'file' && log.size > 0);
  if (!hasLog || database.type !== 'file' || !sameContent(parts.get(path) ?? null, database)) return database;
  const disk = new Disk(mkdtempSync(join(context.scratchFolder, 'database-')));
  for (const [name, part] of parts)
    if (part?.type === 'file') writeBlocks(disk.absolute(`db${name.slice(path.length)}`), objects.read(part.object));
  const whole = disk.read('db', (bytes) => objects.put(bytes));
  return whole?.type === 'file' ? { ...whole, mode: database.mode } : database;
}

/** Takes databases' logs out of `wanted`, and into their databases. Gives the paths whose content that has changed. */
export async function joinLogs(wanted: Wanted, saved: SavedTree, disk: Disk, context: Context): Promise<Set<string>> {
  const { objects } = context.draft;
  const owners = [...wanted].flatMap(([path, content]) => (content && sidecarOwner(path)) ?? []);
  // Where only the log differs, so does the database.
  for (const [path, content] of await saved.resolve(owners.filter((owner) => !wanted.has(owner))))
    if (isDatabaseContent(content, objects) && context.onConflict !== 'merge') wanted.set(path, content);
  const joined = new Set<string>();
  for (const [path, content] of wanted) {
    const owner = sidecarOwner(path);
    // An undo takes away the database that its load had put in the place of a stray log.
    const isStray = owner !== null && content !== null && context.isSafety && wanted.get(owner) === null;
    if (owner !== null && !isStray && (isDatabaseContent(wanted.get(owner), objects) || disk.isDatabase(owner)))
      wanted.delete(path);
    else if (content && isDatabaseContent(content, objects)) {
      const whole = await withLogsApplied(path, content, saved, context);
      if (whole !== content) joined.add(path);
      wanted.set(path, whole);
    }
  }
  return joined;
}

/** Makes a server's writes wait until the load is over, so that the safety save has every row that is replaced. */
export async function holdStill(path: string, disk: Disk, context: Context): Promise<void> {
  const file = disk.absolute(path);
  if (context.dryRun) return;
  context.defer(() => unlockDatabase(file));
  if ((await lockDatabase(file)) === 'busy')
    throw inTheWay(path, 'another program keeps that database locked', 'Let it finish, or stop it, and load again.');
}
