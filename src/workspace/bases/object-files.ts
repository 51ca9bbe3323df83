// Git never changes an object file, so a hard link to one is a copy that costs no space and outlives `git gc`.
import { createHash } from 'node:crypto';
import {
  closeSync,
  constants,
  copyFileSync,
  createReadStream,
  existsSync,
  fsyncSync,
  linkSync,
  mkdirSync,
  openSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createInflate } from 'node:zlib';
import { systemCode } from '../../model/errors.js';
import { readIfPresent } from '../git/folders.js';

const LOOSE_FOLDER = /^[0-9a-f]{2}$/;
const LOOSE_OBJECT = /^[0-9a-f]{38,62}$/;
/** Git sees a pack once it has an index, so that comes last. */
const PACK_PARTS = ['.pack', '.promisor', '.idx'];
const MOST_TRIES = 10;

function namesIn(folder: string): string[] {
  try {
    return readdirSync(folder);
  } catch (error) {
    if (systemCode(error) === 'ENOENT') return [];
    throw error;
  }
}

function packFiles(objects: string): string[] {
  const packs = namesIn(join(objects, 'pack')).filter((name) => !/^(\.|tmp_)/.test(name));
  return PACK_PARTS.flatMap((part) => packs.flatMap((name) => (name.endsWith(part) ? `pack/${name}` : [])));
}

/** Loose objects are listed before packs, so that one which a repack moves meanwhile is seen in one place or the other. */
export function objectFiles(objects: string): string[] {
  const loose = namesIn(objects)
    .filter((folder) => LOOSE_FOLDER.test(folder))
    .flatMap((folder) =>
      namesIn(join(objects, folder)).flatMap((name) => (LOOSE_OBJECT.test(name) ? `${folder}/${name}` : [])),
    );
  return [...loose, ...packFiles(objects)];
}

/** The folder, and those that it borrows from, as after `git clone --reference`. */
function withAlternates(objects: string): Set<string> {
  const folders = new Set([objects]);
  for (const folder of folders) {
    for (const line of (readIfPresent(join(folder, 'info', 'alternates')) ?? '').split('\n'))
      if (line !== '' && !line.startsWith('#')) folders.add(resolve(folder, line));
  }
  return folders;
}

function linkOrCopy(from: string, to: string): void {
  try {
    linkSync(from, to);
  } catch (error) {
    if (systemCode(error) === 'ENOENT') throw error;
    // Another disk, another owner, or a file system without hard links.
    const partial = join(dirname(to), 'tmp_copy');
    rmSync(partial, { force: true });
    copyFileSync(from, partial, constants.COPYFILE_FICLONE);
    // Windows flushes only what is open for writing, and git's files are read-only.
    if (process.platform !== 'win32') {
      const file = openSync(partial, 'r');
      try {
        fsyncSync(file);
      } finally {
        closeSync(file);
      }
    }
    renameSync(partial, to);
  }
}

/** A repack that changes nothing writes a new file under the old name. */
function linkAgain(from: string, to: string): void {
  const partial = join(dirname(to), 'tmp_link');
  try {
    if (statSync(from).ino === statSync(to).ino) return;
    linkSync(from, partial);
    renameSync(partial, to);
  } catch {
    // Ours has the same bytes, and only takes more room.
  }
  rmSync(partial, { force: true });
}

/** Gives `target` every object file of `source`. Returns the files that only `target` has. */
export function linkObjectFiles(source: string, target: string): string[] {
  const held = new Set(objectFiles(target));
  const folders = new Set<string>();
  const link = (objects: string, name: string): void => {
    if (held.has(name)) {
      if (name.startsWith('pack/')) linkAgain(join(objects, name), join(target, name));
      return;
    }
    const folder = dirname(name);
    if (!folders.has(folder)) mkdirSync(join(target, folder), { recursive: true });
    folders.add(folder);
    linkOrCopy(join(objects, name), join(target, name));
    held.add(name);
  };
  const shared = new Set<string>();
  for (const objects of withAlternates(source)) {
    // A repack deletes files, thousands in a row, once their objects are in a pack that may not have been listed.
    for (let [names, tries] = [objectFiles(objects), 1]; names.length > 0; tries++) {
      let hasMissed = false;
      for (const name of names)
        try {
          link(objects, name);
          shared.add(name);
        } catch (error) {
          if (systemCode(error) !== 'ENOENT' || tries === MOST_TRIES || !existsSync(target)) throw error;
          hasMissed = true;
        }
      names = hasMissed ? packFiles(objects) : [];
    }
  }
  return [...held].filter((name) => !shared.has(name));
}

async function isSoundLoose(objects: string, name: string): Promise<boolean> {
  const oid = name.replace('/', '');
  const hash = createHash(oid.length === 64 ? 'sha256' : 'sha1');
  return pipeline(createReadStream(join(objects, name)), createInflate(), hash).then(
    () => hash.digest('hex') === oid,
    () => false,
  );
}

/** A loose object that git has fetched again has the name of our damaged one, which would keep it from being linked. */
export async function dropDamagedTwins(source: string, target: string): Promise<void> {
  for (const name of objectFiles(target).filter((one) => !one.startsWith('pack/'))) {
    const theirs = statSync(join(source, name), { throwIfNoEntry: false });
    if (!theirs || theirs.ino === statSync(join(target, name)).ino) continue;
    if (!(await isSoundLoose(target, name)) && (await isSoundLoose(source, name))) rmSync(join(target, name));
  }
}

export function removeObjectFiles(objects: string, names: readonly string[]): void {
  const leftovers = namesIn(join(objects, 'pack')).flatMap((name) => (name.startsWith('tmp_') ? `pack/${name}` : []));
  for (const name of [...names.toReversed(), ...leftovers]) rmSync(join(objects, name), { force: true });
}
