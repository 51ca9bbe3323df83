// A pushed copy lacks ignored and withheld files. Before one replaces a damaged save, those are written out.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { nativePath } from '../../model/byte-names.js';
import type { Envelope } from '../../model/save.js';
import type { Objects } from '../../model/storage.js';
import { soundManifest } from '../../saves/capture.js';
import type { DraftObjects } from '../../store/draft-objects.js';
import { objectOf, type WorkspaceManifest } from '../../workspace/manifest.js';
import { storeFolder } from '../location.js';
import type { ProjectSite } from '../project-site.js';

function filesOf(site: ProjectSite, envelope: Envelope, objects: Objects): WorkspaceManifest['files'] {
  const bucket = site.buckets.find(({ name }) => name === 'workspace');
  const manifest = bucket && (soundManifest(envelope, bucket, objects) as WorkspaceManifest | null);
  const local = manifest?.local?.files.map((file) => ({ ...file, change: 'ignored' as const }));
  return [...(manifest?.files ?? []), ...(local ?? [])];
}

/** Gives the folder that they are in, or null if the copy lacks nothing that can still be read. */
export function rescueFiles(
  site: ProjectSite,
  damaged: Envelope,
  copy: Envelope,
  objects: DraftObjects,
): string | null {
  const inCopy = new Map(filesOf(site, copy, objects).map(({ path, content }) => [path, objectOf(content)]));
  const folder = join(storeFolder(site.root), 'damaged', 'files', damaged.metadata.id);
  let isAny = false;
  for (const { path, content } of filesOf(site, damaged, objects)) {
    if (content?.type !== 'file' || inCopy.get(path) === content.object) continue;
    if (!objects.isSound(content.object, new Set())) continue;
    mkdirSync(nativePath(dirname(join(folder, path))), { recursive: true, mode: 0o700 });
    writeFileSync(nativePath(join(folder, path)), objects.readAll(content.object), { mode: 0o600, flush: true });
    isAny = true;
  }
  return isAny ? folder : null;
}
