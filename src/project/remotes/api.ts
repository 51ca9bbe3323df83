import type { ErrorCode } from '../../model/errors.js';
import type { LeftOut, Save, Signer } from '../../model/save.js';
import type { RemoteKind } from '../../sync/backends/registry.js';
import type { Traffic } from '../../sync/traffic.js';
import type { TravelOptions } from '../travel.js';

export interface RemoteInfo {
  name: string;
  /** Without its password. */
  url: string;
  kind: RemoteKind;
  encrypted: boolean;
  /** Whether `once` keys and run leases are decided there. */
  authority: boolean;
  autoPush: boolean;
  pushedAt: string | null;
  /** Why the last automatic push failed, until a push succeeds. */
  pushError: string | null;
}

export interface RemoteSettings {
  /** Age public keys that may open it, besides this machine's. With these, a new remote needs no passphrase. */
  recipients?: readonly string[];
  authority?: boolean;
  autoPush?: boolean;
}

export interface RemoteAddOptions extends RemoteSettings {
  /** True by default. */
  encrypt?: boolean;
}

export interface PruneResult extends Traffic {
  remote: string;
  /** The heads, slots and machines that were taken off it. */
  dropped: string[];
  packsBefore: number;
  packsAfter: number;
}

export interface RemoteProblem {
  code: ErrorCode;
  message: string;
  hint: string;
}

/** Where a name is left out, the first remote is meant. */
export interface Remotes {
  /** Writes nothing to the remote. A failure to reach it is only a warning. */
  add(name: string, url: string, options?: RemoteAddOptions): Promise<RemoteInfo & { warnings: string[] }>;
  set(name: string, settings: RemoteSettings & { url?: string }): Promise<RemoteInfo>;
  list(): Promise<RemoteInfo[]>;
  /** The remote's content, and the saves that came from it, stay. */
  rm(name: string): Promise<RemoteInfo>;
  /** Deletes what no head or slot needs. `drop` first takes off this project's own heads or slots, or whole machines. */
  prune(name?: string, options?: { drop?: readonly string[] }): Promise<PruneResult>;
  /** Downloads and checks all that it holds, and keeps nothing. */
  verify(name?: string): Promise<{ remote: string; ok: boolean; saves: number; problems: RemoteProblem[] }>;
}

export interface PushOptions extends TravelOptions {
  remote?: string;
  /** One slot or save. Without it, the present is saved, and goes with all the slots. */
  save?: string;
  /** Counts on nothing that the remote has, which mends one that is damaged or was rolled back. */
  resend?: boolean;
}

export interface PushResult extends Traffic {
  remote: string;
  /** `name` is what other machines will call it. */
  pushed: { name: string; save: Save }[];
  withheld: LeftOut[];
  redactions: number;
  warnings: string[];
}

export interface PulledSave {
  /** `MACHINE/BRANCH` for a head, and `SLOT@MACHINE` for a slot. */
  name: string;
  kind: 'head' | 'slot';
  save: Save;
  signer: Signer;
  /** Whether this pull brought it, or brought news with it. */
  isNew: boolean;
  /** How it stands to this worktree's head, by ancestry. One that is `behind` is the head or an ancestor of it. */
  relation: 'ahead' | 'behind' | 'diverged' | 'unrelated';
  /** The command that loads it. */
  load: string[];
}

/** One slot, which two machines have moved. Both saves are here. */
export interface SlotConflict {
  slot: string;
  here: Save;
  there: Save;
  /** The command that joins theirs to the work here. */
  merge: string[];
}

export interface PullResult extends Traffic {
  remote: string;
  /** Every other writer's heads and slots, new or not. */
  saves: PulledSave[];
  conflicts: SlotConflict[];
  /** What was refused. The rest has arrived. */
  problems: RemoteProblem[];
  warnings: string[];
}
