import { privateMemoryText } from '../memory/travel/private-text.js';
import { QuicksaveError } from '../model/errors.js';
import { LAYERS, type Layer } from '../model/layers.js';
import type { Envelope, LeftOut, Save } from '../model/save.js';
import { secretValuesOf } from '../plan/secret-values.js';
import { requireWritable, writeSaveFile } from '../savefile/write.js';
import { bucketContext, manifestIn } from '../saves/site.js';
import { toSave } from '../saves/timeline.js';
import { copyForTravel } from '../saves/travel.js';
import { MAX_ENV_FILE_BYTES, secretsOnDisk } from '../secrets/env-files.js';
import { ProjectSecrets } from '../secrets/filter.js';
import { holdsSettings } from '../secrets/names.js';
import { secretsInEnvFile } from '../secrets/values.js';
import type { StoreDraft } from '../store/store-draft.js';
import { absolutePath, ifInProject, projectPaths } from './arguments.js';
import { credentialsOfServers, mayListServers, requireReadableLimits } from './plan/travel.js';
import { presentAsSave } from './present.js';
import type { ProjectSite } from './project-site.js';

export interface ExportOptions {
  /** Without one, the present is saved first. */
  save?: string;
  /** May be left out of a dry run. */
  output?: string;
  /** Carries the whole history, so that the file loads into an empty folder. */
  full?: boolean;
  layers?: readonly string[];
  /** Files or folders to carry even though they would be withheld. */
  include?: readonly string[];
  /** Also carries the memories that you have for all your projects. */
  userMemory?: boolean;
  dryRun?: boolean;
}

export interface ExportResult {
  file: string | null;
  /** 0 in a dry run. */
  bytes: number;
  withheld: LeftOut[];
  redactions: number;
  /** Paths that were never part of the save, because the project ignores them. */
  ignored: LeftOut[];
  commits: number;
  /** Counts the files of the agent's own memory too. */
  memories: number;
  /** The save as the file has it. */
  save: Save;
  warnings: string[];
  dryRun: boolean;
}

function chosenLayers(names: readonly string[]): Set<Layer> {
  const hint = `The layers are ${LAYERS.join(', ')}.`;
  const layers = names
    .map((name) => name.trim().toLowerCase())
    .filter(Boolean)
    .map((name) => {
      const layer = LAYERS.find((known) => known === name.replace(/^runtime[-_ ]truth$/, 'runtime'));
      if (layer) return layer;
      throw new QuicksaveError(
        'bad-argument',
        name === 'local' ? 'The local layer never travels.' : `There is no layer "${name}".`,
        hint,
      );
    });
  if (layers.length === 0) throw new QuicksaveError('bad-argument', '--layers names no layer.', hint);
  return new Set(layers);
}

/** The save may be older than the settings files on disk, so its own and its commit's are read too. */
async function filesInSave(
  site: ProjectSite,
  draft: StoreDraft,
  envelope: Envelope,
  isWanted: (path: string) => boolean,
): Promise<Buffer[]> {
  const { objects } = draft;
  const versions = await Promise.all(
    site.buckets
      .filter(({ name }) => name in envelope.buckets)
      .map(
        (bucket) =>
          bucket.versionsOf?.(manifestIn(envelope, bucket, objects), isWanted, bucketContext(site, draft)) ?? [],
      ),
  );
  return versions
    .flat()
    .filter((object) => objects.size(object) <= MAX_ENV_FILE_BYTES)
    .map((object) => objects.readAll(object));
}

export async function exportSave(site: ProjectSite, options: ExportOptions): Promise<ExportResult> {
  const { full = false, userMemory = false, dryRun = false } = options;
  const layers = chosenLayers(options.layers ?? LAYERS);
  if (userMemory && !layers.has('memory'))
    throw new QuicksaveError('bad-argument', '--user-memory needs the memory layer.', 'Add memory to --layers.');
  const include = projectPaths(site, options.include ?? [], '--include');
  const file = options.output === undefined ? null : absolutePath(site, options.output);
  if (file === null && !dryRun)
    throw new QuicksaveError('bad-argument', 'Export needs a file to write.', 'Add -o task.qsave.');
  if (file !== null) requireWritable(file);
  await requireReadableLimits(site.root);

  return site.run(dryRun || options.save !== undefined ? 'inspect' : 'write', async (draft) => {
    const source =
      options.save === undefined
        ? await presentAsSave(site, draft, file ? ifInProject(site, file) : [])
        : { ...site.timeline().get(options.save), keep: null };
    if (!dryRun) await source.keep?.();
    const { slot } = site.timeline().describe({ envelope: source.envelope, imported: false });
    const onDisk = secretsOnDisk(site.root);
    const saved = (isWanted: (path: string) => boolean) => filesInSave(site, draft, source.envelope, isWanted);
    const secrets = new ProjectSecrets(
      [
        ...onDisk.secrets,
        ...secretValuesOf(site.plan),
        ...(await credentialsOfServers(site.root, await saved(mayListServers))),
        ...(await saved(holdsSettings)).flatMap((bytes) => secretsInEnvFile(bytes, site.root)),
      ],
      await privateMemoryText(await site.shelves(), userMemory),
    );
    const { envelope, warnings, ...copy } = await copyForTravel(site, draft, source.envelope, slot, {
      layers,
      full,
      include,
      userMemory,
      secrets,
    });
    const unread = onDisk.unread.map((path) => `${path} could not be read, so its values were not redacted.`);
    const bytes = file === null || dryRun ? 0 : await writeSaveFile(file, envelope, draft.objects, site.onProgress);
    const save = toSave({ envelope, imported: false }, envelope.metadata.slot);
    return { file, bytes, ...copy, redactions: secrets.redactions, save, warnings: [...warnings, ...unread], dryRun };
  });
}
