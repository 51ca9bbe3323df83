import type { Carried } from '../../model/lasting.js';
import type { LeftOut } from '../../model/save.js';
import type { SecretFilter } from '../../model/secrets.js';
import type { Draft } from '../../model/storage.js';
import { NOTE_ARRIVAL, stayingHome } from '../registry.js';
import { withholding } from '../secrets.js';
import { follows, PUT_RECORD, type RecordsManifest, recordsWhere, revisionOf } from './records.js';

export function recordsForTravel(draft: Draft, secrets: SecretFilter): Carried<RecordsManifest> | null {
  const withheld: LeftOut[] = [];
  const rows = recordsWhere(draft, 'bucket IN (SELECT name FROM app_buckets WHERE travels)');
  const records = rows.flatMap(({ version, json, ...record }): RecordsManifest['records'] => {
    const bytes = Buffer.from(json ?? 'null');
    const left = withholding(record, bytes, secrets);
    if (left) withheld.push(left);
    if (left) return [];
    const value = version === null ? null : { version, object: draft.objects.put([bytes], { transient: true }).object };
    return [{ ...record, value }];
  });
  return rows.length > 0 ? { manifest: { records }, withheld } : null;
}

/** The values that no other follows. */
export function newestRecords(copies: RecordsManifest[]): RecordsManifest {
  const byKey = new Map<string, RecordsManifest['records']>();
  for (const record of copies.flatMap(({ records }) => records)) {
    const place = JSON.stringify([record.bucket, record.key]);
    const rivals = byKey.get(place) ?? [];
    if (!rivals.some(({ writes }) => follows(writes, record.writes)))
      byKey.set(place, [...rivals.filter(({ writes }) => !follows(record.writes, writes)), record]);
  }
  return { records: [...byKey.values()].flat() };
}

/** A value takes the place of those that it follows, and stands beside the others until the application merges them. */
export function loadRecords({ records }: RecordsManifest, draft: Draft): void {
  const home = stayingHome(draft);
  for (const { bucket, key, writes, value } of records) {
    const here = recordsWhere(draft, 'bucket = ? AND key = ?', bucket, key);
    if (home.has(bucket) || here.some((row) => follows(row.writes, writes))) continue;
    for (const row of here.filter((one) => follows(writes, one.writes)))
      draft.queue(
        'DELETE FROM app_records WHERE bucket = ? AND key = ? AND revision = ?',
        bucket,
        key,
        revisionOf(row.writes),
      );
    const json = value && draft.objects.readAll(value.object).toString();
    draft.queue(NOTE_ARRIVAL, bucket, 0);
    draft.queue(PUT_RECORD, bucket, key, revisionOf(writes), JSON.stringify(writes), value?.version ?? null, json);
  }
}
