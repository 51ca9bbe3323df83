import { QuicksaveError } from '../model/errors.js';
import type { Envelope } from '../model/save.js';
import { count, shortId } from '../model/text.js';
import type { Database } from '../store/database.js';
import { objectsOfManifest } from '../store/manifests.js';
import { type StoreDraft, withDraft } from '../store/store-draft.js';
import { KnownDamage } from './last-good.js';
import { PulledRefs } from './pulled.js';
import { bucketContext, manifestIn, type Site } from './site.js';
import { Timeline } from './timeline.js';

export interface Problem {
  /** Null where the problem is not one save's. */
  save: string | null;
  message: string;
}

export interface VerifyResult {
  ok: boolean;
  problems: Problem[];
  /** How many saves were checked. */
  saves: number;
}

/** Runs a check, turning damage into a problem. Anything else, "too new" included, is still an error. */
export async function problemsIn(save: string | null, check: () => Promise<string[]>): Promise<Problem[]> {
  try {
    return (await check()).map((message) => ({ save, message }));
  } catch (error) {
    if (error instanceof QuicksaveError && error.kind === 'damaged') return [{ save, message: error.message }];
    if (error instanceof SyntaxError) return [{ save, message: `A stored record is damaged: ${error.message}.` }];
    throw error;
  }
}

function faultsOfManifest({ objects }: StoreDraft, name: string, object: string, sound: Set<string>): string[] {
  if (!objects.isSound(object, sound)) return [`the list of its ${name} is missing or unreadable`];
  const lost = objectsOfManifest(objects, object).filter((id) => !objects.isSound(id, sound)).length;
  return lost > 0 ? [`its ${name} part has lost ${count(lost, 'file')}`] : [];
}

const damaged = (id: string, fault: string): string => `Save ${shortId(id)} is damaged: ${fault}.`;

/** `empty` is a new store, which shows what columns there should be. */
export function faultsOfDatabase(store: Database, empty: Database): string[] {
  const query = `SELECT listed.name || '.' || field.name AS name
    FROM sqlite_schema AS listed, pragma_table_info(listed.name) AS field WHERE listed.type = 'table'`;
  const columnsIn = (one: Database): string[] => one.all<{ name: string }>(query).map(({ name }) => name);
  const columns = new Set(columnsIn(store));
  const lost = columnsIn(empty).filter((name) => !columns.has(name));
  const verdicts = store.all<{ integrity_check: string }>('PRAGMA integrity_check(10)');
  return [
    ...lost.slice(0, 1).map((name) => `it has no column ${name}`),
    ...verdicts.map((row) => row.integrity_check).filter((verdict) => verdict !== 'ok'),
  ];
}

/** Reads back every byte of every save. */
export async function verifyStore(site: Site): Promise<VerifyResult> {
  const problems: Problem[] = [];
  let saves = 0;
  const storeProblems = await problemsIn(null, () =>
    withDraft(site.store(), async (draft) => {
      const timeline = new Timeline(site.store(), site.worktree);
      const sound = new Set<string>();
      const faultsByManifest = new Map<string, string[]>();
      const ids = timeline.ids();
      const saved: Envelope[] = [];
      for (const id of ids) {
        site.onProgress({ task: 'Checking saves', done: ++saves, total: ids.length });
        const found = await problemsIn(id, async () => {
          // It may have been removed meanwhile.
          const envelope = timeline.read(id)?.envelope;
          if (!envelope) return [];
          if (String(timeline.parentsOf(id)) !== String(envelope.metadata.parents))
            problems.push({ save: null, message: `The store has the wrong parents for save ${shortId(id)}.` });
          for (const [name, { object }] of Object.entries(envelope.buckets)) {
            if (!faultsByManifest.has(object))
              faultsByManifest.set(object, faultsOfManifest(draft, name, object, sound));
          }
          saved.push(envelope);
          const faults = Object.values(envelope.buckets).flatMap(({ object }) => faultsByManifest.get(object) ?? []);
          return faults.map((fault) => damaged(id, fault));
        });
        problems.push(...found);
      }
      for (const bucket of site.buckets) {
        const faults = await bucket.verify?.({
          ...bucketContext(site, draft),
          *kept() {
            for (const save of saved)
              if (faultsByManifest.get(save.buckets[bucket.name]?.object ?? '')?.length === 0)
                yield { saveId: save.metadata.id, manifest: manifestIn(save, bucket, draft.objects) };
          },
        });
        for (const { saveId, fault } of faults ?? [])
          if (timeline.has(saveId)) problems.push({ save: saveId, message: damaged(saveId, fault) });
      }
      for (const bucket of site.lasting)
        problems.push(...(await problemsIn(null, async () => bucket.verify?.(bucketContext(site, draft)) ?? [])));
      for (const { name } of new PulledRefs(site.store()).damaged(draft))
        problems.push({ save: null, message: `The pulled copy ${name} is damaged.` });
      return [...faultsOfDatabase(site.store(), site.emptyStore()), ...timeline.faults()].map(
        (fault) => `The store ${site.store().path} is damaged: ${fault}.`,
      );
    }),
  );
  problems.push(...storeProblems);
  // Otherwise the next save could build on the damaged content without reading it.
  if (problems.length > 0) site.dropCaches();
  new KnownDamage(site).note([...new Set(problems.flatMap(({ save }) => save ?? []))]);
  return { ok: problems.length === 0, problems, saves };
}
