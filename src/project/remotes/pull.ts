import { QuicksaveError } from '../../model/errors.js';
import { count, firstFew, shellCommand } from '../../model/text.js';
import { soundManifest } from '../../saves/capture.js';
import { PulledRefs } from '../../saves/pulled.js';
import type { Link } from '../../sync/link.js';
import type { Pointer } from '../../sync/pointer.js';
import { inBatches, RemoteDamage } from '../../sync/remote.js';
import { keepBasesAtHand } from '../../workspace/bases/release.js';
import type { WorkspaceManifest } from '../../workspace/manifest.js';
import type { ProjectSite } from '../project-site.js';
import { findRemote, withLink } from './access.js';
import type { PulledSave, PullResult, RemoteProblem } from './api.js';
import { fetchBulletins } from './bulletins/fetch.js';
import { effectsAwaitingLoad } from './bulletins/load.js';
import { receive } from './receive.js';
import { standings } from './standings.js';

const NAMED_IN_WARNING = 3;
const OF_ONE_WRITER = ['bad-signature', 'untrusted', 'rolled-back', 'not-a-save', 'too-new', 'too-large'];

/** One writer's fault does not keep the others' saves from arriving. `first` has its faults counted likewise. */
export async function forEachWriter(
  link: Link,
  use: (pointer: Pointer) => Promise<void>,
  first?: (note: (error: unknown) => null) => Promise<void>,
): Promise<RemoteProblem[]> {
  const faults: QuicksaveError[] = [];
  const note = (error: unknown): null => {
    const isOfOne =
      error instanceof RemoteDamage || (error instanceof QuicksaveError && OF_ONE_WRITER.includes(error.code));
    if (!isOfOne) throw error;
    faults.push(error);
    return null;
  };
  await first?.(note);
  const tops = [...(await link.pointers.tops())];
  for await (const pointer of inBatches(tops, ([writer, top]) => link.pointers.read(writer, top).catch(note)))
    if (pointer) await use(pointer).catch(note);
  const problems = [...faults, ...link.harmless].map(({ code, message, hint }) => ({ code, message, hint }));
  return [...new Map(problems.map((problem) => [problem.message, problem])).values()];
}

function leftThere(names: readonly string[]): string[] {
  if (names.length === 0) return [];
  const some = [...new Set(names)].slice(0, NAMED_IN_WARNING).join(', ');
  return [
    `Not pulled, since they belong to another repository: ${count(names.length, 'head or slot', 'heads and slots')}, such as ${some}. Give each project a folder or prefix of its own, or they also share their \`once\` keys and run leases.`,
  ];
}

/** Without this, a pull that brings only bulletins would seem to need no load. */
function effectsToLoad(
  site: ProjectSite,
  remote: string,
  saveOf: (writer: string) => PulledSave | undefined,
): string[] {
  const awaiting = effectsAwaitingLoad(site.store(), remote);
  if (awaiting.length === 0) return [];
  const total = awaiting.reduce((sum, { effects }) => sum + effects, 0);
  const saves = awaiting.map(({ writer }) => saveOf(writer));
  const loads = saves.flatMap((save) => (save ? `\`${shellCommand(...save.load)}\`` : []));
  return [
    [
      `The ledger here lacks ${count(total, 'outside effect')} that the remote was told of, so this machine could act again.`,
      loads.length > 0 ? `To add what is missing, run ${firstFew(loads)}.` : [],
      saves.includes(undefined)
        ? 'A machine that has no save of this project there must run `quicksave push` first.'
        : [],
    ]
      .flat()
      .join(' '),
  ];
}

export async function pull(site: ProjectSite, options: { remote?: string }): Promise<PullResult> {
  const row = await findRemote(site, options.remote);
  const pulled = () => new PulledRefs(site.store()).all().filter(({ remote }) => remote === row.name);
  const before = new Set(pulled().map(({ writer, kind, ref, object }) => [writer, kind, ref, object].join()));
  const left: string[] = [];
  let dropCleared = (): void => undefined;
  const { result: problems, traffic } = await withLink(site, row, false, (link) => {
    const takeSaves = async (pointer: Pointer): Promise<void> => {
      const { writer, pending } = link.row;
      const ours = [pending, link.pointers.seen(pointer.writer)?.signature.value];
      if (pointer.writer === writer) {
        if (ours.includes(pointer.signature.value)) return;
        // A copy of this store has pushed in its name, so that name is now the copy's.
        link.store.run('UPDATE remotes SET writer = NULL WHERE name = ?', row.name);
      }
      left.push(...(await receive(site, link, pointer)));
    };
    return forEachWriter(link, takeSaves, async (note) => {
      dropCleared = await fetchBulletins(link, note);
    });
  });
  if (problems?.length === 0) dropCleared();
  const refs = pulled().map((one) => ({
    ...one,
    isNew: !before.has([one.writer, one.kind, one.ref, one.object].join()),
  }));
  await site.run('read', async ({ objects }) => {
    const arrived = refs.filter(({ isNew }) => isNew).map((ref) => new PulledRefs(site.store()).envelopeOf(ref));
    const manifests = arrived.flatMap((envelope) => soundManifest(envelope, site.workspace, objects) ?? []);
    await keepBasesAtHand(site.root, manifests as WorkspaceManifest[]);
  });
  const { saves, conflicts } = standings(site, refs);
  const saveOf = (writer: string): PulledSave | undefined => {
    const theirs = saves.filter((_, at) => refs[at]?.writer === writer);
    return theirs.find(({ kind }) => kind === 'head') ?? theirs[0];
  };
  return {
    remote: row.name,
    saves,
    conflicts,
    problems: problems ?? [],
    warnings:
      problems === null
        ? [`Nothing has been pushed to ${row.url} yet.`]
        : [...leftThere(left), ...effectsToLoad(site, row.name, saveOf)],
    ...traffic,
  };
}
