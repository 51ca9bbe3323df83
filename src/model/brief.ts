export type SectionId =
  | 'policy'
  | 'contract'
  | 'instructions'
  | 'effects'
  | 'tasks'
  | 'notes'
  | 'failures'
  | 'files'
  | 'elsewhere'
  | 'progress'
  | 'memory'
  | 'lacks';

export interface BriefSection {
  id: SectionId;
  title: string;
  text: string;
  /** True if the budget left no room for all of it. */
  isCut: boolean;
  /** The memories in it, if any. */
  memoryIds?: string[];
}

export interface Brief {
  text: string;
  sections: BriefSection[];
}

/** What a brief says of the run that is under way. Null where its files do not say. */
export interface ActiveRun {
  /** From the top of the project. */
  path: string;
  title: string;
  objective: string | null;
  stopCondition: string | null;
  currentStep: string | null;
}

/** What Quicksave told an agent at the start of a context, and what the project's rules were then. */
export interface RequestSnapshot {
  at: string;
  /** `startup`, `resume`, `clear`, `compact` or `crash`; `load` for the notice of one; `prompt` for memories recalled with one. */
  occasion: string;
  /** The worktree's head at the time. */
  save: string | null;
  sections: { id: string; characters: number; isCut: boolean }[];
  memoryIds: string[];
  policyFingerprint: string | null;
  planFingerprint: string | null;
  model: string | null;
}
