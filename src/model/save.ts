import type { ObjectId } from './storage.js';
import { count, shortId } from './text.js';

export type SaveKind = 'manual' | 'auto' | 'safety';

/** What made an autosave happen. */
export type Trigger =
  | 'init'
  | 'session-start'
  | 'prompt'
  | 'mid-turn'
  | 'before-destructive'
  | 'turn-end'
  | 'turn-failed'
  | 'interrupt'
  | 'own-undo'
  | 'before-compaction'
  | 'session-end'
  | 'checkpoint'
  | 'run';

/** The last test run before a save, if no edit came after it. */
export interface Check {
  runner: string;
  passed: boolean;
}

export interface LeftOut {
  path: string;
  reason: string;
}

/** How the reason starts for an ignored path that a save could not hold. */
export const IGNORED_AND = 'it is ignored, and ';

/** Even the names of ignored files stay on this machine. */
export function withoutIgnored(skipped: readonly LeftOut[]): LeftOut[] {
  return skipped.filter(({ reason }) => !reason.startsWith(IGNORED_AND));
}

/** What a list shows of a save without opening its manifests. Each bucket fills in its own keys. */
export interface SaveSummary {
  session: { agent: string; id: string; turns: number } | null;
  /** The start of the last prompt. */
  prompt: string | null;
  workspace: { branch: string | null; commit: string | null; changedFiles: number } | null;
  check: Check | null;
}

export interface Save extends SaveSummary {
  id: string;
  slot: string | null;
  kind: SaveKind;
  trigger: Trigger | null;
  parents: string[];
  createdAt: string;
  message: string | null;
  machine: string;
  /** True for a copy that came from a save file or a remote. */
  imported: boolean;
  /** What was under way when it was taken, such as `mid-call` or `mid-merge`. */
  marks: string[];
  skipped: LeftOut[];
}

interface SaveMetadata {
  id: string;
  parents: string[];
  kind: SaveKind;
  trigger?: Trigger;
  slot: string | null;
  message: string | null;
  machine: string;
  marks: string[];
  skipped: LeftOut[];
  summary: Partial<SaveSummary>;
  /** Present on a copy made for travel. */
  travel?: { layers: string[]; withheld: number; redactions: number };
}

export interface BucketRecord {
  version: number;
  /** The manifest, as JSON. */
  object: ObjectId;
  /** Set once the bucket has been cleared for travel, so that a build that does not know it may pass it on. */
  portable?: boolean;
}

export const ENVELOPE_MAGIC = 'quicksave';
export const ENVELOPE_VERSION = 1;

export interface Envelope {
  magic: typeof ENVELOPE_MAGIC;
  schemaVersion: number;
  timestamp: string;
  checksum: string;
  metadata: SaveMetadata;
  buckets: Record<string, BucketRecord>;
  /** In a save file: the parents of every ancestor, by id. */
  ancestry?: Record<string, string[]>;
  /** On a copy made for travel, by the machine that sent it. */
  signature?: Signature;
}

export interface Signature {
  /** What the signer calls itself. */
  machine: string;
  /** `ed25519:` and the public key. */
  key: string;
  value: string;
}

export interface Signer extends Omit<Signature, 'value'> {
  /** `own` is this machine. */
  trust: 'own' | 'trusted' | 'unknown';
}

export interface FileChange {
  path: string;
  change: 'added' | 'modified' | 'deleted';
}

export interface Progress {
  task: string;
  done: number;
  /** Null while the amount of work is unknown. */
  total: number | null;
}

export type OnProgress = (progress: Progress) => void;

export function filesLine({ branch, commit, changedFiles }: NonNullable<Save['workspace']>): string {
  if (branch === null && commit === null) return count(changedFiles, 'file');
  const base =
    commit === null ? `${branch}, before its first commit` : `${branch ?? 'a detached HEAD'} at ${shortId(commit)}`;
  return `${changedFiles === 0 ? 'no changes' : count(changedFiles, 'changed file')} on ${base}`;
}
