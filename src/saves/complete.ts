import { seal } from '../store/envelope.js';
import { objectsOfManifest, putManifest } from '../store/manifests.js';
import { withDraft } from '../store/store-draft.js';
import { soundManifest } from './capture.js';
import { bucketContext, type Site } from './site.js';
import { Timeline } from './timeline.js';

interface Row {
  id: string;
  name: string;
  shortfall: string;
}

/** Agents write within seconds, so what has not come by then never will. */
const PATIENCE_MS = 10 * 60_000;
const SETTLE = 'DELETE FROM shortfalls WHERE save_id = ? AND bucket = ?';

function completeSave(site: Site, { id, name, shortfall }: Row): Promise<void> {
  return withDraft(site.store(), async (draft) => {
    const timeline = new Timeline(site.store(), site.worktree);
    const [saved, bucket] = [timeline.readIfSound(id)?.envelope, site.buckets.find((known) => known.name === name)];
    const manifest = bucket && soundManifest(saved, bucket, draft.objects);
    const completed = manifest
      ? await bucket.complete?.(manifest, JSON.parse(shortfall), bucketContext(site, draft))
      : null;
    if (completed === 'wait' && saved && Date.now() - Date.parse(saved.timestamp) < PATIENCE_MS) return;
    if (!completed || completed === 'wait' || !saved || !bucket) return site.store().run(SETTLE, id, name);

    const { metadata, buckets } = saved;
    const object = putManifest(draft.objects, completed.manifest);
    const envelope = seal({
      ...saved,
      metadata: {
        ...metadata,
        marks: [
          ...new Set([...metadata.marks.filter((mark) => !completed.earlierMarks.includes(mark)), ...completed.marks]),
        ],
        summary: { ...metadata.summary, ...completed.summary },
      },
      buckets: { ...buckets, [name]: { version: bucket.version, object } },
    });
    draft.queue(SETTLE, id, name);
    draft.commit(site.store(), objectsOfManifest(draft.objects, object), () => {
      // It may have been removed meanwhile.
      if (timeline.readIfSound(id)) timeline.add({ envelope, imported: false });
    });
  });
}

/** Adds to each autosave what the agent had not yet written when its hook ran. It is the one change that a save sees. */
export async function completeSaves(site: Site): Promise<void> {
  const rows = site.store().all<Row>('SELECT save_id AS id, bucket AS name, shortfall FROM shortfalls');
  for (const row of rows) await completeSave(site, row);
}
