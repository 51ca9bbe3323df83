// Has git do a merge, in a scratch repository that holds the contested files at each point of their history.
import { mkdirSync, mkdtempSync, writeFileSync } from 'node:fs';
import { devNull } from 'node:os';
import { join } from 'node:path';
import { encodeNames } from '../../model/byte-names.js';
import { QuicksaveError } from '../../model/errors.js';
import type { ObjectId, ObjectRef, Objects } from '../../model/storage.js';
import { ScratchDisk } from '../disk.js';
import { Git } from '../git/git.js';
import { type Content, objectOf } from '../manifest.js';

export type Files = ReadonlyMap<string, Content | null>;

export interface Point {
  files: Files;
  /** Positions in the list of points, all before its own. */
  parents: number[];
}

export interface GitMerge {
  /** As git leaves the working tree, with conflict markers. */
  files: Map<string, Content>;
  /** For each path in conflict, what each side has. */
  conflicts: Map<string, { hasBase: boolean; hasOurs: boolean; theirs: ObjectRef | null }>;
}

/** The user's other settings could put the base's lines into the result. */
const NO_SETTINGS = {
  GIT_CONFIG_GLOBAL: devNull,
  GIT_CONFIG_NOSYSTEM: '1',
  GIT_CONFIG_COUNT: '0',
  GIT_ATTR_NOSYSTEM: '1',
  GIT_AUTHOR_NAME: 'quicksave',
  GIT_AUTHOR_EMAIL: 'quicksave@localhost',
  GIT_COMMITTER_NAME: 'quicksave',
  GIT_COMMITTER_EMAIL: 'quicksave@localhost',
};
/** The files are already as a checkout gives them. */
const NO_CONVERSION = '* -text -filter -ident -working-tree-encoding\n';
const MERGE = ['-c', `core.attributesFile=${devNull}`, 'merge', '--no-commit'];

function quoted(path: string): string {
  return `"${Array.from(encodeNames(path), (byte) => `\\${byte.toString(8).padStart(3, '0')}`).join('')}"`;
}

function* importStream(points: Point[], objects: Objects, standIn: (id: ObjectId) => Buffer): Generator<Buffer> {
  const marks = new Map<ObjectId, number>();
  for (const [at, { files, parents }] of points.entries()) {
    const entries: string[] = [];
    for (const [path, content] of files) {
      const id = objectOf(content);
      if (id === null) continue;
      if (!marks.has(id)) {
        marks.set(id, points.length + marks.size + 1);
        const made = objects.has(id) ? null : standIn(id);
        yield Buffer.from(`blob\nmark :${marks.get(id)}\ndata ${made?.length ?? objects.size(id)}\n`);
        yield* made ? [made] : objects.read(id);
      }
      const mode = content?.type !== 'file' ? '120000' : content.mode & 0o100 ? '100755' : '100644';
      entries.push(`M ${mode} :${marks.get(id)} ${quoted(path)}\n`);
    }
    const branch = { 1: 'save', 2: 'here' }[points.length - at] ?? `base-${at}`;
    const header = `commit refs/heads/${branch}\nmark :${at + 1}\ncommitter quicksave <> ${at + 1} +0000\ndata 0\n`;
    const links = parents.map((parent, nth) => `${nth === 0 ? 'from' : 'merge'} :${parent + 1}\n`);
    yield Buffer.from([header, ...links, 'deleteall\n', ...entries].join(''));
  }
}

/** The merge drivers that the user has set up, as options for git. */
export async function mergeDrivers(git: Git | undefined): Promise<string[]> {
  const found = await git?.attempt(['config', '-z', '--get-regexp', '^merge\\..*\\.(driver|recursive)$']);
  const settings = found?.stdout.toString().split('\0').slice(0, -1) ?? [];
  return settings.flatMap((setting) => ['-c', setting.replace('\n', '=')]);
}

/** The last two points are ours and theirs. */
export async function gitMerge(
  points: Point[],
  scratchFolder: string,
  objects: Objects,
  standIn: (id: ObjectId) => Buffer,
  settings: string[],
): Promise<GitMerge> {
  const folder = mkdtempSync(join(scratchFolder, 'merge-'));
  const git = new Git(folder, NO_SETTINGS);
  await git.run(['init', '--quiet', '--template=']);
  mkdirSync(join(folder, '.git', 'info'));
  writeFileSync(join(folder, '.git', 'info', 'attributes'), NO_CONVERSION);
  await git.run(['-c', 'core.compression=0', 'fast-import', '--quiet', '--depth=0'], {
    input: importStream(points, objects, standIn),
  });
  await git.run(['checkout', '--quiet', 'here', '--']);
  const { code, stderr } = await git.attempt([...settings, ...MERGE, 'save']);
  const entries = (await git.fields(['ls-files', '--stage', '-z'])).map((line) => {
    const [, oid = '', stage] = line.slice(0, line.indexOf('\t')).split(' ');
    return { path: line.slice(line.indexOf('\t') + 1), oid, stage };
  });
  if (code !== 0 && entries.every(({ stage }) => stage === '0'))
    throw new QuicksaveError(
      'git-failed',
      `git could not merge the files: ${stderr.trim()}`,
      'Nothing was changed. Load it with --worktree DIR, and merge by hand.',
    );

  const disk = new ScratchDisk(folder);
  const result: GitMerge = { files: new Map(), conflicts: new Map() };
  for (const { path, oid, stage } of entries) {
    const content = result.files.get(path) ?? disk.read(path, (bytes) => objects.put(bytes));
    if (content && objectOf(content)) result.files.set(path, content);
    if (stage === '0') continue;
    const conflict = result.conflicts.get(path) ?? { hasBase: false, hasOurs: false, theirs: null };
    result.conflicts.set(path, conflict);
    if (stage === '1') conflict.hasBase = true;
    else if (stage === '2') conflict.hasOurs = true;
    else {
      const builder = objects.create();
      for await (const block of git.stream(['cat-file', 'blob', oid])) builder.write(block);
      conflict.theirs = builder.finish();
    }
  }
  return result;
}
