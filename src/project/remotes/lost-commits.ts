// Adds to a pushed copy the commits that origin has lost. It starts from the copy, since the save may be gone from
// this store, and so that all else stays as it was asked for then.
import { join } from 'node:path';
import { QuicksaveError } from '../../model/errors.js';
import type { Envelope } from '../../model/save.js';
import { objectsOfSave } from '../../store/envelope.js';
import { readManifest } from '../../store/manifests.js';
import { withScratchFolder } from '../../store/scratch.js';
import type { StoreDraft } from '../../store/store-draft.js';
import type { Link } from '../../sync/link.js';
import type { Ref } from '../../sync/state.js';
import { withBases } from '../../workspace/bases/base-store.js';
import { readsBack } from '../../workspace/bases/read-back.js';
import { type Repository, repositoryAt } from '../../workspace/git/repository.js';
import { quarantinePack } from '../../workspace/load/quarantine.js';
import type { SavedRepository, WorkspaceManifest } from '../../workspace/manifest.js';
import { carryCommits } from '../../workspace/travel/commits.js';
import { contextOf, knownSecrets } from '../known-secrets.js';
import type { ProjectSite } from '../project-site.js';
import { type Packing, signed } from '../travel.js';
import { putInMirror } from './mirrored.js';

/** The copy's own commits may have been let go of here, while what they build on has not. */
async function readerOf(
  root: string,
  saved: SavedRepository & { commit: string },
  { objects }: StoreDraft,
  scratch: string,
): Promise<Repository> {
  const { path, commit, carried } = saved;
  const reader = await withBases(root, saved, repositoryAt(join(root, path)));
  if (reader && (await readsBack(reader, [commit]))) return reader;
  if (reader && carried?.object && (await readsBack(reader, carried.needs))) {
    const pack = { pack: carried.object, commit, shallow: carried.shallow };
    const quarantine = await quarantinePack(pack, reader, scratch, objects);
    if (quarantine) return { ...reader, git: quarantine.git };
  }
  throw new QuicksaveError(
    'missing-base',
    `This machine does not have it either (${carried?.needs.join(', ')}${path && ` in ${path}`}).`,
    'If another clone does, `git fetch` it from there by its id, and push again.',
  );
}

/** `paths` are the repositories that need them. The new copy is put in the mirror. */
export function withLostCommits(
  site: ProjectSite,
  { mirror }: Link,
  ref: Ref,
  paths: ReadonlySet<string>,
  packing: Packing,
): Promise<{ envelope: Envelope; object: string; warnings: string[] }> {
  return site.run('read', async (draft) => {
    const pushed = readManifest(mirror.objects, ref.object) as Envelope;
    for (const id of objectsOfSave(mirror.objects, pushed)) draft.objects.adopt(mirror.objects, id);
    const record = pushed.buckets.workspace;
    if (!record) return { envelope: pushed, object: ref.object, warnings: [] };
    const manifest = readManifest(draft.objects, record.object) as WorkspaceManifest;
    const original = site.timeline().readIfSound(ref.save)?.envelope ?? pushed;
    const { secrets, warnings } = await knownSecrets(site, draft, original, { reader: 'clone', userMemory: false });
    const about = { saveId: ref.save, savedAt: pushed.timestamp, isPreview: false, copiesBefore: () => [] };
    const context = { ...contextOf(site, draft), ...packing, ...about, secrets };
    for (const saved of manifest.repositories) {
      const { path, commit } = saved;
      if (commit === null || !paths.has(path)) continue;
      const sent = await withScratchFolder(async (scratch) => {
        const reader = await readerOf(site.root, { ...saved, commit }, draft, scratch);
        return carryCommits(reader, saved, commit, context, site.rules);
      });
      saved.carried = sent.carried;
      warnings.push(...sent.warnings);
    }
    const { object } = draft.objects.put([Buffer.from(JSON.stringify(manifest))], { transient: true });
    const buckets = { ...pushed.buckets, workspace: { ...record, object } };
    const envelope = signed({ ...pushed, buckets, signature: undefined });
    return { envelope, object: putInMirror(mirror, draft, envelope), warnings };
  });
}
