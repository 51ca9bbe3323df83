// A load is planned as a list of steps, each with its state before and after. A step runs only from its
// "before", so the list can be run again after a kill without touching anything that was edited since.
import type { Head } from '../git/commits.js';
import type { Content, StagedPath } from '../manifest.js';

export interface FileStep {
  path: string;
  before: Content | null;
  after: Content | null;
  /** Set where `after` is not in the store, because git can give it again. */
  checkout?: { repository: string; commit: string };
}

export interface IndexState {
  entries: StagedPath['entries'];
  intentToAdd: boolean;
  skipWorktree: boolean;
  assumeUnchanged: boolean;
}

export interface IndexStep {
  /** Relative to its repository. */
  path: string;
  before: IndexState;
  after: IndexState;
}

export interface HeadStep {
  before: Head;
  after: Head;
  /** A branch to create, or to fast-forward from `from`. */
  branch: { name: string; commit: string; from: string | null; upstream: string | null } | null;
}

export interface RepositorySteps {
  path: string;
  head: HeadStep;
  index: IndexStep[];
}

/** Joins a run's history with the save's. */
export interface RunStep {
  run: string;
  /** Of the file, which is by default the trace. */
  name?: string;
  /** The trace as the save has it. */
  saved: Extract<Content, { type: 'file' }> | null;
  /** The line that records the load. */
  entry: string;
  /** Whether the load changes the run's other files. */
  isChanged: boolean;
}

export interface WorkspaceJournal {
  files: FileStep[];
  /** Folders that stay even if the load empties them. */
  keepFolders: string[];
  repositories: RepositorySteps[];
  /** New files from another machine, which this one's rules may ignore. */
  arrivals: string[];
  runs?: RunStep[];
}

export function sameHead(a: Head, b: Head): boolean {
  return a.commit === b.commit && a.branch === b.branch;
}

export function entriesKey(entries: IndexState['entries']): string {
  return entries.map(({ mode, oid, stage }) => `${mode} ${oid} ${stage}`).join();
}

export function sameIndexState(a: IndexState, b: IndexState): boolean {
  const sameFlags =
    a.intentToAdd === b.intentToAdd && a.skipWorktree === b.skipWorktree && a.assumeUnchanged === b.assumeUnchanged;
  return sameFlags && entriesKey(a.entries) === entriesKey(b.entries);
}
