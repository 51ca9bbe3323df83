// The copy of a save that may leave this machine, in a file or to a remote.
import { signatureFor } from '../keys/signing.js';
import { QuicksaveError } from '../model/errors.js';
import { LAYERS, type Layer } from '../model/layers.js';
import type { Envelope } from '../model/save.js';
import type { Secret } from '../model/secrets.js';
import { copyForTravel, type TravelChoices, type TravellingCopy } from '../saves/travel.js';
import { seal } from '../store/envelope.js';
import type { StoreDraft } from '../store/store-draft.js';
import { projectPaths } from './arguments.js';
import { contextOf, knownSecrets } from './known-secrets.js';
import { requireReadableLimits } from './plan/travel.js';
import type { ProjectSite } from './project-site.js';

export interface TravelOptions {
  /** Carries the whole history, so that the save loads into an empty folder. */
  full?: boolean;
  layers?: readonly string[];
  /** Files or folders to carry even though they would be withheld. */
  include?: readonly string[];
  /** Carries commits that have not been pushed even though they hold secrets. */
  includeCommits?: boolean;
  /** Values that were taken for secrets and are none. This machine remembers that, unless it is a dry run. */
  notSecret?: readonly string[];
  /** Also carries the memories that you have for all your projects. */
  userMemory?: boolean;
}

export type Packing = Omit<TravelChoices, 'secrets' | 'isPreview' | 'cacheFolder'> & Pick<TravelOptions, 'notSecret'>;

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

export async function packingFor(site: ProjectSite, options: TravelOptions): Promise<Packing> {
  const { full = false, userMemory = false, includeCommits = false } = options;
  const layers = chosenLayers(options.layers ?? LAYERS);
  if (userMemory && !layers.has('memory'))
    throw new QuicksaveError('bad-argument', '--user-memory needs the memory layer.', 'Add memory to --layers.');
  const include = projectPaths(site, options.include ?? [], '--include');
  await requireReadableLimits(site.root);
  return { layers, full, include, userMemory, includeCommits, notSecret: options.notSecret };
}

export async function travellingCopy(
  site: ProjectSite,
  draft: StoreDraft,
  original: Envelope,
  packing: Packing,
  isPreview = false,
): Promise<TravellingCopy & { redactions: number; known: readonly Secret[] }> {
  const { slot } = site.timeline().describe({ envelope: original, imported: false });
  const { secrets, warnings: unread } = await knownSecrets(site, draft, original, {
    reader: 'clone',
    userMemory: packing.userMemory,
    notSecret: packing.notSecret,
    isPreview,
  });
  const copy = await copyForTravel(site, draft, original, slot, {
    ...packing,
    secrets,
    isPreview,
    cacheFolder: contextOf(site, draft).cacheFolder,
  });
  return { ...copy, redactions: secrets.redactions, known: secrets.known, warnings: [...copy.warnings, ...unread] };
}

export function signed(envelope: Envelope): Envelope {
  return seal({ ...envelope, signature: signatureFor('save', envelope) });
}
