import type { LeftOut } from '../../model/save.js';

export interface ReportOptions {
  /** A save, or a run's folder. For a run, and by default, the present is saved first. */
  of?: string;
  /** An existing file is replaced only if it is a report. */
  output: string;
}

export interface ReportResult {
  file: string;
  bytes: number;
  /** The id of the save whose files it shows. */
  save: string;
  /** The run's folder, for a report of one. */
  run: string | null;
  /** The files whose changes are not shown. */
  withheld: LeftOut[];
  redactions: number;
  warnings: string[];
}
