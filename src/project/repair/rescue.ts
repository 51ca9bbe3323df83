// A pushed copy lacks ignored and withheld files. Before one replaces a damaged save, those are written out.
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { nativePath } from '../../model/byte-names.js';
import type { Envelope } from '../../model/save.js';
import { shortId } from '../../model/text.js';
import type { StoreDraft } from '../../store/store-draft.js';
import { type FileEntry, objectOf, type WorkspaceManifest } from '../../workspace/manifest.js';
import { versionsIn } from '../../workspace/travel/versions.js';
import { workspaceIn } from '../learn-secrets.js';
import { storeFolder } from '../location.js';
import type { ProjectSite } from '../project-site.js';

/** A version that only git's index had goes beside the file. */
function filesOf(manifest: WorkspaceManifest | null): Pick<FileEntry, 'path' | 'content'>[] {
  const { files = [], repositories = [], local } = manifest ?? {};
  const onDisk = new Set(versionsIn({ files, repositories: [] }).map(({ object }) => object));
  const staged = versionsIn({ files: [], repositories })
    .filter(({ object }) => !onDisk.has(object))
    .map(({ path, object }) => ({
      path: `${path}.staged-${shortId(object)}`,
      content: { type: 'file' as const, mode: 0, object, size: 0 },
    }));
  return [...files, ...(local?.files ?? []), ...staged];
}

export interface Rescue {
  /** Where the files are, unless the copy lacks none that can still be read. */
  folder: string | null;
  /** The files that neither the copy nor the store can give. */
  lost: string[];
}

export function rescueFiles(site: ProjectSite, damaged: Envelope, copy: Envelope, draft: StoreDraft): Rescue {
  const { objects } = draft;
  const inCopy = new Map(filesOf(workspaceIn(site, draft, copy)).map(({ path, content }) => [path, objectOf(content)]));
  const folder = join(storeFolder(site.root), 'damaged', 'files', damaged.metadata.id);
  const rescue: Rescue = { folder: null, lost: [] };
  for (const { path, content } of filesOf(workspaceIn(site, draft, damaged))) {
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
