// Gets damaged and lost base commits back: from this machine first, and then from the remotes.
import type { Envelope } from '../../model/save.js';
import { PulledRefs } from '../../saves/pulled.js';
import { manifestIn } from '../../saves/site.js';
import type { StoreDraft } from '../../store/store-draft.js';
import { BaseMender } from '../../workspace/bases/lost.js';
import type { WorkspaceManifest } from '../../workspace/manifest.js';
import type { ProjectSite } from '../project-site.js';
import { checkedCopy } from '../remotes/receive.js';
import { forEachRef } from './refetch.js';

function* manifestsOf(site: ProjectSite, draft: StoreDraft, saves: readonly Envelope[]) {
  for (const save of saves) {
    const manifest = manifestIn(save, site.workspace, draft.objects) as WorkspaceManifest | null;
    if (manifest) yield { saveId: save.metadata.id, manifest };
  }
}

/** `whole` are the saves whose own content is sound. Gives a warning for each remote that could not help. */
export async function mendBases(site: ProjectSite, whole: readonly Envelope[]): Promise<string[]> {
  const mender = await site.run('read', (draft) => BaseMender.start(site.root, manifestsOf(site, draft, whole)));
  const takeFrom = async (draft: StoreDraft, saves: readonly Envelope[]): Promise<void> => {
    for (const { manifest } of manifestsOf(site, draft, saves)) await mender.takeFrom(manifest, draft.objects);
  };
  await site.run('read', (draft) => {
    const pulled = new PulledRefs(site.store());
    const damaged = new Set(pulled.damaged(draft).map(({ name }) => name));
    const copies = pulled.all().flatMap((ref) => (damaged.has(ref.name) ? [] : pulled.envelopeOf(ref)));
    return takeFrom(draft, [...whole, ...copies]);
  });
  const warnings = mender.isDone
    ? []
    : await forEachRef(site, async (link, pointer, ref) => {
        if (mender.isDone) return;
        await site.run('read', async (draft) => takeFrom(draft, [await checkedCopy(site, link, pointer, ref, draft)]));
      });
  await mender.finish();
  return mender.isDone ? [] : warnings;
}
