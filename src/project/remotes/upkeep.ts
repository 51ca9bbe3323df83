// `remote prune` and `remote verify`.
import { describeSigner } from '../../keys/trust.js';
import { QuicksaveError } from '../../model/errors.js';
import { PulledRefs } from '../../saves/pulled.js';
import { machineName } from '../../store/machine-folder.js';
import { withScratchFolder } from '../../store/scratch.js';
import { withDraft } from '../../store/store-draft.js';
import { fetchContent } from '../../sync/fetch.js';
import type { Link } from '../../sync/link.js';
import type { Pointer } from '../../sync/pointer.js';
import { prune, retire } from '../../sync/prune.js';
import { type Ref, refsIn } from '../../sync/state.js';
import { Writer } from '../../sync/writer.js';
import type { ProjectSite } from '../project-site.js';
import { findRemote, withLink, withMirror, withRemote } from './access.js';
import type { PruneResult, Remotes } from './api.js';
import { checkBulletins, listBulletins } from './bulletins/fetch.js';
import { bulletinsOf } from './bulletins/format.js';
import { problemsOfKeys } from './lost-keys.js';
import { machineWord, nameOfRef } from './names.js';
import { isAnotherProject } from './other-project.js';
import { forEachWriter } from './pull.js';
import { checkedCopy } from './receive.js';

interface OtherWriter {
  writer: string;
  names: string[];
}

/** Each other writer, and the names of its machine. One whose pointer is damaged is known by the last that was seen. */
async function otherWriters({ pointers, row }: Link): Promise<OtherWriter[]> {
  const others: OtherWriter[] = [];
  for (const [writer, top] of await pointers.tops()) {
    const pointer = await pointers.read(writer, top).catch((error: unknown) => {
      if (error instanceof QuicksaveError && error.kind === 'damaged') return pointers.seen(writer);
      throw error;
    });
    const machines = pointer ? [pointer.signature.machine, describeSigner(pointer.signature).machine] : [];
    if (writer !== row.writer && !pointer?.isRetired)
      others.push({ writer, names: [...machines.map(machineWord), writer] });
  }
  return others;
}

/** One whose saves cannot be read counts as this project's, since that is when people drop it. */
async function holdsAnotherProject(site: ProjectSite, link: Link, writer: string): Promise<boolean> {
  try {
    const pointer = await link.pointers.read(writer);
    const refs = refsIn(link.remote, link.mirror.objects, pointer && (await fetchContent(link, pointer)).state);
    return await isAnotherProject(site, link, refs);
  } catch (error) {
    if (error instanceof QuicksaveError && error.kind === 'damaged') return false;
    throw error;
  }
}

function describeWriter(site: ProjectSite, { row }: Link, { writer, names }: OtherWriter): string {
  const ref = new PulledRefs(site.store()).all().find((one) => one.remote === row.name && one.writer === writer);
  return `${writer} (a clone on ${names[0]}${ref ? `, which pushed ${ref.name}` : ''})`;
}

async function drop(site: ProjectSite, link: Link, names: readonly string[]): Promise<void> {
  const own = await Writer.open(link);
  const others: OtherWriter[] = [];
  for (const other of await otherWriters(link)) {
    const isNamed = other.names.some((name) => names.includes(name));
    if (!isNamed || !(await holdsAnotherProject(site, link, other.writer))) others.push(other);
  }
  const isNamed = (ref: Ref, name: string): boolean => name === ref.name || name === nameOfRef(ref, machineName());
  const meaningsOf = (name: string): string[] => [
    ...own.refs.filter((ref) => isNamed(ref, name)).map((ref) => nameOfRef(ref, machineName())),
    ...others.filter((other) => other.names.includes(name)).map((other) => describeWriter(site, link, other)),
  ];
  const meanings = new Map(names.map((name) => [name, meaningsOf(name)]));
  const unknown = names.find((name) => meanings.get(name)?.length === 0);
  if (unknown !== undefined) {
    const known = [...own.refs.map((ref) => nameOfRef(ref, machineName())), ...others.map((other) => other.names[0])];
    const message = `"${unknown}" is neither something that this project has pushed, nor another machine of it.`;
    throw new QuicksaveError(
      'not-found',
      message,
      `Nothing was deleted. There are: ${[...new Set(known)].join(', ') || 'none'}.`,
    );
  }
  for (const [name, meant] of meanings) {
    const hint = `Nothing was deleted. Give one of these: ${meant.join(', ')}.`;
    if (meant.length > 1) throw new QuicksaveError('bad-argument', `"${name}" names more than one thing there.`, hint);
  }
  const staying = own.refs.filter((ref) => !names.some((name) => isNamed(ref, name)));
  if (staying.length < own.refs.length) await own.publish(staying);
  for (const { writer } of others.filter((other) => other.names.some((name) => names.includes(name)))) {
    await retire(link, writer);
    await link.remote.delete(await listBulletins(link.remote, bulletinsOf(writer)));
  }
}

export async function pruneRemote(
  site: ProjectSite,
  name: string | undefined,
  dropped: readonly string[],
): Promise<PruneResult> {
  const row = await findRemote(site, name);
  const { result, traffic } = await withLink(site, row, false, async (link) => {
    if (dropped.length > 0) await drop(site, link, dropped);
    return { dropped: [...dropped], ...(await prune(link)) };
  });
  return { remote: row.name, dropped: [], packsBefore: 0, packsAfter: 0, ...result, ...traffic };
}

export async function verifyRemote(site: ProjectSite, name: string | undefined): ReturnType<Remotes['verify']> {
  const row = await findRemote(site, name);
  const saves = new Set<string>();
  const checkSaves = async (link: Link, given: Pointer): Promise<void> => {
    const pointer = await fetchContent(link, given);
    for (const ref of refsIn(link.remote, link.mirror.objects, pointer.state)) {
      await withDraft(site.emptyStore(), (draft) => checkedCopy(site, link, pointer, ref, draft));
      saves.add(ref.save);
    }
  };
  const check = (link: Link) =>
    forEachWriter(
      link,
      (pointer) => checkSaves(link, pointer),
      (note) => checkBulletins(link, note),
    );
  const problems = await withRemote(site, row, false, async (remote) => [
    ...(remote ? await withScratchFolder((folder) => withMirror(site, row, remote, folder, check)) : []),
    ...(await problemsOfKeys(site, row, remote)),
  ]);
  return { remote: row.name, ok: problems.length === 0, saves: saves.size, problems };
}
