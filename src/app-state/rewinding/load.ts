import type { ApplyContext, LoadContext, LoadPlan } from '../../model/bucket.js';
import { QuicksaveError } from '../../model/errors.js';
import { count } from '../../model/text.js';
import type { Database } from '../../store/database.js';
import { NOTE_ARRIVAL, stayingHome } from '../registry.js';
import { placeOf } from '../values.js';
import { DELETE_VALUE, idOfBucket, isOfBucket, PUT_VALUE, type SavedValue, type StateManifest } from './state.js';

export interface StateJournal {
  put: SavedValue[];
  removed: Pick<SavedValue, 'bucket' | 'key'>[];
  withheld: string[];
}

type Context = LoadContext<StateManifest>;

const byId = (manifest?: StateManifest | null) => new Map(manifest?.values.map((value) => [value.id, value]));
const stamp = (value: SavedValue | undefined): string => (value ? `${value.id} ${value.version} ${value.object}` : '');

/** As for files: a save from elsewhere never displaces what none of its ancestors holds. */
function requireNoDisplacedValues(displaced: SavedValue[], context: Context): void {
  const atRisk = new Map(displaced.map((value) => [stamp(value), placeOf(value)]));
  if (atRisk.size === 0) return;
  for (const { manifest } of context.ancestors()) {
    for (const value of manifest.values) atRisk.delete(stamp(value));
    if (atRisk.size === 0) return;
  }
  throw new QuicksaveError(
    'unsaved-work',
    `This save comes from elsewhere, and would displace ${count(atRisk.size, 'value')} in custom buckets that it knows nothing of.`,
    'Nothing was changed. Load again with --merge to join both, --worktree DIR to load it beside this folder, or --replace to take the save (`quicksave undo` brings your work back).',
    [...atRisk.values()],
  );
}

export function planStateLoad(manifest: StateManifest, context: Context): LoadPlan<StateManifest, StateJournal> {
  const { present, foreign, onConflict, paths, draft } = context;
  const [ours, theirs] = [byId(present), byId(manifest)];
  const base = onConflict === 'merge' ? byId(context.commonAncestor()?.manifest) : null;
  const [home, withheld] = [stayingHome(draft), new Set(manifest.withheld)];
  const buckets = foreign ? [...new Set(present?.values.map(({ bucket }) => bucket))] : [];
  const partial = new Set(buckets.filter((bucket) => manifest.withheld.some((id) => isOfBucket(id, bucket))));
  // What this store kept home stays through the load, so its later saves no longer lack it.
  const filled = new Set(buckets.map((bucket) => idOfBucket(draft, bucket)));
  const spared = new Set<string>();
  const journal: StateJournal = {
    put: [],
    removed: [],
    withheld: paths.length > 0 ? (present?.withheld ?? []) : manifest.withheld.filter((id) => !filled.has(id)),
  };
  const [displaced, clashes] = [[] as SavedValue[], [] as string[]];
  for (const [id, value] of paths.length > 0 ? [] : new Map([...ours, ...theirs])) {
    const [here, there, shared] = [ours.get(id), theirs.get(id), stamp(base?.get(id))];
    if (stamp(here) === stamp(there) || (foreign && (withheld.has(id) || home.has(value.bucket)))) continue;
    if (!there && partial.has(value.bucket)) {
      spared.add(`"${value.bucket}"`);
      continue;
    }
    if (base && stamp(there) === shared) continue;
    if (base && stamp(here) !== shared) {
      clashes.push(placeOf(value));
      continue;
    }
    if (here) displaced.push(here);
    if (there) journal.put.push(there);
    else journal.removed.push({ bucket: value.bucket, key: value.key });
  }
  if (foreign && onConflict === 'refuse') requireNoDisplacedValues(displaced, context);
  const absent = manifest.withheld.filter((id) => !ours.has(id) && !isOfBucket(id)).length;
  const changedBuckets = [...new Set([...journal.put, ...journal.removed].map(({ bucket }) => bucket))];
  const warnings = [
    clashes.length > 0 &&
      `Both sides have changed ${clashes.join(', ')}. The values here were kept, and the others stay in the save.`,
    spared.size > 0 &&
      `A machine kept ${[...spared].join(', ')} out of this save or one before it, so the values that it lacks were kept.`,
    absent > 0 &&
      paths.length === 0 &&
      `The save lacks ${count(absent, 'value')} of custom buckets that held a secret.`,
  ].filter((warning) => warning !== false);
  return {
    report: { warnings, changedBuckets },
    changesAnything: changedBuckets.length > 0,
    movesHead: false,
    safety: present,
    journal,
    keep: [],
  };
}

/** Not queued on the draft, since a merge captures the result before that is committed. */
export function applyStateLoad(store: Database, journal: StateJournal, { draft, worktree }: ApplyContext): void {
  store.transaction(() => {
    for (const { bucket, key } of journal.removed) store.run(DELETE_VALUE, worktree, bucket, key);
    for (const { bucket, key, version, object } of journal.put) {
      store.run(NOTE_ARRIVAL, bucket, 1);
      store.run(PUT_VALUE, worktree, bucket, key, version, object, draft.objects.readAll(object).toString());
    }
    store.run('DELETE FROM app_withheld WHERE worktree = ?', worktree);
    for (const id of journal.withheld) store.run('INSERT OR IGNORE INTO app_withheld VALUES (?, ?)', worktree, id);
  });
}
