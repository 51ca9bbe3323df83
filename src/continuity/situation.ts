import type { ActiveRun, BriefSection } from '../model/brief.js';
import type { SaveDetails } from '../model/bucket.js';
import type { Effect } from '../model/effect.js';
import type { StartCause } from '../model/hook.js';
import type { Recall } from '../model/memory.js';
import type { BriefNote } from '../model/note.js';
import type { Missing, Plan } from '../model/plan.js';
import type { FileChange, Save } from '../model/save.js';
import type { Turn } from '../model/turn.js';
import type { Conversation } from '../sessions/conversation.js';

/** `crash` is a new session after one that never ended; the others are `load --fresh`, `load --agent` and `brief`. */
export type Occasion = StartCause | 'crash' | 'fresh' | 'handover' | 'asked';

/** Where the person has most likely turned to something else, the brief is short. */
export const isCleanSlate = (occasion: Occasion): boolean => occasion === 'startup' || occasion === 'clear';

/** Turns of another session that the conversation does not have. */
export interface Elsewhere {
  agent: string;
  machine?: string;
  turns: Turn[];
}

/** All that a brief is made from. */
export interface Situation {
  occasion: Occasion;
  /** The conversation to carry on from. */
  conversation: Conversation | null;
  save: Pick<Save, 'workspace' | 'marks'> & Pick<SaveDetails, 'files'>;
  /** How the files differ from when the conversation last saw them. */
  changedSince: FileChange[];
  /** How the files differ from when the conversation began, by whoever's hand. */
  changedDuring?: FileChange[];
  /** Whether they differ from what the turn with the last check left. */
  isChangedSinceCheck?: boolean;
  /** The save that has the full brief, where this one is short. */
  fullBrief?: string;
  elsewhere?: Elsewhere[];
  /** The branch that the conversation was last on, where that is known. */
  earlierBranch?: string | null;
  /** Files that instruct the agent, and have changed since it read them. */
  policyChanges: FileChange[];
  /** An instruction file that the agent does not read by itself. */
  unreadInstructions?: string | null;
  effects: {
    /** Done by this conversation. */
    own: Effect[];
    /** Done in a future that a load has left behind. */
    abandoned: Effect[];
    inDoubt: Effect[];
  };
  /** Oldest first. */
  notes?: BriefNote[];
  /** Left out where there is no memory to recall. */
  recall?: Recall | null;
  run?: ActiveRun | null;
  plan: Plan;
  missing: Missing[];
  /** The newest save, where the work has gone back to an earlier one because that is damaged. */
  damagedSave?: string;
  /** How many secrets were taken out of the conversation on its way here. */
  redactions: number;
}

/** Writes a section in at most `room` characters. */
export type Writer = (room: number) => Pick<BriefSection, 'text' | 'isCut' | 'memoryIds'>;

/** Null where the section has nothing to say. */
export type Provider = (situation: Situation) => Writer | null;

/** Whether a resumed session can still see this line, in a brief since its last compaction. */
export function isAlreadyTold(
  line: string,
  { occasion, conversation }: Pick<Situation, 'occasion' | 'conversation'>,
): boolean {
  if (occasion !== 'resume' || !conversation) return false;
  const { briefings, boundaries } = conversation;
  return briefings.some(({ afterBoundary, text }) => afterBoundary === boundaries.length && text.includes(line));
}
