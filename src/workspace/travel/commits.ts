import type { TravelContext } from '../../model/bucket.js';
import type { PathRules } from '../../model/layers.js';
import { mainRemote } from '../git/commits.js';
import { type Repository, shallowCommits } from '../git/repository.js';
import type { CarriedCommits, SavedRepository } from '../manifest.js';
import { checkCommits } from './commit-secrets.js';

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
  return {
    carried: { object: pack.finish().object, needs, shallow, firstCommit, remote },
    commits: commits.size,
    warnings: await checkCommits(repository, path, revisions, context, rules),
  };
}
