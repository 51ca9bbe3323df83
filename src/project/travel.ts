// The copy of a save that may leave this machine, in a file or to a remote.
import { signatureFor } from '../keys/signing.js';
import { QuicksaveError } from '../model/errors.js';
import { LAYERS, type Layer } from '../model/layers.js';
import type { Envelope } from '../model/save.js';
import { bucketContext, manifestIn } from '../saves/site.js';
import { copyForTravel, type TravelChoices, type TravellingCopy } from '../saves/travel.js';
import { MAX_ENV_FILE_BYTES } from '../secrets/env-files.js';
import { holdsSettings } from '../secrets/names.js';
import { seal } from '../store/envelope.js';
import type { StoreDraft } from '../store/store-draft.js';
import { projectPaths } from './arguments.js';
import { type KnownSecrets, knownSecrets } from './known-secrets.js';
import { mayListServers, requireReadableLimits } from './plan/travel.js';
import type { ProjectSite } from './project-site.js';

export interface TravelOptions {
  /** Carries the whole history, so that the save loads into an empty folder. */
  full?: boolean;
  layers?: readonly string[];
  /** Files or folders to carry even though they would be withheld. */
  include?: readonly string[];
  /** Also carries the memories that you have for all your projects. */
  userMemory?: boolean;
}

export type Packing = Omit<TravelChoices, 'secrets'>;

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
): Promise<{ path: string; bytes: Buffer }[]> {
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
    .filter(({ object }) => objects.size(object) <= MAX_ENV_FILE_BYTES)
    .map(({ path, object }) => ({ path, bytes: objects.readAll(object) }));
}

export async function packingFor(site: ProjectSite, options: TravelOptions): Promise<Packing> {
  const { full = false, userMemory = false } = options;
  const layers = chosenLayers(options.layers ?? LAYERS);
  if (userMemory && !layers.has('memory'))
    throw new QuicksaveError('bad-argument', '--user-memory needs the memory layer.', 'Add memory to --layers.');
  const include = projectPaths(site, options.include ?? [], '--include');
  await requireReadableLimits(site.root);
  return { layers, full, include, userMemory };
}

/** All that must be kept out of whatever is made from a save for others to read. */
export async function secretsFor(
  site: ProjectSite,
  draft: StoreDraft,
  original: Envelope,
  userMemory: boolean,
): Promise<KnownSecrets> {
  // Asked for together, since each asking lists the whole commit.
  const files = await filesInSave(site, draft, original, (path) => mayListServers(path) || holdsSettings(path));
  const saved = (isWanted: (path: string) => boolean): Buffer[] =>
    files.filter(({ path }) => isWanted(path)).map(({ bytes }) => bytes);
  return knownSecrets(site, { settings: saved(holdsSettings), serverLists: saved(mayListServers) }, userMemory);
}

export async function travellingCopy(
  site: ProjectSite,
  draft: StoreDraft,
  original: Envelope,
  packing: Packing,
): Promise<TravellingCopy & { redactions: number }> {
  const { slot } = site.timeline().describe({ envelope: original, imported: false });
  const { secrets, warnings: unread } = await secretsFor(site, draft, original, packing.userMemory);
  const copy = await copyForTravel(site, draft, original, slot, { ...packing, secrets });
  return { ...copy, redactions: secrets.redactions, warnings: [...copy.warnings, ...unread] };
}

export function signed(envelope: Envelope): Envelope {
  return seal({ ...envelope, signature: signatureFor('save', envelope) });
}
