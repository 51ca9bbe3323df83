import type { TravelContext } from '../../model/bucket.js';
import type { PathRules } from '../../model/layers.js';
import { MEMORY_FOLDER } from '../../model/memory.js';
import { isWithin, joinPath } from '../../model/paths.js';
import { shortId } from '../../model/text.js';
import { readGitObjects } from '../git/blobs.js';
import { mainRemote } from '../git/commits.js';
import { type Repository, shallowCommits } from '../git/repository.js';
import type { CarriedCommits, SavedRepository } from '../manifest.js';

const NAMED_IN_WARNING = 10;

/** Commits cannot be redacted without changing their ids, so all we can do is say what is in them. */
async function secretsInCommits(
  repository: Repository,
  folder: string,
  revisions: string,
  { secrets, onProgress }: TravelContext,
  rules: PathRules,
): Promise<string[]> {
  const listing = await repository.git.lines(['rev-list', '--objects', '--stdin'], { input: revisions });
  const names = new Map(listing.map((line) => [line.split(' ', 1)[0] ?? '', line.slice(line.indexOf(' ') + 1)]));
  const found = new Set<string>();
  let done = 0;
  await readGitObjects(repository.git, [...names.keys()], (oid, type) => {
    onProgress({ task: 'Checking commits for secrets', done: ++done, total: names.size });
    if (type === 'tree') return null;
    const place = type === 'blob' ? joinPath(folder, names.get(oid) ?? '') : `the message of ${shortId(oid)}`;
    if (
      type === 'blob' &&
      (secrets.isCredentialFile(place) || (rules.layerOf(place) === 'local' && !isWithin(MEMORY_FOLDER, place)))
    ) {
      found.add(place);
      return null;
    }
    const scan = secrets.scanContent(place);
    return {
      write: (bytes) => scan.write(bytes),
      end: () => void (scan.found && found.add(`${place} (${scan.found})`)),
    };
  });
  return [...found];
}

/** Packs the commits that the remote lacks, or all of them where the other side will have no clone to start from. */
export async function carryCommits(
  repository: Repository,
  { path, kind }: SavedRepository,
  commit: string,
  context: TravelContext,
  rules: PathRules,
): Promise<{ carried: CarriedCommits; commits: number; warnings: string[] }> {
  const { git } = repository;
  const whole = context.full || kind === 'nested';
  // A fresh clone has the commits of one remote, so those that only a fork has must come along.
  const { name, address: remote } = (await mainRemote(git)) ?? { name: null, address: null };
  const [history, [firstCommit = commit]] = await Promise.all([
    git.lines(['rev-list', '--boundary', commit, ...(whole || name === null ? [] : ['--not', `--remotes=${name}`])]),
    git.lines(['rev-list', '--first-parent', '--max-parents=0', commit]),
  ]);
  const commits = new Set(history.filter((line) => !line.startsWith('-')));
  if (commits.size === 0)
    return { carried: { object: null, needs: [commit], shallow: [], firstCommit, remote }, commits: 0, warnings: [] };

  const needs = history.filter((line) => line.startsWith('-')).map((line) => line.slice(1));
  const revisions = [commit, ...needs.map((need) => `^${need}`), ''].join('\n');
  const pack = context.draft.objects.create({ transient: true });
  let done = 0;
  for await (const block of git.stream(
    ['pack-objects', '--revs', '--stdout', '--quiet', '--delta-base-offset', '--no-use-bitmap-index'],
    { input: revisions },
  )) {
    pack.write(block);
    done += block.length;
    context.onProgress({ task: 'Packing commits', done, total: null });
  }
  const shallow = shallowCommits(repository).filter((cut) => commits.has(cut));
  const places = await secretsInCommits(repository, path, revisions, context, rules);
  const more = places.length > NAMED_IN_WARNING ? `, and ${places.length - NAMED_IN_WARNING} more` : '';
  const warning = `The commits that travel with it hold secrets, and commits cannot be redacted: ${places.slice(0, NAMED_IN_WARNING).join(', ')}${more}. Keep the file or remote private.`;
  return {
    carried: { object: pack.finish().object, needs, shallow, firstCommit, remote },
    commits: commits.size,
    warnings: places.length > 0 ? [warning] : [],
  };
}
