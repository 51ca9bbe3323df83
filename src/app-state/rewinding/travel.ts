import type { TravelContext, Travelling } from '../../model/bucket.js';
import type { LeftOut } from '../../model/save.js';
import { stayingHome } from '../registry.js';
import { withholding } from '../secrets.js';
import { placeOf } from '../values.js';
import { idOfBucket, type StateManifest } from './state.js';

export function stateForTravel(manifest: StateManifest, { draft, secrets }: TravelContext): Travelling<StateManifest> {
  const [home, ids, withheld] = [stayingHome(draft), new Set(manifest.withheld), [] as LeftOut[]];
  const values = manifest.values.filter((value) => {
    if (home.has(value.bucket)) return false;
    const left = ids.has(value.id)
      ? { path: placeOf(value), reason: 'another machine has withheld a later value' }
      : withholding(value, draft.objects.readAll(value.object), secrets);
    if (!left) return true;
    withheld.push(left);
    ids.add(value.id);
    return false;
  });
  // Another release of the program may let it travel, and must not take its absence for a deletion.
  for (const bucket of home) ids.add(idOfBucket(draft, bucket));
  const ignored = [...new Set(manifest.values.map(({ bucket }) => bucket))]
    .filter((bucket) => home.has(bucket))
    .map((bucket) => ({ path: `(bucket ${bucket})`, reason: 'its application keeps it on this machine' }));
  return { manifest: { values, withheld: [...ids] }, summary: {}, withheld, ignored, commits: 0, warnings: [] };
}
