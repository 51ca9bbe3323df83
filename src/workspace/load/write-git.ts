import { chmodSync, mkdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { nativePath } from '../../model/byte-names.js';
import { QuicksaveError, untrusted } from '../../model/errors.js';
import type { Objects } from '../../model/storage.js';
import { writeBlocks } from '../../store/blocks.js';
import { stampAt } from '../../store/cache-file.js';
import { flush, syncFolder } from '../../store/new-file.js';
import { withScratchFolder } from '../../store/scratch.js';
import { resolveCommit } from '../git/commits.js';
import { type Git, nulList } from '../git/git.js';
import { copyIndex } from '../git/private-index.js';
import { indexPath, type Repository } from '../git/repository.js';
import { indexEntries } from '../git/trees.js';
import { requireIdle } from './busy.js';
import { entriesKey, type HeadStep, type IndexStep } from './journal.js';

const REFLOG_MESSAGE = 'quicksave: load';
/** By default git leaves refs and loose objects to the system's cache. */
const FLUSHED = ['-c', 'core.fsync=committed,reference'];

async function writeStagedBlobs(git: Git, steps: IndexStep[], objects: Objects, scratch: string): Promise<void> {
  const blobs = [
    ...new Map(
      steps.flatMap(({ after }) => after.entries.flatMap(({ oid, object }) => (object ? [[oid, object]] : []))),
    ),
  ];
  if (blobs.length === 0) return;
  for (const [oid, object] of blobs) writeBlocks(join(scratch, oid), objects.read(object));
  const input = blobs.map(([oid]) => `${join(scratch, oid)}\n`).join('');
  const written = await git.lines([...FLUSHED, 'hash-object', '-w', '--no-filters', '--stdin-paths'], { input });
  if (blobs.some(([oid], index) => written[index] !== oid)) throw untrusted('a staged file does not match its git id');
}

/** Only `git add` can make such an entry, and it needs a file to look at, so it gets a stand-in. */
async function addIntentions(git: Git, { gitFolder }: Repository, steps: IndexStep[], standIns: string): Promise<void> {
  for (const { path, after } of steps) {
    const standIn = join(standIns, path);
    mkdirSync(nativePath(dirname(standIn)), { recursive: true });
    writeFileSync(nativePath(standIn), '', { flag: 'wx' });
    if (after.entries[0]?.mode === '100755') chmodSync(nativePath(standIn), 0o755);
  }
  // Links come last, so that no stand-in is written through one.
  for (const { path } of steps.filter(({ after }) => after.entries[0]?.mode === '120000')) {
    rmSync(nativePath(join(standIns, path)));
    symlinkSync('stand-in', nativePath(join(standIns, path)));
  }
  const add = [
    '-c',
    'core.sparseCheckout=false',
    '-c',
    'core.untrackedCache=false',
    'add',
    '--intent-to-add',
    '--force',
    '--pathspec-from-file=-',
    '--pathspec-file-nul',
  ];
  await git
    .with({ GIT_DIR: gitFolder, GIT_WORK_TREE: standIns })
    .run(add, { input: nulList(steps.map(({ path }) => path)) });
}

/** The steps whose paths nobody has staged since they were planned. */
async function stepsStillOpen(git: Git, steps: IndexStep[]): Promise<IndexStep[]> {
  const entries = await indexEntries(
    git,
    steps.map(({ path }) => path),
  );
  return steps.filter(({ path, before }) => entriesKey(entries.get(path) ?? []) === entriesKey(before.entries));
}

/** The next index is built in a copy and renamed into place, so that a kill cannot leave git's own locked. */
export class NextIndex {
  private readonly path: string;
  private readonly git: Git;
  private readonly stamp: string;

  constructor(private readonly repository: Repository) {
    this.path = `${indexPath(repository)}.quicksave`;
    this.git = repository.git.with({ GIT_INDEX_FILE: this.path });
    this.stamp = stampAt(indexPath(repository));
  }

  async build(planned: IndexStep[], objects: Objects): Promise<void> {
    copyIndex(this.repository, this.path);
    const steps = await stepsStillOpen(this.git, planned);
    const update = async (flag: string, chosen: IndexStep[]): Promise<void> => {
      if (chosen.length > 0)
        await this.git.run(['update-index', flag, '-z', '--stdin'], { input: nulList(chosen.map(({ path }) => path)) });
    };
    await withScratchFolder(async (scratch) => {
      await writeStagedBlobs(this.repository.git, steps, objects, scratch);
      await update('--force-remove', steps);
      const lines = steps.flatMap(({ path, after }) =>
        after.intentToAdd ? [] : after.entries.map((entry) => `${entriesKey([entry])}\t${path}`),
      );
      await this.git.run(['update-index', '--force-write-index', '-z', '--index-info'], { input: nulList(lines) });
      const intentions = steps.filter(({ after }) => after.intentToAdd);
      if (intentions.length > 0) await addIntentions(this.git, this.repository, intentions, join(scratch, 'stand-ins'));
    });
    await update(
      '--skip-worktree',
      steps.filter(({ after }) => after.skipWorktree),
    );
    await update(
      '--assume-unchanged',
      steps.filter(({ after }) => after.assumeUnchanged),
    );
  }

  /** Call once the files are in place, so that git's record of them is fresh. */
  async install(): Promise<void> {
    await this.git.attempt(['update-index', '-q', '--unmerged', '--ignore-submodules', '--refresh']);
    requireIdle(this.repository);
    if (stampAt(indexPath(this.repository)) !== this.stamp) {
      throw new QuicksaveError(
        'busy',
        `Another git command changed the index of ${this.repository.folder} during the load.`,
        'Load again.',
      );
    }
    await flush([this.path]);
    renameSync(this.path, indexPath(this.repository));
    syncFolder(this.repository.gitFolder);
  }

  discard(): void {
    rmSync(this.path, { force: true });
  }
}

export async function moveHead({ git }: Repository, { before, after, branch }: HeadStep): Promise<void> {
  const alone = { finishAlone: true };
  if (branch && (await resolveCommit(git, `refs/heads/${branch.name}`)) !== branch.commit) {
    // Naming the old value makes git refuse if the branch has moved since the plan.
    await git.run(
      [...FLUSHED, 'update-ref', '-m', REFLOG_MESSAGE, `refs/heads/${branch.name}`, branch.commit, branch.from ?? ''],
      alone,
    );
  }
  if (branch?.upstream)
    await git.attempt(['branch', '--quiet', `--set-upstream-to=${branch.upstream}`, '--', branch.name], alone);
  if (after.branch !== null) {
    if (after.branch !== before.branch)
      await git.run([...FLUSHED, 'symbolic-ref', '-m', REFLOG_MESSAGE, 'HEAD', `refs/heads/${after.branch}`], alone);
  } else if (after.commit !== null)
    await git.run([...FLUSHED, 'update-ref', '-m', REFLOG_MESSAGE, '--no-deref', 'HEAD', after.commit], alone);
}
