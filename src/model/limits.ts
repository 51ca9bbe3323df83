export const MIB = 1024 * 1024;
const GIB = 1024 * MIB;

/** What one save takes from the working tree. Each file past a limit is left out and named. */
export interface CaptureLimits {
  fileBytes: number;
  totalBytes: number;
  fileCount: number;
  /** How much one save reads of large files that no earlier save has read. Hooks set it, so as to stay quick. */
  freshBytes?: number;
  /** The save is made outside a sandbox, of files that were written inside it. So none of them may choose a program to run. */
  isForSandbox?: boolean;
}

/** Set for an MCP server that a sandboxed agent calls. */
export const SANDBOX_VARIABLE = 'QUICKSAVE_FOR_SANDBOX';

export const DEFAULT_CAPTURE_LIMITS: CaptureLimits = { fileBytes: 256 * MIB, totalBytes: 2 * GIB, fileCount: 200_000 };

/** What a save file may unpack to. Export and load check the same numbers. */
export const SAVE_FILE_LIMITS = {
  envelopeBytes: 64 * MIB,
  manifestBytes: 128 * MIB,
  /** In the envelope or one manifest, counted as commas and opening brackets. */
  jsonValues: 8_000_000,
  totalBytes: 16 * GIB,
  objectCount: 1_000_000,
  /** What git may hold in memory for one object of a pack. It streams larger files, and makes no deltas of them. */
  gitObjectBytes: 2 * GIB,
};

export const MAX_PLAN_BYTES = 64 * 1024;

/** What a conversation is cut down to for another agent. It leaves room to work in a window of 128,000 tokens. */
export const DEFAULT_BUDGET_TOKENS = 80_000;
export const MAX_BUDGET_TOKENS = 10_000_000;

/** A longer transcript line is kept, but handled as plain text and not as a record. */
export const MAX_LINE_BYTES = 32 * MIB;

/** Of a transcript's record or a run's file. Printing a value takes a stack frame for each level. */
export const MAX_JSON_DEPTH = 500;

/** Scans overlap by this much, so that a secret lying across two blocks is still seen. */
export const MAX_SECRET_BYTES = 20_000;

/** Each of the seven files of a run's folder. */
export const MAX_RUN_FILE_BYTES = 32 * MIB;
