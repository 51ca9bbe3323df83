// The neutral form of a conversation. Every agent's records are read into it.

export interface ToolCall {
  id: string;
  name: string;
  /** What the call was aimed at, in a line: a command, a path, a query. */
  target: string;
  status: 'done' | 'failed' | 'open';
}

export interface Usage {
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
}

/** One prompt, and all that the agent did about it. */
export interface Turn {
  /** Counts from 1. */
  number: number;
  prompt: string;
  reply: string;
  toolCalls: ToolCall[];
  /** Files that the agent's editing tools wrote. */
  files: string[];
  usage: Usage;
  status: 'completed' | 'interrupted' | 'failed' | 'open';
  startedAt: string | null;
  endedAt: string | null;
}

/** A point where the agent replaced its history with a summary. */
export interface CompactionBoundary {
  number: number;
  /** The number of turns begun before it. */
  afterTurn: number;
  trigger: string | null;
  summary: string;
  at: string | null;
}

export interface TranscriptFacts {
  turns: number;
  boundaries: number;
  messages: number;
  /** Messages after the last broken link in the chain: all that the agent is sure to find. */
  reachableMessages: number;
  lastMessageId: string | null;
  badLines: number;
  /** Reasoning blocks that the model's API would reject for want of a signature. */
  unsignedReasoning: number;
  midCall: boolean;
  title: string | null;
  lastPrompt: string | null;
  /** The folder that the agent was started in. */
  launchFolder: string | null;
  /** Names by which the agent finds files kept outside the session's own folder. */
  sidecarKeys: string[];
}
