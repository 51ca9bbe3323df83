import { join } from 'node:path';
import type { ApplyContext, LoadReport } from '../../model/bucket.js';
import { messageOf, QuicksaveError } from '../../model/errors.js';
import { below } from '../../model/paths.js';
import { readHead } from '../git/commits.js';
import { excludesNow } from '../git/excludes.js';
import { type Repository, repositoryAt } from '../git/repository.js';
import { indexEntries } from '../git/trees.js';
import { addToList } from '../runs/known.js';
import { joinTraces } from '../runs/load.js';
import { checkOut } from '../saved-tree.js';
import { type FileStep, type RepositorySteps, sameHead, type WorkspaceJournal } from './journal.js';
import { FileWriter } from './write-files.js';
import { moveHead, NextIndex } from './write-git.js';

/** The bytes that came from git went with the killed process, so they are fetched again. */
async function checkOutAgain(steps: FileStep[], { root, draft }: ApplyContext): Promise<void> {
  const commits = new Map(steps.flatMap(({ checkout }) => (checkout ? [[checkout.repository, checkout.commit]] : [])));
  for (const [folder, commit] of commits) {
    const git = repositoryAt(join(root, folder))?.git;
    const paths = steps
      .filter(({ checkout }) => checkout?.repository === folder)
      .map(({ path }) => below(folder, path));
    if (git) await checkOut(git, commit, paths, draft.objects);
  }
}

async function ignoredArrivals(paths: string[], root: string): Promise<string[]> {
  if (paths.length === 0) return [];
  const repository = repositoryAt(root);
  const excludes = new Map(repository ? [['', await excludesNow(repository)]] : []);
  const matched = paths.filter((await import('../ignore-rules.js')).ignoredOnDisk(root, excludes));
  const tracked = repository && matched.length > 0 ? await indexEntries(repository.git, matched) : null;
  return matched
    .filter((path) => !tracked?.has(path))
    .map(
      (path) => `${repository ? 'Git' : 'A rule'} ignores ${path} on this machine, so it will not travel on from here.`,
    );
}

export async function applyWorkspaceLoad(
  journal: WorkspaceJournal,
  context: ApplyContext,
  runList: string,
): Promise<Partial<LoadReport>> {
  const { root, draft, onProgress } = context;
  const warnings: string[] = [];
  if (context.recovering) await checkOutAgain(journal.files, context);
  const repositories: { repository: Repository; steps: RepositorySteps; index: NextIndex | null }[] = [];
  for (const steps of journal.repositories) {
    const repository = repositoryAt(join(root, steps.path));
    const head = repository && (await readHead(repository.git));
    if (repository && head && (sameHead(head, steps.head.before) || sameHead(head, steps.head.after))) {
      repositories.push({ repository, steps, index: steps.index.length > 0 ? new NextIndex(repository) : null });
    } else
      warnings.push(
        `The branch and index of ${steps.path || 'the repository'} were left as they are, because HEAD has moved since the load began.`,
      );
  }

  const keepFolders = new Set(journal.keepFolders);
  const writer = new FileWriter(root, draft.objects, keepFolders, context.recovering);
  let gitHasChanged = false;
  try {
    for (const { steps, index } of repositories) await index?.build(steps.index, draft.objects);
    await writer.run(journal.files, onProgress);
    for (const { repository, steps, index } of repositories) {
      await index?.install();
      gitHasChanged = true;
      await moveHead(repository, steps.head);
    }
  } catch (error) {
    let hint = 'The load is only partly done. Fix the cause, then run `quicksave undo`, or load again with --replace.';
    if (!gitHasChanged && !context.recovering && (await rollBack(writer.done, context, keepFolders)))
      hint = 'Your files are as they were. Fix the cause and load again.';
    throw new QuicksaveError('write-failed', `The load could not finish: ${messageOf(error)}`, hint);
  } finally {
    for (const { index } of repositories) index?.discard();
  }
  const { runs = [] } = journal;
  // The next save may descend from one that knows nothing of them.
  addToList(
    runList,
    runs.map(({ run }) => run),
  );
  return {
    warnings: [
      ...warnings,
      ...(await joinTraces(runs, context)),
      ...(await ignoredArrivals(journal.arrivals, root)),
      ...writer.editedSince.map((path) => `${path} was edited after the load began, so it was left as it is.`),
    ],
  };
}

async function rollBack(
  done: FileStep[],
  { root, draft, onProgress }: ApplyContext,
  keepFolders: Set<string>,
): Promise<boolean> {
  try {
    const reversed = done.map(({ path, before, after }) => ({ path, before: after, after: before }));
    await new FileWriter(root, draft.objects, keepFolders).run(reversed, onProgress);
    return true;
  } catch {
    // The first fault is the one to report, and the safety save still holds every byte.
    return false;
  }
}
