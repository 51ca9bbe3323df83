import type { LoadReport } from '../model/bucket.js';
import { messageOf, QuicksaveError, UPGRADE_HINT } from '../model/errors.js';
import type { Save } from '../model/save.js';
import { shellCommand, shortId } from '../model/text.js';
import { pastReturn } from '../store/call.js';
import { readManifest } from '../store/manifests.js';
import { type StoreDraft, withDraft } from '../store/store-draft.js';
import { capturePresent, commitSave, sealPresent } from './capture.js';
import { bucketContext, type Site } from './site.js';
import { Timeline } from './timeline.js';

/** A load that has been decided on. It is stored with the safety save, before the first write. */
export interface PendingLoad {
  saveId: string;
  movesHead: boolean;
  /** For a merge: the safety save, which becomes the first parent of the result. */
  mergeWith: string | null;
  steps: { bucket: string; journal: unknown }[];
}

const CLOSE_LOAD = 'DELETE FROM pending_loads WHERE worktree = ?';

export async function applyLoad(
  site: Site,
  draft: StoreDraft,
  pending: PendingLoad,
  recovering: boolean,
): Promise<{ reports: Partial<LoadReport>[]; merged: Save | null }> {
  const store = await site.writableStore();
  const reports: Partial<LoadReport>[] = [];
  // Last planned is first applied: a conversation only adds files, so a fault in it leaves the project untouched.
  for (const step of pending.steps.toReversed()) {
    const bucket = site.buckets.find(({ name }) => name === step.bucket);
    if (!bucket)
      throw new QuicksaveError('too-new', 'A newer Quicksave began a load here and did not finish it.', UPGRADE_HINT);
    try {
      reports.push(await bucket.apply(step.journal, { ...bucketContext(site, draft), recovering }));
    } catch (error) {
      store.run(CLOSE_LOAD, site.worktree);
      throw error;
    }
  }

  draft.queue(CLOSE_LOAD, site.worktree);
  if (pending.mergeWith !== null) {
    const present = await capturePresent(site, draft, { parents: [pending.mergeWith, pending.saveId] });
    const envelope = sealPresent(present, draft, 'manual', { message: `Merged ${shortId(pending.saveId)}` });
    const { warnings: _, ...merged } = await commitSave(site, draft, present, envelope);
    return { reports, merged };
  }
  draft.commit(store, [], () => {
    if (pending.movesHead) new Timeline(store, site.worktree).setHead(pending.saveId);
  });
  return { reports, merged: null };
}

export function hasPendingLoad(site: Site): boolean {
  return site.store().get('SELECT 1 FROM pending_loads WHERE worktree = ?', site.worktree) !== undefined;
}

/** Finishes a load that was killed. The caller holds the worktree's lock, so no live load can own it. */
export async function finishKilledLoad(site: Site): Promise<void> {
  const row = site
    .store()
    .get<{ journal: string }>('SELECT journal FROM pending_loads WHERE worktree = ?', site.worktree);
  if (!row) return;
  try {
    await withDraft(site.store(), async (draft) => {
      const pending = readManifest(draft.objects, row.journal) as PendingLoad;
      const { reports } = await pastReturn(() => applyLoad(site, draft, pending, true));
      site.onNotice(
        `A load of ${shortId(pending.saveId)} was interrupted, and has now been finished. \`quicksave undo\` takes it back.`,
      );
      for (const { warnings = [], resume } of reports) {
        for (const warning of warnings) site.onNotice(warning);
        if (resume?.length) site.onNotice(`Its conversation continues with: ${shellCommand(...resume)}`);
      }
    });
  } catch (error) {
    if (error instanceof QuicksaveError && error.code === 'too-new') throw error;
    site.store().run(CLOSE_LOAD, site.worktree);
    site.onNotice(
      `A load was interrupted and could not be finished (${messageOf(error)}). \`quicksave undo\` brings back what was here before it.`,
    );
  }
}
