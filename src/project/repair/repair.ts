// `verify --repair`. It only adds: what it cannot mend stays as it is, and the store as it was is kept.
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf } from '../../model/errors.js';
import type { Envelope } from '../../model/save.js';
import { isWhole } from '../../saves/last-good.js';
import { PulledRefs } from '../../saves/pulled.js';
import { salvageStore } from '../../saves/salvage.js';
import { bucketContext, manifestIn } from '../../saves/site.js';
import type { VerifyResult } from '../../saves/verify.js';
import { readCache, writeCache } from '../../store/cache-file.js';
import { hasStore } from '../../store/folder.js';
import { lock, type Unlock } from '../../store/lock.js';
import { type StoreDraft, withDraft } from '../../store/store-draft.js';
import { storeFolder } from '../location.js';
import { lookAtPresent } from '../present.js';
import type { ProjectSite } from '../project-site.js';
import { verify } from '../saves.js';
import { searchIndexPath } from '../search.js';
import { worktreeNames } from '../worktree-names.js';
import { mendBases } from './bases.js';
import { mendFrom, type Source } from './mend.js';
import { type Refetched, refetch } from './refetch.js';
import { repairUserStore } from './user-store.js';

export interface RepairResult extends VerifyResult {
  /** The saves that were damaged, and are now exactly as they were made. */
  mended: string[];
  /** The saves that are now the copy from a remote, and so lack what a push withholds. */
  refetched: string[];
  /** For each of those that had files which its copy lacks, the folder that they were written to. */
  rescued: string[];
  /** The tables of which some rows could not be read. */
  incompleteTables: string[];
  /** Where the store as it was is kept. Null if there was no damage. */
  copy: string | null;
  /** The same for the store of user memories. */
  userCopy: string | null;
  warnings: string[];
}

const PATIENCE_MS = 120_000;
const NOTHING: Refetched = { refetched: [], rescued: [], warnings: [], losses: [] };

async function salvage(site: ProjectSite, folder: string, noteLosses: (tables: string[]) => void): Promise<string> {
  site.close();
  const unlocks: Unlock[] = [];
  try {
    for (const name of [...worktreeNames(site.root)].sort()) {
      mkdirSync(join(folder, 'cache', name), { recursive: true, mode: 0o700 });
      unlocks.push(await lock(join(folder, 'cache', name, 'lock'), PATIENCE_MS));
    }
    return await salvageStore(folder, site.schemas(), noteLosses);
  } finally {
    for (const unlock of unlocks) unlock();
  }
}

/** Newest first. */
function savesByState(site: ProjectSite, draft: StoreDraft): { whole: Envelope[]; damaged: Envelope[] } {
  const [timeline, sound] = [site.timeline(), new Set<string>()];
  const saves = timeline.ids().flatMap((id) => timeline.readIfSound(id)?.envelope ?? []);
  const whole = new Set(saves.filter((envelope) => isWhole(envelope, draft, sound)));
  return { whole: [...whole], damaged: saves.filter((envelope) => !whole.has(envelope)) };
}

async function mendSaves(site: ProjectSite, mayBeLost: boolean): Promise<Refetched> {
  const { damaged } = await site.run('read', async (draft) => savesByState(site, draft));
  const mendIn = (draft: StoreDraft, source: Source): void => {
    mendFrom(source, draft, damaged);
    draft.commit(site.store());
  };
  const warnings: string[] = [];
  const isAllWhole = await site.run('write', async (draft) => {
    await withDraft(site.emptyStore(), async (scratch) => {
      const envelope = await lookAtPresent(site, scratch);
      mendIn(draft, { objects: scratch.objects, envelope });
    }).catch((error: unknown) => warnings.push(`The files here could not be read: ${messageOf(error)}`));
    return savesByState(site, draft).whole.length === site.timeline().ids().length;
  });
  if (isAllWhole && !mayBeLost) return { ...NOTHING, warnings };
  const got = await refetch(site, (source) => site.run('write', async (draft) => mendIn(draft, source)), { mayBeLost });
  return { ...got, warnings: [...warnings, ...got.warnings] };
}

function rebuildIndexes(site: ProjectSite): Promise<void> {
  return site.run('write', async (draft) => {
    const { whole } = savesByState(site, draft);
    for (const bucket of site.buckets) {
      const saves = whole.filter(({ buckets }) => (buckets[bucket.name]?.version ?? Infinity) <= bucket.version);
      bucket.reindex?.({
        ...bucketContext(site, draft),
        *kept() {
          for (const save of saves)
            yield { saveId: save.metadata.id, manifest: manifestIn(save, bucket, draft.objects) };
        },
      });
    }
    const pulled = new PulledRefs(site.store());
    draft.commit(site.store(), [], () => {
      // The next pull brings them again.
      for (const ref of pulled.damaged(draft)) pulled.forget(ref);
      for (const { reindex } of site.schemas()) if (reindex) site.store().exec(reindex);
    });
    site.dropCaches();
    const index = searchIndexPath(site);
    if (index) rmSync(index, { force: true });
  });
}

export async function repair(site: ProjectSite): Promise<RepairResult> {
  const folder = storeFolder(site.root);
  // A salvaged store passes the check, so only this tells that a repair was cut short, and what it had to say.
  const unfinished = join(folder, 'cache', 'unfinished-repair');
  const losses = (): string[] => readCache<string[]>(unfinished) ?? [];
  const wasCutShort = existsSync(unfinished);
  const ofUser = await repairUserStore();
  const before = await verify(site, undefined);
  const copy = before.ok
    ? null
    : await salvage(site, folder, (tables) => writeCache(unfinished, [...new Set([...losses(), ...tables])]));
  const isSound = before.ok && !wasCutShort;
  const mayBeLost = wasCutShort || before.problems.some(({ save }) => save === null);
  const { refetched, rescued, ...ofSaves } = isSound ? NOTHING : await mendSaves(site, mayBeLost);
  const { whole } = await site.run('read', async (draft) => savesByState(site, draft));
  const hindrances = [...ofSaves.warnings, ...(await mendBases(site, whole))];
  if (hasStore(folder)) await rebuildIndexes(site);
  const after = isSound ? before : await verify(site, undefined);
  const isMended = (id: string): boolean =>
    site.timeline().has(id) && !refetched.includes(id) && !after.problems.some(({ save }) => save === id);
  const mended = [...new Set(before.problems.flatMap(({ save }) => save ?? []))].filter(isMended);
  const incompleteTables = [...losses(), ...(ofUser?.incompleteTables ?? [])];
  // A remote that could not help is asked again the next time.
  if (hindrances.length === 0) rmSync(unfinished, { force: true });
  const warnings = [...new Set([...hindrances, ...ofSaves.losses])];
  return { ...after, mended, refetched, rescued, copy, userCopy: ofUser?.copy ?? null, incompleteTables, warnings };
}
