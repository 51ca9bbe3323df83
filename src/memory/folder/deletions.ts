// One rule: a deleted file forgets its memory only where git cannot have deleted it. Nothing is lost that way.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { MEMORY_FOLDER } from '../../model/memory.js';
import { below, joinPath } from '../../model/paths.js';
import type { Shelf } from '../shelf.js';
import { type Folder, type FolderGit, FolderRecord, IGNORE_FILE } from './folder.js';
import { gitStates, hasGitMoved, isTracked, namesFrom } from './git-doings.js';
import type { Differences } from './scan.js';

/** The ids that git could have given the text. */
function blobIds(text: string): string[] {
  return [...new Set([text, text.replaceAll('\r\n', '\n')])].flatMap((form) =>
    ['sha1', 'sha256'].map((hash) =>
      createHash(hash)
        .update(`blob ${Buffer.byteLength(form)}\0${form}`)
        .digest('hex'),
    ),
  );
}

/** Those of the files that are not in HEAD, and whose text git has never staged, stashed or committed. */
async function strangersToGit(git: FolderGit, texts: ReadonlyMap<string, string>): Promise<string[]> {
  const objects = Array.from(texts, ([name, text]) => ({
    name,
    ids: [`HEAD:${joinPath(MEMORY_FOLDER, name)}`, ...blobIds(text)],
  }));
  const input = objects.flatMap(({ ids }) => ids.map((id) => `${id}\n`)).join('');
  const answers = new Set((await git.ask(['cat-file', '--batch-check'], input))?.split('\n'));
  return objects.filter(({ ids }) => ids.every((id) => answers.has(`${id} missing`))).map(({ name }) => name);
}

/** Which of the files that are gone were deleted on purpose. */
export async function deletedByHand(shelf: Shelf, folder: Folder, { gone, survivors }: Differences): Promise<string[]> {
  const { git } = folder;
  const record = new FolderRecord(shelf.store, folder.key);
  if (survivors.size === 0 || (folder.scope === 'project' && !existsSync(join(folder.path, IGNORE_FILE)))) return [];
  if (!git) return [...gone];
  if (await hasGitMoved(folder, record.state().gitLog)) return [];
  const states = await gitStates(folder);
  const paths = gone.map((name) => `${joinPath(MEMORY_FOLDER, name)}\0`).join('');
  const ignored = new Set(
    (await namesFrom(git, ['check-ignore', '-z', '--stdin'], paths)).map((path) => below(MEMORY_FOLDER, path)),
  );
  // `git clean` takes every ignored file, or every other untracked one, so one that is left shows that it has not run.
  const spared = new Set([...survivors].map((name) => states.get(name) ?? 'ignored'));
  const texts = new Map<string, string>();
  for (const name of gone) {
    const entry = shelf.find(record.named(name)?.memory ?? '');
    if (entry && !isTracked(states, name) && spared.has(ignored.has(name) ? 'ignored' : 'untracked'))
      texts.set(name, shelf.textOf(entry));
  }
  return strangersToGit(git, texts);
}
