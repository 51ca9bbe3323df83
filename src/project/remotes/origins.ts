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

/** What origin last said. It is of use until the next fetch, which knows better. */
interface Answer {
  fetch: string;
  tips: string[];
  /** The commits that origin's default branch had moved to, and where their history joins this clone's. */
  moved?: { to: string[]; joins: string[] };
}

function markOfFetch({ gitFolder }: Repository, { tracked }: Origin): string {
  const at = statSync(join(gitFolder, 'FETCH_HEAD'), { throwIfNoEntry: false })?.mtimeMs;
  return sha256([JSON.stringify([at, ...tracked])]);
}

/**
 * A branch whose commit is not here yet tells nothing, so what relies on it is sent. For the default branch that would be
 * the whole history, so its new commits are looked at. `isSparing` trusts it to have only moved on.
 */
async function tipsAmong(
  live: ReadonlyMap<string, string>,
  git: GitTransport,
  repository: Repository,
  { tracked, trunk }: Origin,
  { earlier, isSparing }: { earlier: Answer['moved']; isSparing: boolean },
): Promise<Omit<Answer, 'fetch'>> {
  const input = lineList([...live].flatMap(([ref, oid]) => (/^refs\/(heads|tags)\//.test(ref) ? oid : [])));
  const tips = await repository.git
    .with({ GIT_NO_LAZY_FETCH: '1' })
    .lines(['rev-list', '--no-walk', '--ignore-missing', '--missing=allow-any', '--stdin'], { input });
  const unfetched = [...live].flatMap(([ref, oid]) => {
    const branch = /^refs\/heads\/(.*)/.exec(ref)?.[1];
    return branch && (branch === trunk || oid === live.get('HEAD')) && !tips.includes(oid) ? { branch, oid } : [];
  });
  if (unfetched.length === 0) return { tips };
  const to = [...new Set(unfetched.map(({ oid }) => oid))];
  const trusted = earlier?.joins ?? unfetched.flatMap(({ branch }) => tracked.get(branch) ?? []);
  const isKnown = String(earlier?.to) === String(to) || (isSparing && trusted.length > 0);
  const joins = isKnown ? trusted : await git.joins(repository, to);
  return { tips: [...tips, ...joins], moved: { to, joins } };
}

/** Asks each origin once. For one that does not answer it warns, and goes by what was last known. */
export function originAsker({ remote: { backend }, mirror }: Link, warnings: string[]): AskOrigin {
  const asked = new Map<string, string[]>();
  return async (origin) => {
    const { folder, name, tracked, isTrunkEnough } = origin;
    const repository = repositoryAt(folder);
    if (!repository || asked.has(folder)) return asked.get(folder) ?? [];
    const [note, fetch] = [`origin ${folder}`, markOfFetch(repository, origin)];
    const last = mirror.recall<Answer>(note);
    const earlier = last?.fetch === fetch ? last : null;
    // A push to a git host has used its two connections already.
    const isSparing = backend.gitRefs !== undefined;
    let git: GitTransport | undefined;
    try {
      const url = `git+${await gitAddress(name, folder, folder, 'fetch')}`;
      const patienceMs = remotePatienceMs() / 3;
      git = await GitTransport.open({ url, subject: name, root: folder, patienceMs, mayPrompt: false }, 'fetch');
      const listed = await backend.gitRefs?.(git.url);
      if (!listed && isSparing && isTrunkEnough && earlier) return earlier.tips;
      const live = listed ?? (await git.refs());
      const answer = await tipsAmong(live, git, repository, origin, { earlier: earlier?.moved, isSparing });
      mirror.note(note, { ...answer, fetch } satisfies Answer);
      asked.set(folder, answer.tips);
    } catch (error) {
      if (!(error instanceof QuicksaveError)) throw error;
      warnings.push(
        `Git's remote "${name}" did not answer, so the commits that it was last known to have were left out. If it has lost any since, push again with --full.`,
      );
      asked.set(folder, earlier?.tips ?? [...tracked.values()]);
    } finally {
      git?.close();
    }
    return asked.get(folder) ?? [];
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
