// The one migration that changes more than tables. A file in the store says that it has been done.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import type { Bucket } from '../model/bucket.js';
import { messageOf } from '../model/errors.js';
import { soundManifest } from '../saves/capture.js';
import type { Site } from '../saves/site.js';
import type { Timeline } from '../saves/timeline.js';
import { withDraft } from '../store/store-draft.js';
import { migrateBases } from '../workspace/bases/migrate.js';
import type { WorkspaceManifest } from '../workspace/manifest.js';

/** A failure stops nothing: the refs still keep the commits, and the next operation tries again. */
export async function moveBasesIntoStore(
  site: Site & { workspace: Bucket; timeline(): Timeline },
  doneFile: string,
): Promise<void> {
  try {
    await withDraft(site.store(), async ({ objects }) => {
      const timeline = site.timeline();
      const saves = timeline.ids().flatMap((id) => timeline.readIfSound(id)?.envelope ?? []);
      const distinct = new Map(saves.map((envelope) => [envelope.buckets.workspace?.object, envelope]));
      function* manifests(): Generator<WorkspaceManifest> {
        for (const envelope of distinct.values()) {
          const manifest = soundManifest(envelope, site.workspace, objects);
          if (manifest) yield manifest as WorkspaceManifest;
        }
      }
      await migrateBases(site.root, manifests());
    });
    mkdirSync(dirname(doneFile), { recursive: true, mode: 0o700 });
    writeFileSync(doneFile, '');
  } catch (error) {
    if (site.timeline().firstSaveAt() === null) return;
    site.onNotice(`The refs under refs/quicksave/bases/ could not be moved into the store: ${messageOf(error)}`);
  }
}
