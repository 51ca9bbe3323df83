// A push leaves out the commits that git's origin has. Tracking branches can outlive origin's, so origin is asked.
import { join } from 'node:path';
import type { TravelContext } from '../../model/bucket.js';
import { QuicksaveError } from '../../model/errors.js';
import type { Envelope } from '../../model/save.js';
import { readManifest } from '../../store/manifests.js';
import { gitAddress } from '../../sync/address.js';
import { GitTransport } from '../../sync/backends/git-transport.js';
import type { Link } from '../../sync/link.js';
import type { Ref } from '../../sync/state.js';
import { withBases } from '../../workspace/bases/base-store.js';
import { repositoryAt } from '../../workspace/git/repository.js';
import type { WorkspaceManifest } from '../../workspace/manifest.js';
import { unsharedCommits } from '../../workspace/travel/commits.js';
import type { ProjectSite } from '../project-site.js';
import { remotePatienceMs } from '../settings.js';

type AskOrigin = NonNullable<TravelContext['askOrigin']>;

/** Asks each origin once. One that does not answer gives null, and a warning. */
export function originAsker({ remote }: Link, warnings: string[]): AskOrigin {
  const ask: AskOrigin = async (folder, name) => {
    let git: GitTransport | undefined;
    try {
      const url = `git+${await gitAddress(name, folder, folder, 'fetch')}`;
      const patienceMs = remotePatienceMs() / 3;
      git = await GitTransport.open({ url, subject: name, root: folder, patienceMs, mayPrompt: false }, 'fetch');
      return (await remote.backend.gitRefs?.(git.url)) ?? (await git.refs());
    } catch (error) {
      if (!(error instanceof QuicksaveError)) throw error;
      warnings.push(
        `Git's remote "${name}" did not answer, so the commits that it had at your last fetch were left out. If a branch has gone from it since, push again with --full.`,
      );
      return null;
    } finally {
      git?.close();
    }
  };
  const answers = new Map<string, ReturnType<AskOrigin>>();
  return (folder, name) => {
    const answer = answers.get(folder) ?? ask(folder, name);
    answers.set(folder, answer);
    return answer;
  };
}

/** Those of the pushed refs that build on a commit which origin no longer has. */
export async function refsWithLostBase(
  { root }: ProjectSite,
  { mirror: { objects } }: Link,
  refs: readonly Ref[],
  ask: AskOrigin,
): Promise<Set<Ref>> {
  const needs = refs.flatMap((ref) => {
    const object = (readManifest(objects, ref.object) as Envelope).buckets.workspace?.object;
    const repositories = object ? (readManifest(objects, object) as WorkspaceManifest).repositories : [];
    return repositories.flatMap(({ path, carried }) => (carried?.needs ?? []).map((commit) => ({ ref, path, commit })));
  });
  const lost = new Set<Ref>();
  for (const [path, first] of new Map(needs.map((need) => [need.path, need]))) {
    const repository = repositoryAt(join(root, path));
    const reader = repository && (await withBases(root, first, repository));
    const here = needs.filter((need) => need.path === path);
    const gone =
      reader &&
      (await unsharedCommits(
        reader,
        here.map(({ commit }) => commit),
        ask,
      ));
    for (const { ref, commit } of here) if (gone?.has(commit)) lost.add(ref);
  }
  return lost;
}
