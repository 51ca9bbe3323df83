// Commits from a save file are unpacked beside the repository and checked there, before they are let in.
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { QuicksaveError } from '../../model/errors.js';
import { SAVE_FILE_LIMITS } from '../../model/limits.js';
import type { ObjectId, Objects } from '../../model/storage.js';
import { formatBytes } from '../../model/text.js';
import { hasWholeCommit, resolveCommit, stillShallow } from '../git/commits.js';
import { Git, lineList } from '../git/git.js';
import { type Repository, repositoryAt, shallowCommits } from '../git/repository.js';
import { commitsTooLarge, requireModestCheckout } from './checkout-size.js';

export interface Quarantine {
  /** Reads both the repository's objects and the pack's. */
  git: Git;
  admit(repository: Repository): Promise<void>;
}

export async function createRepository(folder: string, sampleOid: string | null, branch: string): Promise<Repository> {
  mkdirSync(folder, { recursive: true });
  const format = sampleOid?.length === 64 ? ['--object-format=sha256'] : [];
  await new Git(folder).run(['init', '--quiet', `--initial-branch=${branch}`, ...format], { finishAlone: true });
  const repository = repositoryAt(folder);
  if (!repository)
    throw new QuicksaveError(
      'git-failed',
      `git init made no repository in ${folder}.`,
      'Try `git init` there by hand.',
    );
  return repository;
}

/** Null if the pack and the repository together still lack part of the commit. */
export async function quarantinePack(
  { pack, commit, shallow }: { pack: ObjectId; commit: string; shallow: string[] },
  existing: Repository | null,
  scratch: string,
  objects: Objects,
): Promise<Quarantine | null> {
  const host = existing ?? (await createRepository(join(scratch, 'stand-in'), commit, 'main'));
  const objectFolder = join(scratch, 'objects');
  mkdirSync(join(objectFolder, 'pack'), { recursive: true });
  const alternates = [join(host.commonFolder, 'objects'), host.alternate ?? []]
    .flat()
    .map((folder) => JSON.stringify(folder))
    .join(delimiter);
  const beside = host.git.with({ GIT_OBJECT_DIRECTORY: objectFolder, GIT_ALTERNATE_OBJECT_DIRECTORIES: alternates });
  const { gitObjectBytes } = SAVE_FILE_LIMITS;
  const unpacked = await beside
    .with({ GIT_ALLOC_LIMIT: String(gitObjectBytes) })
    .attempt(['index-pack', '--stdin'], { input: objects.read(pack) });
  if (/attempting to allocate \d+ over limit/.test(unpacked.stderr))
    throw commitsTooLarge(`a file of more than ${formatBytes(gitObjectBytes)}`);
  if (unpacked.code !== 0) {
    throw new QuicksaveError(
      'damaged',
      `Git could not read the commits in the save: ${unpacked.stderr.trim()}`,
      'Export the save again where it was made.',
    );
  }
  const known = await Promise.all(shallow.map((cut) => resolveCommit(host.git, cut)));
  const cuts = await stillShallow(
    beside,
    shallow.filter((_, index) => known[index] === null),
  );
  const shallowFile = join(scratch, 'shallow');
  writeFileSync(shallowFile, lineList([...shallowCommits(host), ...cuts]));
  const git = beside.with({ GIT_SHALLOW_FILE: shallowFile });
  if (!(await hasWholeCommit(git, commit))) return null;
  await requireModestCheckout(git, host.git.with({ GIT_OBJECT_DIRECTORY: objectFolder }), commit);

  const admit = async (repository: Repository): Promise<void> => {
    const fresh = cuts.filter((cut) => !shallowCommits(repository).includes(cut));
    if (fresh.length > 0) appendFileSync(join(repository.commonFolder, 'shallow'), lineList(fresh));
    await repository.git.run(['index-pack', '--stdin'], { input: objects.read(pack) });
  };
  return { git, admit };
}
