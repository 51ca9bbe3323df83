import { randomBytes } from 'node:crypto';
import { type Spend, totalSpend } from '../../model/spend.js';
import type { Database } from '../../store/database.js';
import { folderOfRun } from './identity.js';
import type { RecordKinds } from './tables.js';

export type Recorded<Kind extends keyof RecordKinds> = RecordKinds[Kind] & {
  id: string;
  /** Its place among all the records that this store has. Clocks are not compared, since records come from other machines. */
  place: number;
  /** False for one that came in a save file. */
  isOwn: boolean;
};

/** The sittings, spend, failures and verdicts of one run. Each write is durable on return. */
export class RunRecords {
  constructor(
    private readonly store: Database,
    readonly run: string,
  ) {}

  /** Oldest first. */
  all<Kind extends keyof RecordKinds>(kind: Kind): Recorded<Kind>[] {
    const query =
      'SELECT id, rowid AS place, is_own AS isOwn, data FROM run_records WHERE run = ? AND kind = ? ORDER BY rowid';
    return this.store
      .all<{ id: string; place: number; isOwn: number; data: string }>(query, this.run, kind)
      .map(({ id, place, isOwn, data }) => ({
        ...(JSON.parse(data) as RecordKinds[Kind]),
        id,
        place,
        isOwn: isOwn === 1,
      }));
  }

  /** Those since the run last ended for good, so that a person who starts it again gives it a fresh chance. */
  inThisTry<Kind extends keyof RecordKinds>(kind: Kind): Recorded<Kind>[] {
    const sittings = this.all('sitting');
    const lastEnded = sittings.findLastIndex(({ ending }) => ending && ending.outcome !== 'partial');
    const from = sittings[lastEnded + 1]?.place ?? Number.POSITIVE_INFINITY;
    return this.all(kind).filter(({ place }) => place >= from);
  }

  /** The sessions, since then, of other runs in a folder of this name: in another worktree, or before git put the draft back. */
  sessionsOfKin(since: string): string[] {
    const query = `SELECT run, data ->> 'session' AS session FROM run_records WHERE kind = 'spend' AND run != ? AND data ->> 'at' >= ?`;
    return this.store
      .all<{ run: string; session: string | null }>(query, this.run, since)
      .flatMap(({ run, session }) => (folderOfRun(run) === folderOfRun(this.run) && session) || []);
  }

  add<Kind extends keyof RecordKinds>(kind: Kind, data: RecordKinds[Kind]): string {
    const id = randomBytes(12).toString('hex');
    this.store.run('INSERT INTO run_records VALUES (?, ?, ?, 0, 1, ?)', id, this.run, kind, JSON.stringify(data));
    return id;
  }

  update<Kind extends keyof RecordKinds>(kind: Kind, id: string, change: Partial<RecordKinds[Kind]>): void {
    const merge = `UPDATE run_records SET revision = revision + 1, data = ? WHERE id = ?`;
    const row = this.store.get<{ data: string }>('SELECT data FROM run_records WHERE id = ? AND kind = ?', id, kind);
    this.store.run(merge, JSON.stringify({ ...JSON.parse(row?.data ?? '{}'), ...change }), id);
  }

  spend(): Spend {
    return totalSpend(this.all('spend'));
  }
}
