import type { Effect } from './effect.js';
import type { HookSession, Pin } from './hook.js';
import type { Layer } from './layers.js';
import type { MemoryChanges } from './memory.js';
import type { Missing, Plan } from './plan.js';
import type { FileChange, LeftOut, OnProgress, SaveSummary } from './save.js';
import type { SecretFilter } from './secrets.js';
import type { Draft, ObjectId, Objects, Schema } from './storage.js';

export interface BucketContext {
  root: string;
  /** Tells this worktree from the others that share the store. */
  worktree: string;
  /** This worktree's folder for caches, or null while the project has no store. */
  cacheFolder: string | null;
  draft: Draft;
  plan: Plan;
  onProgress: OnProgress;
}

export interface CaptureChoices {
  /** A session id or file that the user chose. */
  session?: string;
  /** The session whose hook is saving, and how far it has got. */
  hook?: { session: HookSession; pin: Pin | null };
  /** Project paths that a command is about to destroy. Ignored files under them get more room. */
  endangered?: readonly string[];
}

export interface CaptureContext<Manifest> extends BucketContext, CaptureChoices {
  /** This bucket in each parent of the new save. */
  parents: { manifest: Manifest; createdAt: string }[];
  /** This bucket in the save that is about to be loaded, if one is. */
  loading: Manifest | null;
  /** Whether the save was made in this store, and not just copied into it. */
  isOwnSave(id: string): boolean;
  /** Project paths to treat as if they were not there. */
  overlook: readonly string[];
}

export interface Captured<Manifest> {
  manifest: Manifest;
  summary: Partial<SaveSummary>;
  skipped: LeftOut[];
  marks: string[];
  warnings: string[];
  /** Whether it holds anything that earlier saves do not. */
  isNews(): boolean;
  /** Set where the capture is short of what it should hold. It is stored as JSON, and later given to `complete`. */
  shortfall?: unknown;
  /** Queues what needs the save's id. Runs only if the save is kept. */
  kept?(saveId: string): void;
  /** Makes whatever the manifest relies on outside the store last. Runs only if the save is kept. */
  secure?(): Promise<void>;
  /** Runs once the present is known to be in a save: a new one, or the head. */
  saved?(): void;
}

export interface Completed<Manifest> extends Pick<Captured<Manifest>, 'manifest' | 'summary' | 'marks'> {
  /** The marks that the bucket gave the save before. */
  earlierMarks: string[];
}

/** A git remote of the repository in `folder`, as it was at the last fetch. */
export interface Origin {
  folder: string;
  name: string;
  /** The commit of each branch. */
  tracked: ReadonlyMap<string, string>;
  /** Its default branch, if that is known. */
  trunk: string | undefined;
  /** Whether the history of these commits has all that the asker relies on the branches for. */
  isEnough(tips: readonly string[]): Promise<boolean>;
}

export interface TravelContext extends BucketContext {
  saveId: string;
  savedAt: string;
  layers: ReadonlySet<Layer>;
  full: boolean;
  include: readonly string[];
  /** Whether commits go even if they hold secrets. */
  includeCommits: boolean;
  /** Nothing will leave, so what would be refused is only warned of. */
  isPreview: boolean;
  /** Whether the memories that the user has for all projects go too. */
  userMemory: boolean;
  secrets: SecretFilter;
  /** The commits whose history a fresh clone of a git remote would have now. An export asks nobody. */
  askOrigin?(origin: Origin): Promise<string[]>;
  /** The save's ancestors that came from elsewhere. `manifest` reads this bucket in one, or gives null. */
  copiesBefore(): { id: string; machine: string; at: string; manifest(): unknown }[];
}

export interface Travelling<Manifest> {
  manifest: Manifest;
  summary: Partial<SaveSummary>;
  withheld: LeftOut[];
  /** What was never part of the save, by rule. */
  ignored: LeftOut[];
  /** Paths that the save lacks, and that travel because the user named them. */
  added?: string[];
  commits: number;
  warnings: string[];
}

export interface LoadChoices {
  paths: readonly string[];
  keepHead: boolean;
  /** The user agrees to the permission mode and scheduled prompts of a session from elsewhere. */
  asSent?: boolean;
  onConflict: 'refuse' | 'merge' | 'replace';
  /** Set where a new session takes the place of the save's own. */
  newSession?: {
    agent: string;
    brief: string;
    /** For the conversation before the brief. Null for a session that holds the brief alone. */
    budgetTokens: number | null;
  };
  /** Hears, even in a dry run, of each file that the load will write, or with null, delete. */
  foresee?(path: string, object: ObjectId | null): void;
}

export interface Ancestor<Manifest> {
  id: string;
  /** False if the save was made in this store, and so may hold more than ever travelled. */
  isCopy: boolean;
  manifest: Manifest;
}

export interface LoadContext<Manifest> extends BucketContext, LoadChoices {
  saveId: string;
  savedAt: string;
  /** The save came from a file, so it is untrusted and may not know of the work here. */
  foreign: boolean;
  /** A safety save puts back every path that it names, ignored or not. */
  isSafety: boolean;
  /** The save whose load this one takes back, if it is an undo. */
  undoes: string | null;
  /** Whether the save descends from one that was made or loaded here. */
  sharesHistory: boolean;
  present: Manifest | null;
  /** This bucket in the save's ancestors that the store holds, nearest first. */
  ancestors(): Iterable<Ancestor<Manifest>>;
  /** This bucket in the nearest save that both this worktree and the save descend from. */
  commonAncestor(): Ancestor<Manifest> | null;
  /** A save's id, and those of all its ancestors. */
  lineageOf(id: string): ReadonlySet<string>;
  /** The ids of the saves that this worktree descends from. */
  ours(): ReadonlySet<string>;
  parentsOf(id: string): readonly string[];
  /** This bucket in one save, if the store holds it. */
  saveNamed(id: string): Ancestor<Manifest> | null;
  /** This bucket in the saves of either side's history that came from elsewhere. */
  copiesHere(): Iterable<Manifest>;
  /** The files that buckets planned before this one will change. */
  changes: readonly FileChange[];
  /** The folder that the user is in, which a load does not remove. */
  currentFolder: string;
  /** Project paths to treat as if they were not there. */
  overlook: readonly string[];
  /** Lasts until the load ends. */
  scratchFolder: string;
  dryRun: boolean;
  /** Has this run when the load ends, however it ends. */
  defer(release: () => Promise<void>): void;
}

/** How a conversation was rewritten for an agent. */
export interface Conversion {
  from: string;
  budgetTokens: number;
  estimatedTokens: number;
  /** Whether it starts from a compaction. */
  isCompacted: boolean;
  shortened: { outputs: number; inputs: number; texts: number };
  dropped: { turns: number; messages: number; reasoning: number; attachments: number };
}

/** What a bucket has to tell the user about a load. */
export interface LoadReport {
  session: { agent: string; id: string } | null;
  resume: string[];
  resumeIn: string | null;
  conversion: Conversion | null;
  changes: FileChange[];
  /** Changed files that instruct an agent or run commands. */
  policyChanges: string[];
  /** The custom buckets whose values go back with the files. */
  changedBuckets: string[];
  conflicts: string[];
  /** Set where the load checks out another branch. Null for a detached HEAD. */
  branch: { from: string | null; to: string | null } | null;
  missing: Missing[];
  /** What was done to the outside world after the save, and stays done. */
  effectsSince: Effect[];
  memories: MemoryChanges;
  warnings: string[];
}

export interface LoadPlan<Manifest, Journal> {
  report: Partial<LoadReport>;
  /** False when the bucket already is as the save has it. */
  changesAnything: boolean;
  /** True when the project's files will be the save's, so that the next save descends from it. */
  movesHead: boolean;
  /** The present, widened to hold all that the load will overwrite. */
  safety: Manifest | null;
  /** All that `apply` needs, as JSON: it is stored, so that a killed load can be finished. */
  journal: Journal;
  /** Objects that the journal needs and no manifest holds. */
  keep: ObjectId[];
  /** Steps that only add, and so need no journal. */
  prepare?(): Promise<void>;
}

export interface ApplyContext extends BucketContext {
  /** True when finishing a load that was killed. */
  recovering: boolean;
}

export interface FileDiff extends FileChange {
  /** A unified diff, or null for content that is binary or too large to show. */
  patch: string | null;
}

export interface DiffOptions {
  patches: boolean;
  /** Says whether a file, of which it gets both versions, is given a patch. */
  mayShow?(path: string, versions: ObjectId[]): boolean;
}

export interface SaveDetails {
  files: { path: string; change: string; staged: boolean }[];
  missing: LeftOut[];
  sessionFiles: { name: string; size: number }[];
  warnings: string[];
}

export interface SweepContext<Manifest> extends BucketContext {
  /** This bucket in each save that stays, newest first. */
  kept(): Iterable<{ saveId: string; manifest: Manifest }>;
  isKept(object: ObjectId): boolean;
}

/** One kind of saved state. Capture, load and export loop over buckets and name none. */
export interface Bucket<Manifest = unknown, Journal = unknown> {
  name: string;
  /** The newest manifest version that this build reads. */
  version: number;
  schema: Schema;
  layers: readonly Layer[];
  /** The half of a load that `--only` counts it in. */
  part: 'files' | 'conversation';
  /** What a save without this bucket is taken to hold. Without it, a load of such a save leaves the bucket alone. */
  empty?: Manifest;
  capture(context: CaptureContext<Manifest>): Promise<Captured<Manifest> | null>;
  /** The manifest with its shortfall made good; `wait` if that cannot be done yet, and null if it never can. */
  complete?(
    manifest: Manifest,
    shortfall: unknown,
    context: BucketContext,
  ): Promise<Completed<Manifest> | 'wait' | null>;
  /** Throws unless a manifest from a save file is well formed and safe. */
  check(manifest: unknown, objects: Objects): Promise<void>;
  /** Each version that the save has of the wanted project files, so that an export can learn which values are secret. */
  versionsOf?(
    manifest: Manifest,
    isWanted: (path: string) => boolean,
    context: BucketContext,
  ): Promise<{ path: string; object: ObjectId }[]>;
  travel(manifest: Manifest, context: TravelContext): Promise<Travelling<Manifest>>;
  /** Fills derived tables for a save that has just arrived. */
  arrive?(manifest: Manifest, context: BucketContext & { saveId: string }): void;
  /** Fills derived tables afresh, from the saves that are whole. */
  reindex?(context: Omit<SweepContext<Manifest>, 'isKept'>): void;
  /** Checks everything and changes nothing. */
  planLoad(manifest: Manifest, context: LoadContext<Manifest>): Promise<LoadPlan<Manifest, Journal>>;
  /** Safe to repeat. */
  apply(journal: Journal, context: ApplyContext): Promise<Partial<LoadReport>>;
  describe(manifest: Manifest): Partial<SaveDetails>;
  diff?(from: Manifest, to: Manifest, context: BucketContext & DiffOptions): Promise<FileDiff[]>;
  /** Whether the manifest alone keeps alive something outside the store, such as a commit on no branch. */
  isLastHold?(manifest: Manifest, context: BucketContext): Promise<boolean>;
  /** Lets go of whatever it keeps for saves that are gone. */
  sweep?(context: SweepContext<Manifest>): Promise<void>;
  /** Problems with what the saves rely on outside the store. They come together, since they share most of it. */
  verify?(context: Omit<SweepContext<Manifest>, 'isKept'>): Promise<{ saveId: string; fault: string }[]>;
}
