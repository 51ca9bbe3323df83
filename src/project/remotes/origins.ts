// A push leaves out the commits that git's origin has. Tracking branches can outlive origin's, so origin is asked.
import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { Origin, TravelContext } from '../../model/bucket.js';
import { QuicksaveError } from '../../model/errors.js';
import type { Envelope } from '../../model/save.js';
import { sha256 } from '../../store/blocks.js';
import { readManifest } from '../../store/manifests.js';
import { gitAddress } from '../../sync/address.js';
import { GitTransport } from '../../sync/backends/git-transport.js';
import type { Link } from '../../sync/link.js';
import type { Ref } from '../../sync/state.js';
import { withBases } from '../../workspace/bases/base-store.js';
import { lineList } from '../../workspace/git/git.js';
import { type Repository, repositoryAt } from '../../workspace/git/repository.js';
import type { WorkspaceManifest } from '../../workspace/manifest.js';
import { unsharedCommits } from '../../workspace/travel/commits.js';
import type { ProjectSite } from '../project-site.js';
import { remotePatienceMs } from '../settings.js';

type AskOrigin = NonNullable<TravelContext['askOrigin']>;

/** The commits that some of origin's branches had moved to, and where their history joins this clone's. */
interface Moved {
  to: string[];
  joins: string[];
}

/** What origin last said. It is of use until the next fetch, which knows better. */
interface Answer {
  fetch: string;
  tips: string[];
  trunk?: Moved;
  others?: Moved;
}

function markOfFetch({ gitFolder }: Repository, { tracked }: Origin): string {
  const at = statSync(join(gitFolder, 'FETCH_HEAD'), { throwIfNoEntry: false })?.mtimeMs;
  return sha256([JSON.stringify([at, ...tracked])]);
}

/**
 * A branch whose commit is not here yet may have moved on or been forced, which its new commits show. Fetching them
 * takes a connection, so it is done only where the branch is relied on, and once for each move.
 */
async function tipsAmong(
  live: ReadonlyMap<string, string>,
  git: GitTransport,
  repository: Repository,
  { tracked, trunk, isEnough }: Origin,
  earlier: Answer | null,
): Promise<Omit<Answer, 'fetch'>> {
  const input = lineList([...live].flatMap(([ref, oid]) => (/^refs\/(heads|tags)\//.test(ref) ? oid : [])));
  const tips = await repository.git
    .with({ GIT_NO_LAZY_FETCH: '1' })
    .lines(['rev-list', '--no-walk', '--ignore-missing', '--missing=allow-any', '--stdin'], { input });
  const unfetched = [...live].flatMap(([ref, oid]) => {
    const branch = /^refs\/heads\/(.*)/.exec(ref)?.[1];
    return branch && !tips.includes(oid) ? { branch, oid, isTrunk: branch === trunk || oid === live.get('HEAD') } : [];
  });
  const follow = async (branches: typeof unfetched, last?: Moved): Promise<Moved | undefined> => {
    const to = [...new Set(branches.map(({ oid }) => oid))];
    if (to.length === 0 || (await isEnough(tips))) return last;
    const joins = last && String(last.to) === String(to) ? last.joins : await git.joins(repository, to);
    tips.push(...joins);
    return { to, joins };
  };
  const trunks = unfetched.filter(({ isTrunk }) => isTrunk);
  const others = unfetched.filter(({ branch, isTrunk }) => !isTrunk && tracked.has(branch));
  return { trunk: await follow(trunks, earlier?.trunk), others: await follow(others, earlier?.others), tips };
}

/** Lists each origin's branches once. For one that does not answer it warns, and goes by what was last known. */
export function originAsker({ remote: { backend }, mirror }: Link, warnings: string[]): AskOrigin {
  /** Without `live`, origin did not answer. */
  const asked = new Map<string, { tips: string[]; live?: ReadonlyMap<string, string> }>();
  return async (origin) => {
    const { folder, name, tracked, isEnough } = origin;
    const [repository, before] = [repositoryAt(folder), asked.get(folder)];
    if (!repository || (before && (!before.live || (await isEnough(before.tips))))) return before?.tips ?? [];
    const [note, fetch] = [`origin ${folder}`, markOfFetch(repository, origin)];
    const last = mirror.recall<Answer>(note);
    const earlier = last?.fetch === fetch ? last : null;
    let git: GitTransport | undefined;
    try {
      const url = `git+${await gitAddress(name, folder, folder, 'fetch')}`;
      const patienceMs = remotePatienceMs() / 3;
      git = await GitTransport.open({ url, subject: name, root: folder, patienceMs, mayPrompt: false }, 'fetch');
      const live = before?.live ?? (await backend.gitRefs?.(git.url)) ?? (await git.refs());
      const answer = await tipsAmong(live, git, repository, origin, earlier);
      mirror.note(note, { ...answer, fetch } satisfies Answer);
      asked.set(folder, { tips: answer.tips, live });
    } catch (error) {
      if (!(error instanceof QuicksaveError)) throw error;
      warnings.push(
        `Git's remote "${name}" did not answer, so the commits that it was last known to have were left out. If it has lost any since, push again with --full.`,
      );
      asked.set(folder, { tips: earlier?.tips ?? [...tracked.values()] });
    } finally {
      git?.close();
    }
    return asked.get(folder)?.tips ?? [];
  };
}

/** Those of the pushed refs that build on a commit which origin no longer has, each with the paths of those repositories. */
export async function refsWithLostBase(
  { root }: ProjectSite,
  { mirror: { objects } }: Link,
  refs: readonly Ref[],
  ask: AskOrigin,
): Promise<Map<Ref, Set<string>>> {
  const needs = refs.flatMap((ref) => {
    const object = (readManifest(objects, ref.object) as Envelope).buckets.workspace?.object;
    const repositories = object ? (readManifest(objects, object) as WorkspaceManifest).repositories : [];
    return repositories.flatMap(({ path, carried }) => (carried?.needs ?? []).map((commit) => ({ ref, path, commit })));
  });
  const lost = new Map<Ref, Set<string>>();
  for (const [path, first] of new Map(needs.map((need) => [need.path, need]))) {
    const repository = repositoryAt(join(root, path));
    const reader = repository && (await withBases(root, first, repository));
    const here = needs.filter((need) => need.path === path);
    const commits = here.map(({ commit }) => commit);
    const gone = new Set(reader && (await unsharedCommits(reader, commits, ask)));
    for (const { ref, commit } of here) if (gone.has(commit)) lost.set(ref, (lost.get(ref) ?? new Set()).add(path));
  }
  return lost;
}
