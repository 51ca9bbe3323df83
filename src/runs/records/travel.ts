import type { BucketContext, TravelContext } from '../../model/bucket.js';
import { withoutSecrets } from '../../model/secrets.js';
import { folderOfRun } from './identity.js';
import { type PortableRecord, type RunRecordsManifest, SET_KEY } from './tables.js';

/** The keys whose values an agent or a command had a hand in. `findings` is a list, whose keys are numbers. */
const FREE_TEXT = /^(message|reason|cause|command|output|evidence|\d+)$/;

export function recordsForTravel({
  draft,
  worktree,
  secrets,
}: BucketContext & Pick<TravelContext, 'secrets'>): RunRecordsManifest {
  const ours = 'SELECT run FROM run_keys WHERE worktree = ?';
  const redact = (key: string, value: unknown): unknown =>
    typeof value === 'string' && FREE_TEXT.test(key) ? withoutSecrets(value, secrets) : value;
  const rows = draft.all<Omit<PortableRecord, 'data'> & { data: string }>(
    `SELECT id, run, kind, revision, data FROM run_records WHERE run IN (${ours}) ORDER BY rowid`,
    worktree,
  );
  return {
    runs: draft.all<{ run: string }>(ours, worktree).map(({ run }) => run),
    records: rows.map((row) => ({ ...row, data: JSON.parse(row.data, redact) })),
  };
}

export function mergeRecords({ runs, records }: RunRecordsManifest, { draft, worktree }: BucketContext): void {
  for (const run of runs) draft.queue(SET_KEY, worktree, folderOfRun(run), run);
  const merge = `INSERT INTO run_records VALUES (?1, ?2, ?3, ?4, 0, ?5)
    ON CONFLICT (id) DO UPDATE SET revision = ?4, data = ?5 WHERE revision < ?4 AND kind = ?3`;
  for (const { id, run, kind, revision, data } of records)
    draft.queue(merge, id, run, kind, revision, JSON.stringify(data));
}
