// The user's items, on their way out and in.

import { z } from 'zod';
import { isJson, writesShape } from '../../app-state/check.js';
import { itemBucket, type UserItemsManifest } from '../../app-state/lasting/items.js';
import { deletesValue, joinRecord, recordsWhere } from '../../app-state/lasting/records.js';
import { withoutSecretValues } from '../../app-state/lasting/travel.js';
import { MAX_KEY_LENGTH, MAX_VALUE_BYTES } from '../../app-state/values.js';
import type { LoadReport } from '../../model/bucket.js';
import type { Carried } from '../../model/lasting.js';
import type { SecretFilter } from '../../model/secrets.js';
import { count } from '../../model/text.js';
import { eraseAfterCommit } from '../../store/erase.js';
import { requireShape } from '../../store/shapes.js';
import type { ProjectShelves } from '../memory/shelves.js';

const manifestShape: z.ZodType<UserItemsManifest> = z.object({
  records: z.array(
    z.object({
      bucket: z.literal(itemBucket('user')),
      key: z.string().max(MAX_KEY_LENGTH),
      writes: writesShape,
      version: z.int().positive().nullable(),
      json: z.string().max(MAX_VALUE_BYTES).refine(isJson).nullable(),
    }),
  ),
});

export function checkUserItems(manifest: unknown): void {
  requireShape(manifestShape, manifest, "list of a user's items");
}

export async function packUserItems(
  shelves: ProjectShelves,
  secrets: SecretFilter,
): Promise<Carried<UserItemsManifest> | null> {
  const store = (await shelves.all()).find((mirror) => mirror.holds('user'))?.shelf.store;
  const rows = store ? recordsWhere(store, 'bucket = ?', itemBucket('user')) : [];
  const { records, withheld } = withoutSecretValues(rows, secrets);
  return rows.length > 0 ? { manifest: { records }, withheld } : null;
}

export function mergeUserItems(
  shelves: ProjectShelves,
  { records }: UserItemsManifest,
  dryRun: boolean,
): Partial<LoadReport> {
  if (records.length === 0) return {};
  if (!dryRun) {
    const { store } = shelves.for('user').shelf;
    store.transaction(() => {
      if (records.some((record) => deletesValue(store, record))) eraseAfterCommit(store, 'at gc');
      for (const record of records) joinRecord(store, (...statement) => store.run(...statement), record);
    });
  }
  return {
    warnings: [`The save brings ${count(records.length, 'item')} of LangGraph's store that all your projects share.`],
  };
}
