import { z } from 'zod';
import { untrusted } from '../model/errors.js';
import type { ObjectId, Objects } from '../model/storage.js';
import { objectIdShape, requireShape } from '../store/shapes.js';
import { MOST_WRITERS, type RecordsManifest } from './lasting/records.js';
import { idOf, type StateManifest } from './rewinding/state.js';
import { BUCKET_NAME, MAX_KEY_LENGTH, MAX_VALUE_BYTES } from './values.js';

const place = { bucket: z.string().regex(BUCKET_NAME), key: z.string().min(1).max(MAX_KEY_LENGTH) };
const value = { version: z.int().positive(), object: objectIdShape };

const stateShape: z.ZodType<StateManifest> = z.object({
  values: z.array(z.object({ id: z.string(), ...place, ...value }).refine((entry) => entry.id === idOf(entry))),
  withheld: z.array(z.string().max(100)),
});

export const writesShape = z
  .array(z.tuple([z.string().max(100), z.int().positive()]))
  .min(1)
  .max(MOST_WRITERS);

const recordsShape: z.ZodType<RecordsManifest> = z.object({
  records: z.array(
    z.object({
      ...place,
      value: z.object(value).nullable(),
      writes: writesShape,
    }),
  ),
  withheld: z.int().positive().optional(),
});

export function isJson(text: string): boolean {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

function requireJson(values: readonly { object: ObjectId }[], objects: Objects): void {
  for (const object of new Set(values.map((one) => one.object))) {
    if (objects.size(object) > MAX_VALUE_BYTES) throw untrusted('a value in a custom bucket is too large');
    if (!isJson(objects.readAll(object).toString())) throw untrusted('a value in a custom bucket is not JSON');
  }
}

export function checkState(manifest: unknown, objects: Objects): void {
  requireJson(requireShape(stateShape, manifest, 'list of custom state').values, objects);
}

export function checkRecords(manifest: unknown, objects: Objects): void {
  const { records } = requireShape(recordsShape, manifest, 'list of custom records');
  requireJson(
    records.flatMap((record) => record.value ?? []),
    objects,
  );
}
