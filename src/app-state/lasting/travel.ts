import type { Carried } from '../../model/lasting.js';
import type { LeftOut } from '../../model/save.js';
import type { SecretFilter } from '../../model/secrets.js';
import type { Draft } from '../../model/storage.js';
import { count } from '../../model/text.js';
import { NOTE_ARRIVAL, stayingHome } from '../registry.js';
import { withholding } from '../secrets.js';
import { itemBucket, nameOfItem } from './items.js';
import { deletesValue, follows, joinRecord, type RecordRow, type RecordsManifest, recordsWhere } from './records.js';

export function withoutSecretValues(
  rows: RecordRow[],
  secrets: SecretFilter,
): { records: RecordRow[]; withheld: LeftOut[] } {
  const left = rows.map((row) => {
    const found = withholding(row, Buffer.from(row.json ?? 'null'), secrets);
    const name = found && nameOfItem(row);
    return name && secrets.find(name).length === 0 ? { ...found, path: `(item ${name})` } : found;
  });
  return { records: rows.filter((_, at) => !left[at]), withheld: left.filter((one) => one !== null) };
}

export function recordsForTravel(draft: Draft, secrets: SecretFilter): Carried<RecordsManifest> | null {
  const rows = recordsWhere(draft, 'bucket IN (SELECT name FROM app_buckets WHERE travels)');
  const { records: leaving, withheld } = withoutSecretValues(rows, secrets);
  const stored = (json: string | null) => draft.objects.put([Buffer.from(json ?? 'null')], { transient: true }).object;
  const records = leaving.map(({ version, json, ...record }) => ({
    ...record,
    value: version === null ? null : { version, object: stored(json) },
  }));
  const manifest = { records, ...(withheld.length > 0 && { withheld: withheld.length }) };
  return rows.length > 0 ? { manifest, withheld } : null;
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

/** Gives warnings. */
export function loadRecords({ records, withheld }: RecordsManifest, draft: Draft): string[] {
  const home = stayingHome(draft);
  const coming = records.filter(({ bucket }) => !home.has(bucket));
  for (const bucket of new Set(coming.map((record) => record.bucket))) draft.queue(NOTE_ARRIVAL, bucket, 0);
  let conflicts = 0;
  for (const { value, ...record } of coming) {
    const json = value && draft.objects.readAll(value.object).toString();
    const row = { ...record, version: value?.version ?? null, json };
    if (deletesValue(draft, row)) draft.leaveNoTrace();
    if (joinRecord(draft, draft.queue.bind(draft), row) && record.bucket === itemBucket('project')) conflicts++;
  }
  const warnings: string[] = [];
  if (conflicts > 0)
    warnings.push(
      `Both sides changed ${count(conflicts, 'item')} of LangGraph's store. \`get\` gives the later value, and \`conflicts()\` the other.`,
    );
  if (withheld)
    warnings.push(
      `The save came without ${count(withheld, 'value')} of your program's store or buckets, since a secret was found there. What is here may be older, or missing. \`quicksave export --dry-run\` on the machine that made it lists them.`,
    );
  return warnings;
}
