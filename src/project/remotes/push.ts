import { messageAndHint, QuicksaveError } from '../../model/errors.js';
import { LAYERS } from '../../model/layers.js';
import type { Envelope } from '../../model/save.js';
import { shellCommand, shortId } from '../../model/text.js';
import { PulledRefs } from '../../saves/pulled.js';
import { toSave } from '../../saves/timeline.js';
import { sha256 } from '../../store/blocks.js';
import { machineName } from '../../store/machine-folder.js';
import type { Link } from '../../sync/link.js';
import { mendKeys } from '../../sync/losses.js';
import { isSameRef, type Ref } from '../../sync/state.js';
import { remotesIn } from '../../sync/tables.js';
import { Overtaken, Writer } from '../../sync/writer.js';
import { presentAsSave } from '../present.js';
import type { ProjectSite } from '../project-site.js';
import { sessionsLeftBehind } from '../sessions/left-behind.js';
import { type Packing, packingFor, signed, travellingCopy } from '../travel.js';
import { findRemote, withLink } from './access.js';
import type { PushOptions, PushResult } from './api.js';
import { bulletinsBeforePush } from './bulletins/send.js';
import { followPushUrl } from './configure.js';
import { Exposure } from './exposed.js';
import { withLostCommits } from './lost-commits.js';
import { restoreKeys } from './lost-keys.js';
import { putInMirror } from './mirrored.js';
import { nameOfRef } from './names.js';
import { originAsker, refsWithLostBase } from './origins.js';

interface Outgoing extends Pick<Ref, 'kind' | 'name' | 'save'> {
  /** The head, or what was named. Other slots go only if they have moved, and one that cannot go stops nothing. */
  isMain: boolean;
}

type Report = Pick<PushResult, 'pushed' | 'withheld' | 'redactions' | 'warnings'>;

function branchOf({ metadata }: Envelope, worktree: string): string {
  const { branch, commit } = metadata.summary.workspace ?? {};
  if (branch) return branch;
  return commit ? `detached${worktree === 'main' ? '' : `-${sha256([worktree]).slice(0, 6)}`}` : 'head';
}

function outgoingFor(site: ProjectSite, remote: string, named: string | undefined): Outgoing[] {
  const timeline = site.timeline();
  const stored = timeline.get(named);
  const { id: save, slot } = timeline.describe(stored);
  const asHead: Outgoing = { kind: 'head', name: branchOf(stored.envelope, site.worktree), save, isMain: true };
  if (named !== undefined && slot !== null) return [{ kind: 'slot', name: slot, save, isMain: true }];
  if (named !== undefined) return [save === timeline.head() ? asHead : { ...asHead, name: shortId(save) }];
  const theirs = new PulledRefs(site.store()).all().filter((ref) => ref.remote === remote && ref.kind === 'slot');
  // A slot that was only pulled is another machine's, and would go under this one's signature.
  const slots = timeline
    .slots()
    .filter(
      ({ name, id }) => timeline.isTakenUp(id) && !theirs.some(({ ref, saveId }) => ref === name && saveId === id),
    );
  return [asHead, ...slots.map(({ name, id }): Outgoing => ({ kind: 'slot', name, save: id, isMain: id === save }))];
}

/** The writer that the nearest pulled ancestor came from, unless a nearer one was pushed from here. */
function lenderFor(site: ProjectSite, { row }: Link, writer: Writer, save: string): string | null {
  const pulled = new PulledRefs(site.store()).all().filter(({ remote }) => remote === row.name);
  if (pulled.length === 0) return null;
  const writers = new Map([
    ...pulled.map((ref) => [ref.saveId, ref.writer] as const),
    ...writer.refs.map((ref) => [ref.save, null] as const),
  ]);
  const nearest = [...site.timeline().lineage([save])].find((id) => writers.has(id));
  // The save that was loaded may have been replaced by a later pull.
  if (nearest === undefined) return writer.refs.length === 0 ? (pulled.at(-1)?.writer ?? null) : null;
  return writers.get(nearest) ?? null;
}

/** Makes the copy that an export would, and puts it in the mirror. */
function stage(site: ProjectSite, { mirror }: Link, save: string, packing: Packing) {
  return site.run('read', async (draft) => {
    const copy = await travellingCopy(site, draft, site.timeline().get(save).envelope, packing);
    const envelope = signed(copy.envelope);
    return { ...copy, envelope, object: putInMirror(mirror, draft, envelope) };
  });
}

type Staged = Awaited<ReturnType<typeof stage>>;

/** A path to include need only be in one of the saves. It is a mistake once all of the `outgoing` are found to lack it. */
function stagerFor(
  site: ProjectSite,
  link: Link,
  outgoing: Outgoing[],
): (save: string, packing: Packing) => Promise<Staged> {
  const lacking = new Set<string>();
  return async function attempt(save, packing): Promise<Staged> {
    try {
      return await stage(site, link, save, packing);
    } catch (error) {
      const [path = ''] = error instanceof QuicksaveError && error.code === 'bad-argument' ? error.paths : [];
      lacking.add(save + path);
      if (!packing.include.includes(path) || outgoing.every((one) => lacking.has(one.save + path))) throw error;
      return attempt(save, { ...packing, include: packing.include.filter((other) => other !== path) });
    }
  };
}

async function send(
  site: ProjectSite,
  link: Link,
  packing: Packing,
  options: PushOptions,
  isWatched: boolean,
): Promise<Report> {
  const keys = await mendKeys(link, site.options.askPassphrase);
  const writer = await (options.resend ? Writer.afresh(link) : Writer.checked(link));
  const [save, resend] = [options.save, options.resend || writer.loss !== null];
  const layers = LAYERS.filter((layer) => packing.layers.has(layer));
  // A slot is packed again once the plan excludes other paths.
  const excluded = site.plan.paths.exclude;
  const choices = sha256([JSON.stringify({ ...packing, layers }), ...excluded.map((path) => `\n${path}`)]).slice(0, 8);
  const outgoing = outgoingFor(site, link.row.name, save);
  const report: Report = { pushed: [], withheld: [], redactions: 0, warnings: [] };
  for (const loss of [...keys.map((key) => `${key} is missing or cut short`), writer.loss ?? []].flat())
    report.warnings.push(`The remote had lost part of an earlier push (${loss}), so that was sent again.`);
  report.warnings.push(...(await restoreKeys(site, link, options)));
  const isWhole = save === undefined && layers.length === LAYERS.length;
  const clearBulletins = bulletinsBeforePush(site, link);
  const askOrigin = originAsker(link, report.warnings);
  const baseless = await refsWithLostBase(site, link, writer.refs, askOrigin);
  const staged = new Map<string, Staged>();
  const stageOne = stagerFor(site, link, outgoing);
  const refs = [...writer.refs];
  for (const { isMain, ...one } of outgoing) {
    // Some layers alone are another save, which must not take the whole one's place.
    const ref =
      layers.length === LAYERS.length ? one : { ...one, kind: 'head' as const, name: [one.name, ...layers].join('+') };
    const earlier = refs.find((other) => isSameRef(other, ref));
    if (!isMain && !resend && earlier?.save === ref.save && earlier.packing === choices) continue;
    try {
      const copy = staged.get(ref.save) ?? (await stageOne(ref.save, { ...packing, askOrigin }));
      staged.set(ref.save, copy);
      if (earlier?.object === copy.object && !resend) continue;
      refs.splice(earlier ? refs.indexOf(earlier) : refs.length, 1, { ...ref, packing: choices, object: copy.object });
      const { envelope } = copy;
      report.pushed.push({
        name: nameOfRef(ref, machineName()),
        save: toSave({ envelope, imported: false }, envelope.metadata.slot),
      });
    } catch (error) {
      if (isMain || !(error instanceof QuicksaveError) || error.kind !== 'refused') throw error;
      const outcome = earlier?.save === ref.save && !resend ? 'stays as it was last pushed' : 'was not pushed';
      report.warnings.push(`The slot "${one.name}" ${outcome}. ${messageAndHint(error)}`);
    }
  }
  const dropping = (name: string): string =>
    shellCommand('quicksave', 'remote', 'prune', link.row.name, '--drop', name);
  for (const [index, ref] of refs.entries()) {
    const [paths, name] = [baseless.get(ref), nameOfRef(ref, machineName())];
    if (!paths) continue;
    try {
      // What this push was told to include was not asked for that one.
      const allowed = ref.packing === choices ? packing : await packingFor(site, {});
      const { envelope, object, warnings } = await withLostCommits(site, link, ref, paths, { ...allowed, askOrigin });
      refs[index] = { ...ref, object };
      report.pushed.push({ name, save: toSave({ envelope, imported: false }, envelope.metadata.slot) });
      report.warnings.push(...warnings);
    } catch (error) {
      if (!(error instanceof QuicksaveError) || error.kind !== 'refused') throw error;
      report.warnings.push(
        `${name} builds on a commit that git's origin no longer has, as far as this clone can tell, and cannot be loaded without it. ${messageAndHint(error)} To drop it instead, run \`${dropping(name)}\`.`,
      );
    }
  }
  for (const old of baseless.keys()) {
    const name = nameOfRef(old, machineName());
    if (refs.some((ref) => isSameRef(ref, old) && ref.save === old.save && ref.object !== old.object))
      report.warnings.push(
        `${name} builds on a commit that git's origin no longer has, so that commit was sent with it. If it was meant to be gone, run \`${dropping(name)}\`.`,
      );
  }
  const main = outgoing[0]?.save ?? '';
  const exposure = new Exposure(link, [...staged.values()]);
  const safeRefs = await exposure.replace(refs, choices, async (ref) => {
    if (!site.timeline().has(ref.save) || LAYERS.some((layer) => ref.name.endsWith(`+${layer}`))) return null;
    // What this push was told to include was not asked for that one.
    const isAlike = ref.packing === choices;
    const { object } = await stageOne(ref.save, {
      ...(isAlike ? packing : await packingFor(site, {})),
      askOrigin,
    });
    return { ...ref, object, packing: isAlike ? choices : '' };
  });
  await writer.publish(safeRefs, resend ? null : lenderFor(site, link, writer, main));
  if (isWhole) await clearBulletins(exposure.hasNewSecrets);
  report.warnings.push(...(await exposure.deleteOldCopies(isWatched)));

  const copies = report.pushed.length > 0 ? [...staged.values()] : [];
  report.withheld = [...new Map(copies.flatMap(({ withheld }) => withheld).map((left) => [left.path, left])).values()];
  report.redactions = copies.reduce((sum, { redactions }) => sum + redactions, 0);
  report.warnings.push(...new Set(copies.flatMap(({ warnings }) => warnings)));
  if (isWhole && isWatched) {
    const there = safeRefs.flatMap((ref) => site.timeline().readIfSound(ref.save)?.envelope ?? []);
    report.warnings.push(...sessionsLeftBehind(site.root, there));
  }
  link.store.transaction(() => {
    const { name } = link.row;
    link.store.run(
      'UPDATE remotes SET pushed_at = ?, push_error = NULL WHERE name = ?',
      new Date().toISOString(),
      name,
    );
    if (isWhole) link.store.run('INSERT OR REPLACE INTO pushed_heads VALUES (?, ?, ?)', name, site.worktree, main);
  });
  return report;
}

/** `git push` takes the remote first, so people give one here. */
function requireSave(site: ProjectSite, name: string): void {
  const isRemote = remotesIn(site.store()).some((row) => row.name === name.toLowerCase());
  if (isRemote && site.timeline().lookUp(name) === null)
    throw new QuicksaveError(
      'bad-argument',
      `"${name}" is a remote, and what follows \`push\` is a slot.`,
      `Run \`${shellCommand('quicksave', 'push', '--remote', name)}\`.`,
    );
  site.timeline().get(name);
}

/** With `asItIs`, the head goes without the present being saved first. */
export async function push(site: ProjectSite, options: PushOptions, { asItIs = false } = {}): Promise<PushResult> {
  const row = await findRemote(site, options.remote);
  const packing = await packingFor(site, options);
  if (options.save !== undefined) requireSave(site, options.save);
  else if (!asItIs) await site.run('write', async (draft) => (await presentAsSave(site, draft, [])).keep());
  await followPushUrl(site, row);
  const attempt = () => withLink(site, row, true, (link) => send(site, link, packing, options, !asItIs));
  const { result, traffic } = await attempt().catch((error: unknown) => {
    if (error instanceof Overtaken) return attempt();
    throw error;
  });
  return { remote: row.name, pushed: [], withheld: [], redactions: 0, warnings: [], ...result, ...traffic };
}
