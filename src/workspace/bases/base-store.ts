// Saves' base commits, kept in a git repository inside the store. A ref in the user's own would publish what they drop.
import {
  appendFileSync,
  existsSync,
  mkdirSync,
  readdirSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, join } from 'node:path';
import { QuicksaveError } from '../../model/errors.js';
import { SAVE_FILE_LIMITS } from '../../model/limits.js';
import { readBlocks, sha256 } from '../../store/blocks.js';
import { BASES_FOLDER } from '../../store/folder.js';
import { lock } from '../../store/lock.js';
import { replaceFile } from '../../store/replace-file.js';
import { stillShallow } from '../git/commits.js';
import { storeAt } from '../git/folders.js';
import { Git, lineList } from '../git/git.js';
import { type Repository, shallowCommits } from '../git/repository.js';
import { dropDamagedTwins, linkObjectFiles, objectFiles, removeObjectFiles } from './object-files.js';

const PATIENCE_MS = 120_000;
/** The pack that we wrote, of what the user's repository no longer reaches. */
const OWN_PACK = 'pack/dropped';
const DAMAGED_PACK = `${OWN_PACK}-damaged`;

const ONE_PACK = ['-c', 'pack.packSizeLimit=0', '-c', 'pack.writeReverseIndex=false'];

const objectsOf = ({ commonFolder }: Repository): string => join(commonFolder, 'objects');

/** The commits whose history the repository keeps alive by itself. */
export function tipsOf({ git }: Repository): Promise<string[]> {
  const ours = ['--exclude=refs/quicksave/*', '--exclude=refs/bases/*'];
  return git.lines(['rev-list', '--no-walk', '--ignore-missing', ...ours, '--all']);
}

/** A partial clone lacks the files that its origin has promised. */
export function isPartial(repository: Repository): boolean {
  return objectFiles(objectsOf(repository)).some((name) => name.endsWith('.promisor'));
}

/** The base commits of the repository at one path in a project. */
export class BaseStore {
  private readonly own: Repository;

  private constructor(readonly folder: string) {
    this.own = { folder, gitFolder: folder, commonFolder: folder, git: new Git(folder, { GIT_DIR: folder }) };
  }

  /** One path can hold a SHA-1 repository and later a SHA-256 one, so a commit tells which. */
  static of(root: string, path: string, commit: string): BaseStore {
    const name = `${sha256([path]).slice(0, 16)}-${commit.length === 64 ? 'sha256' : 'sha1'}`;
    return new BaseStore(join(storeAt(root), BASES_FOLDER, name));
  }

  static allOf(root: string): BaseStore[] {
    const folder = join(storeAt(root), BASES_FOLDER);
    const names = existsSync(folder) ? readdirSync(folder) : [];
    return names.filter((name) => /-sha(1|256)$/.test(name)).map((name) => new BaseStore(join(folder, name)));
  }

  keeps(commit: string): boolean {
    return existsSync(this.refOf(commit));
  }

  /** Keeps commits that `source` has, with their history. For one that is already kept, it costs one look at the disk. */
  async keep(source: Repository, commits: readonly string[]): Promise<void> {
    if (commits.every((commit) => this.keeps(commit))) return;
    await this.locked(async () => {
      this.create();
      const unshared = linkObjectFiles(objectsOf(source), objectsOf(this.own));
      await this.noteShallow(source);
      for (const commit of commits) replaceFile(this.refOf(commit), `${commit}\n`);
      // The user has repacked. Without this, each repack would leave us another copy of the history.
      if (unshared.some((name) => !name.startsWith(OWN_PACK))) await this.compact(source);
    });
  }

  /** Lets go of the other commits that were kept before `sinceMs`, and of each file that is no longer shared with `source`. */
  keepOnly(source: Repository | null, needed: ReadonlySet<string>, sinceMs: number): Promise<void> {
    return this.locked(async () => {
      for (const name of this.refs().filter((one) => !needed.has(one)))
        if (statSync(this.refOf(name)).mtimeMs < sinceMs) rmSync(this.refOf(name));
      if (this.refs().length === 0) rmSync(this.folder, { recursive: true, force: true });
      else await this.compact(source);
    });
  }

  /**
   * The repository with the kept commits in sight, or those alone where it is gone. Only for reading:
   * git would not write an object that it can see here.
   */
  async beside(repository: Repository | null): Promise<Repository | null> {
    if (!existsSync(join(this.folder, 'HEAD'))) return repository;
    if (!repository) return this.own;
    const alternate = objectsOf(this.own);
    const git = repository.git.with({ GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(alternate) });
    if (shallowCommits(this.own).length === 0) return { ...repository, git, alternate };
    await this.noteShallow(repository);
    const shallowFile = join(this.folder, 'shallow');
    return { ...repository, git: git.with({ GIT_SHALLOW_FILE: shallowFile }), alternate, shallowFile };
  }

  /** Gives kept commits back to a repository that has lost them. */
  async restore(target: Repository, commits: readonly string[]): Promise<void> {
    const reader = (await this.beside(target)) ?? target;
    const input = lineList([...commits, ...(await tipsOf(target)).map((tip) => `^${tip}`)]);
    const known = shallowCommits(target);
    const cuts = shallowCommits(reader).filter((cut) => !known.includes(cut));
    const arriving = new Set(cuts.length > 0 ? await reader.git.lines(['rev-list', '--stdin'], { input }) : []);
    const fresh = cuts.filter((cut) => arriving.has(cut));
    if (fresh.length > 0) appendFileSync(join(target.commonFolder, 'shallow'), lineList(fresh));
    await this.pack(reader.git, input, join(objectsOf(target), 'pack', 'pack'));
  }

  /** Makes readable what still can be, after damage. It takes nothing away that git could read. */
  salvage(source: Repository | null, commits: readonly string[]): Promise<void> {
    return this.locked(async () => {
      this.create({ afresh: true });
      for (const commit of commits) replaceFile(this.refOf(commit), `${commit}\n`);
      const objects = objectsOf(this.own);
      if (source) await dropDamagedTwins(objectsOf(source), objects);
      const unshared = source ? linkObjectFiles(objectsOf(source), objects) : objectFiles(objects);
      if (source) await this.noteShallow(source);
      for (const name of unshared.filter((one) => one.endsWith('.pack') && !one.startsWith(DAMAGED_PACK))) {
        const stem = name.slice(0, -'.pack'.length);
        const bytes = () => readBlocks(join(objects, name));
        // Where only the index was hit, the pack gives another.
        if (await this.index(bytes(), stem)) continue;
        await this.own.git.attempt(['unpack-objects', '-q', '-r'], { input: bytes() });
        // A sound pack of the same objects gets the same name.
        for (const part of unshared.filter((one) => one.startsWith(`${stem}.`)))
          renameSync(join(objects, part), join(objects, `${DAMAGED_PACK}-${basename(part)}`));
      }
    });
  }

  /** Adds a pack that travelled with a save. False if git cannot read it. */
  async takeIn(
    source: Repository | null,
    { id, bytes, shallow }: { id: string; bytes: Iterable<Buffer>; shallow: readonly string[] },
  ): Promise<boolean> {
    let isTaken = false;
    await this.locked(async () => {
      isTaken = await this.index(bytes, `${OWN_PACK}-from-${id}`, SAVE_FILE_LIMITS.gitObjectBytes);
      if (!isTaken || shallow.length === 0) return;
      const noted = shallowCommits(this.own);
      const git = (await this.beside(source))?.git ?? this.own.git;
      const cuts = await stillShallow(
        git,
        shallow.filter((cut) => !noted.includes(cut)),
      );
      if (cuts.length > 0) replaceFile(join(this.folder, 'shallow'), lineList([...noted, ...cuts].sort()));
    });
    return isTaken;
  }

  /** Packs the kept commits afresh, and so gets rid of damaged files. It changes nothing while one cannot be read. */
  tidy(source: Repository | null): Promise<void> {
    return this.locked(() => this.compact(source));
  }

  /** Writes a pack and its index under this name, if it is sound. */
  private async index(pack: Iterable<Buffer>, stem: string, mostBytes = 0): Promise<boolean> {
    // Git would compare each object with the damaged one that it has, so it is shown none.
    const apart = join(this.folder, 'incoming');
    rmSync(apart, { recursive: true, force: true });
    mkdirSync(apart);
    try {
      const git = this.own.git.with({ GIT_OBJECT_DIRECTORY: apart, GIT_ALLOC_LIMIT: String(mostBytes) });
      if (!(await git.succeeds(['index-pack', '--stdin', join(apart, 'new.pack')], { input: pack }))) return false;
      for (const part of ['.pack', '.idx'])
        renameSync(join(apart, `new${part}`), join(objectsOf(this.own), stem + part));
      return true;
    } finally {
      rmSync(apart, { recursive: true, force: true });
    }
  }

  private refOf(commit: string): string {
    return join(this.folder, 'refs', 'bases', commit);
  }

  private refs(): string[] {
    return existsSync(this.refOf('')) ? readdirSync(this.refOf('')) : [];
  }

  private async locked(work: () => Promise<void>): Promise<void> {
    const parent = join(this.folder, '..');
    mkdirSync(parent, { recursive: true, mode: 0o700 });
    const unlock = await lock(join(parent, 'lock'), PATIENCE_MS);
    try {
      await work();
    } finally {
      unlock();
    }
  }

  /** By hand, since `git init` would cost the first save a process. */
  private create({ afresh = false } = {}): void {
    for (const folder of ['objects/pack', 'refs/bases']) mkdirSync(join(this.folder, folder), { recursive: true });
    if (!afresh && existsSync(join(this.folder, 'HEAD'))) return;
    const format = this.folder.endsWith('sha256') ? '1\n[extensions]\n\tobjectformat = sha256' : '0';
    replaceFile(join(this.folder, 'config'), `[core]\n\trepositoryformatversion = ${format}\n`);
    replaceFile(join(this.folder, 'HEAD'), 'ref: refs/heads/none\n');
  }

  /** Git forgets where a shallow history was cut once it drops that commit. */
  private async noteShallow(source: Repository): Promise<void> {
    const [theirs, noted] = [shallowCommits(source), shallowCommits(this.own)];
    const git = this.own.git.with({ GIT_ALTERNATE_OBJECT_DIRECTORIES: JSON.stringify(objectsOf(source)) });
    const forgotten = noted.filter((cut) => !theirs.includes(cut));
    const cuts = lineList([...theirs, ...(await stillShallow(git, forgotten))].sort());
    if (cuts !== lineList(noted)) replaceFile(join(this.folder, 'shallow'), cuts);
  }

  /** Writes a pack whose files start with `prefix`, and gives its hash. Empty where there was nothing to pack. */
  private async pack(git: Git, revisions: string, prefix: string): Promise<string> {
    const mayLack = isPartial(this.own);
    const options = ['--revs', '--quiet', '--non-empty', '--delta-base-offset', '--no-use-bitmap-index'];
    const [hash = ''] = await git.lines(
      [...ONE_PACK, 'pack-objects', ...options, ...(mayLack ? ['--missing=allow-any'] : []), prefix],
      { input: revisions },
    );
    if (hash !== '' && mayLack) writeFileSync(`${prefix}-${hash}.promisor`, '');
    return hash;
  }

  /** Leaves links to the files that `source` has now, and one pack of what only the kept commits reach. */
  private async compact(source: Repository | null): Promise<void> {
    const objects = objectsOf(this.own);
    try {
      const tips = source ? await tipsOf(source) : [];
      const unshared = source ? linkObjectFiles(objectsOf(source), objects) : objectFiles(objects);
      if (unshared.length === 0) return;
      if (source) await this.noteShallow(source);
      // A branch that went before its files were linked may have taken them along.
      if (source && lineList(tips) !== lineList(await tipsOf(source))) return;
      const commits = this.refs().filter((name) => /^[0-9a-f]+$/.test(name));
      const hash = await this.pack(
        this.own.git,
        lineList([...commits, ...tips.map((tip) => `^${tip}`)]),
        join(objects, OWN_PACK),
      );
      removeObjectFiles(
        objects,
        unshared.filter((name) => !name.startsWith(`${OWN_PACK}-${hash}.`)),
      );
    } catch (error) {
      // Everything is still kept, and only takes more room. A commit that is lost is for `verify` to report.
      if (!(error instanceof QuicksaveError && error.code === 'git-failed')) throw error;
    }
  }
}

/** Keeps a save's base commit alive through a rebase and `git gc`. */
export async function keepBase(root: string, path: string, repository: Repository, commit: string): Promise<void> {
  await BaseStore.of(root, path, commit).keep(repository, [commit]);
}

/** The repository at `path`, for reading, with the commits that saves keep in sight. See `BaseStore.beside`. */
export async function withBases(
  root: string,
  { path, commit }: { path: string; commit: string | null },
  repository: Repository | null,
): Promise<Repository | null> {
  return commit === null ? repository : BaseStore.of(root, path, commit).beside(repository);
}
