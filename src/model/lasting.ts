import type { BucketContext, LoadReport, TravelContext } from './bucket.js';
import type { Layer } from './layers.js';
import type { Envelope, LeftOut } from './save.js';
import type { Objects, Schema } from './storage.js';

export interface SaveContext extends BucketContext {
  save: Envelope;
  /** The save's id, and those of all its ancestors. */
  lineage(): ReadonlySet<string>;
}

export interface LastingLoadContext extends SaveContext {
  /** The saves that led to the present, or none if the loaded save shares no history with them. */
  presentLineage(): ReadonlySet<string>;
  /**
   * The ids of the sessions that will work on what was loaded, with null for the next one to start here.
   * Empty where only some paths are loaded.
   */
  sessions: readonly (string | null)[];
  /** The one of them that has the save's conversation, whole or rewritten. */
  heir: string | null;
}

interface LastingTravelContext extends SaveContext, Pick<TravelContext, 'secrets' | 'userMemory'> {
  /** Whether the save is the worktree's head, so that what has come since belongs with it. */
  isPresent: boolean;
}

export interface Carried<Manifest> {
  manifest: Manifest;
  withheld?: LeftOut[];
  /** How many memories it holds. */
  memories?: number;
}

/**
 * State that no load takes back. It is in no local save: an export carries it as it is then,
 * and a load merges that in.
 */
export interface LastingBucket<Manifest = unknown> {
  name: string;
  version: number;
  schema: Schema;
  layers: readonly Layer[];
  /** Hears of each save made in this worktree, and when its capture began. */
  saved?(saveId: string, beganAt: string, context: BucketContext): void;
  /** Null if there is nothing to carry. */
  travel(context: LastingTravelContext): Promise<Carried<Manifest> | null>;
  /** Throws unless a manifest from a save file is well formed. */
  check(manifest: unknown, objects: Objects): Promise<void>;
  /**
   * A pulled copy is as old as its last push. This adds what its machine has pushed with its other saves,
   * which may be older or newer. `own` is null if the copy had nothing to carry.
   */
  catchUp?(own: Manifest | null, others: Manifest[], save: Envelope): Promise<Manifest | null>;
  /** Hears of every load, with what a save file brought, if anything. Whatever it changes, it queues on the draft. */
  load?(arriving: Manifest | null, context: LastingLoadContext): Promise<Partial<LoadReport>>;
  /** For state outside the draft's reach. It runs last in a load, so it must be safe to repeat after a kill. */
  merge?(arriving: Manifest, options: { dryRun: boolean }): Promise<Partial<LoadReport>>;
  /** The objects that its tables refer to. */
  objects?(context: BucketContext): string[];
  /** The saves that its tables refer to. They do not expire. */
  saves?(context: BucketContext): string[];
  /** About how much its tables take, where that can be much. No expiry gives it back. */
  bytes?(context: BucketContext): number;
  /** Problems with the content of its tables. */
  verify?(context: BucketContext): Promise<string[]>;
}
