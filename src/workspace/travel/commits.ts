import type { TravelContext } from '../../model/bucket.js';
import type { PathRules } from '../../model/layers.js';
import { damagedBase, readsBack } from '../bases/read-back.js';
import { mainRemote } from '../git/commits.js';
import { lineList } from '../git/git.js';
import { type Repository, shallowCommits } from '../git/repository.js';
import type { CarriedCommits, SavedRepository } from '../manifest.js';
import { checkCommits } from './commit-secrets.js';

function revList(
  { git }: Repository,
  options: string[],
  commits: readonly string[],
  tips: readonly string[],
): Promise<string[]> {
  return git.lines(['rev-list', '--ignore-missing', ...options, '--stdin'], {
    input: lineList([...commits, ...tips.map((tip) => `^${tip}`)]),
  });
}

/** The commits whose history a fresh clone of the remote has. Tracking branches can outlive what they stood for. */
async function sharedTips(
  repository: Repository,
  name: string,
  commits: readonly string[],
  ask: TravelContext['askOrigin'],
): Promise<string[]> {
  const prefix = `refs/remotes/${name}/`;
  const lines = await repository.git.lines(['for-each-ref', '--format=%(refname) %(objectname) %(symref)', prefix]);
  const rows = lines.map((line) => line.split(' ').map((field) => field.replace(prefix, '')));
  const tracked = new Map(rows.map(([branch = '', oid = '']) => [branch, oid]));
  const tips = [...new Set(tracked.values())];
  if (!ask || tips.length === 0) return tips;
  const trunk = [rows.find(([branch]) => branch === 'HEAD')?.[2], 'main', 'master'].find(
    (one) => one && tracked.has(one),
  );
  const countBeyond = async (known: readonly string[]): Promise<number> =>
    Number(await revList(repository, ['--count'], commits, known));
  let own: number | undefined;
  const isEnough = async (fewer: readonly string[]): Promise<boolean> => {
    own ??= await countBeyond(tips);
    return (await countBeyond(fewer)) <= own;
  };
  return ask({ folder: repository.folder, name, tracked, trunk, isEnough });
}

/** Those of `commits` that a fresh clone lacks. */
export async function unsharedCommits(
  repository: Repository,
  commits: readonly string[],
  ask: TravelContext['askOrigin'],
): Promise<string[]> {
  const remote = await mainRemote(repository.git);
  const tips = remote ? await sharedTips(repository, remote.name, commits, ask) : [];
  const unshared = new Set(await revList(repository, [], commits, tips));
  const here = new Set(await revList(repository, ['--no-walk'], commits, []));
  // One that is not even here is in the history of no branch that was fetched.
  return commits.filter((commit) => unshared.has(commit) || !here.has(commit));
}

/** Packs the commits that the remote lacks, or all of them where the other side will have no clone to start from. */
export async function carryCommits(
  repository: Repository,
  saved: SavedRepository,
  commit: string,
  context: TravelContext,
  rules: PathRules,
): Promise<{ carried: CarriedCommits; commits: number; warnings: string[] }> {
  const [{ git }, { path, kind }] = [repository, saved];
  const whole = context.full || kind === 'nested';
  // A fresh clone has the commits of one remote, so those that only a fork has must come along.
  const { name, address: remote } = (await mainRemote(git)) ?? { name: null, address: null };
  const shared = whole || name === null ? [] : await sharedTips(repository, name, [commit], context.askOrigin);
  const [history, [firstCommit = commit]] = await Promise.all([
    revList(repository, ['--boundary'], [commit], shared),
    git.lines(['rev-list', '--first-parent', '--max-parents=0', commit]),
  ]);
  const commits = new Set(history.filter((line) => !line.startsWith('-')));
  if (commits.size === 0)
    return { carried: { object: null, needs: [commit], shallow: [], firstCommit, remote }, commits: 0, warnings: [] };

  const needs = history.filter((line) => line.startsWith('-')).map((line) => line.slice(1));
  // Git copies packed bytes unchecked, and the result would take the place of a sound copy on the remote.
  if (!(await readsBack(repository, [commit]))) throw damagedBase('missing-base', path, commit);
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
    warnings: await checkCommits(repository, saved, revisions, context, rules, whole ? undefined : shared),
  };
}
