import type { NewEntry, TraceEntry } from '../../model/trace.js';

export interface RunInitOptions {
  title: string;
  owner?: string;
  mode?: string;
  /** By default, from the folder's name. */
  runId?: string;
  /** Fills the gaps in a folder that is there already. Nothing is overwritten. */
  force?: boolean;
}

export interface RunCheck {
  /** As it was given. */
  dir: string;
  ok: boolean;
  warnings: string[];
  failures: string[];
}

/** A run's folder, named from the folder that the project was opened in. It may lie outside any project. */
export interface RunFolders {
  /** Ends with a check. */
  init(dir: string, options: RunInitOptions): Promise<RunCheck & { created: string[] }>;
  trace(dir: string, entry: Omit<NewEntry, 'actor'> & { actor?: string }): Promise<{ file: string; entry: TraceEntry }>;
  /** The three files that are enough to carry on from. */
  resume(dir: string): Promise<{ dir: string; files: { name: string; text: string }[] }>;
  check(dir: string): Promise<RunCheck>;
  /** Makes and checks a run in a temporary folder. */
  selfCheck(): Promise<Pick<RunCheck, 'ok' | 'failures'>>;
}
