import type { RunFailure, Sitting, Verdict } from '../../model/run.js';
import type { Spend } from '../../model/spend.js';
import type { Schema } from '../../model/storage.js';
import type { Usage } from '../../model/turn.js';

export const RUN_RECORD_SCHEMA: Schema = {
  owner: 'run-records',
  migrations: [
    `CREATE TABLE run_keys (worktree TEXT NOT NULL, folder TEXT NOT NULL, run TEXT NOT NULL, PRIMARY KEY (worktree, folder));
     CREATE TABLE run_records (
       id TEXT NOT NULL UNIQUE, run TEXT NOT NULL, kind TEXT NOT NULL, revision INTEGER NOT NULL, is_own INTEGER NOT NULL,
       data TEXT NOT NULL);
     CREATE INDEX run_records_by_run ON run_records (run, kind);`,
  ],
  spared: ['run_keys', 'run_records'],
};

/** What one turn cost. It is brought up to date while the turn runs. */
interface TurnSpend extends Spend {
  at: string;
  agent: string;
  session: string | null;
  /** What the session had used before the turn. Null once the turn has ended and been counted in full. */
  before: Usage | null;
}

export interface RecordKinds {
  sitting: Sitting;
  spend: TurnSpend;
  failure: RunFailure;
  verdict: Verdict;
}

export type PortableRecord = {
  [Kind in keyof RecordKinds]: { id: string; run: string; kind: Kind; revision: number; data: RecordKinds[Kind] };
}[keyof RecordKinds];

export interface RunRecordsManifest {
  /** The keys of the worktree's runs. */
  runs: string[];
  records: PortableRecord[];
}

export const SET_KEY = 'REPLACE INTO run_keys VALUES (?, ?, ?)';
