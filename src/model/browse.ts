// A project's history, a page at a time.
import type { Effect } from './effect.js';
import type { Save, SaveKind } from './save.js';
import type { CompactionBoundary, Turn } from './turn.js';

export interface Card {
  save: Save;
  /** Its nearest ancestors that have not expired or been removed. */
  follows: string[];
  /** How many compactions it is the first to hold. */
  compactions: number;
  /** The outside effects that it is the first save after. */
  effects: Effect[];
}

export interface CardQuery {
  /** The `next` of the page before. */
  after?: string;
  /** 50 by default, and 500 at most. */
  limit?: number;
  /** Every word must be in the save's name, message, branch or machine, or in the prompt or reply of its turn. */
  text?: string;
  agent?: string;
  only?: SaveKind | 'named' | 'passed' | 'failed' | 'effects';
}

export interface CardPage {
  /** Newest first. */
  cards: Card[];
  next: string | null;
  head: string | null;
  /** Every slot's name, by its save's id. */
  slots: Record<string, string>;
}

export interface TurnPage {
  /** Oldest first. */
  turns: Turn[];
  boundaries: CompactionBoundary[];
  /** Set where the last turn is shown as it stands now, though the save was taken before it got that far. */
  isLastTurnAhead: boolean;
}

/** One turn, or the last of several where the conversation is long. */
export interface UsagePoint {
  turn: number;
  /** What the turn's last request sent. Null where the agent did not say. */
  contextTokens: number | null;
  /** From the start of the conversation, subagents included. */
  tokens: number;
  usd: number;
}

export interface UsageSeries {
  points: UsagePoint[];
  /** The turns that a compaction came after. */
  compactions: number[];
  /** Whether some of the money is worked out from tokens, since the agent recorded no cost. */
  isEstimate: boolean;
}
