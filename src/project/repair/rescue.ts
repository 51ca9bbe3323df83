// A pushed copy lacks ignored and withheld files. Before one replaces a damaged save, those are written out.
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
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

export interface Rescue {
  /** Where the files are, unless the copy lacks none that can still be read. */
  folder: string | null;
  /** The files that neither the copy nor the store can give. */
  lost: string[];
}

export function rescueFiles(site: ProjectSite, damaged: Envelope, copy: Envelope, objects: DraftObjects): Rescue {
  const inCopy = new Map(filesOf(site, copy, objects).map(({ path, content }) => [path, objectOf(content)]));
  const folder = join(storeFolder(site.root), 'damaged', 'files', damaged.metadata.id);
  const rescue: Rescue = { folder: null, lost: [] };
  for (const { path, content } of filesOf(site, damaged, objects)) {
    if (!content || content.type === 'folder' || inCopy.get(path) === content.object) continue;
    if (!objects.isSound(content.object, new Set())) {
      rescue.lost.push(path);
      continue;
    }
    const [file, bytes] = [nativePath(join(folder, path)), objects.readAll(content.object)];
    mkdirSync(nativePath(dirname(join(folder, path))), { recursive: true, mode: 0o700 });
    rmSync(file, { force: true });
    if (content.type === 'link') symlinkSync(bytes, file);
    else writeFileSync(file, bytes, { mode: (content.mode & 0o700) | 0o600, flush: true });
    rescue.folder = folder;
  }
  return rescue;
}
