// The neutral form of a conversation. Every agent's records are read into it.

export interface ToolCall {
  id: string;
  name: string;
  /** What the call was aimed at, in a line: a command, a path, a query. */
  target: string;
  status: 'done' | 'failed' | 'open';
  /** Left out for any other tool. The target of a `read` or an `edit` is a file; `delegate` starts a subagent. */
  kind?: 'read' | 'edit' | 'shell' | 'delegate';
  /** The target as it was written, where one short line does not hold it. */
  fullTarget?: string;
  /** The end of the output of a shell command or a failed call. */
  output?: string;
  /** The lines of the output that say what went wrong, where it tells of a failure. */
  error?: string;
  /** Where a shell command ran, if the agent says. */
  folder?: string;
  /** Set on a failed call that was never run, because the user or a rule said no. */
  denied?: true;
  /** Set on a failed call that was stopped, as by Esc. It may have run in part, or in full. */
  stopped?: true;
  /** Lines that it typed into a running program. */
  typed?: string;
}

/** An item on the agent's own to-do list. */
export interface Task {
  id: string;
  subject: string;
  status: 'pending' | 'in-progress' | 'completed';
}

/** What the user has told the agent to keep working toward. */
export interface Goal {
  objective: string;
  /** False while it is paused, blocked or out of budget. */
  isActive: boolean;
}

/** One that was left running in the background. */
export interface Subagent {
  id: string;
  task: string;
}

export interface Usage {
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  cacheWriteTokens: number;
}

/** One request to a model, as it is billed. */
export interface ModelRequest {
  /** The API's id for the reply, where the agent records one. Records that share it tell of one request. */
  id?: string;
  model: string | null;
  at: string | null;
  usage: Usage;
  /** A class of service with prices of its own, such as `priority`. */
  tier?: string;
  /** How many of `cacheWriteTokens` are kept for an hour, which costs more. */
  hourCacheTokens?: number;
  /** What the agent says that it cost. */
  usd?: number;
}

/** One prompt, and all that the agent did about it. */
export interface Turn {
  /** Counts from 1. */
  number: number;
  /** Without the files, skills and context that the agent wrapped it in. */
  prompt: string;
  reply: string;
  toolCalls: ToolCall[];
  /** Files that the agent's editing tools wrote. */
  files: string[];
  usage: Usage;
  requests?: ModelRequest[];
  /** The agent's own count for the session up to here, subagents included, where it wrote one in this turn. */
  totalSoFar?: { tokens: number; usd: number };
  /** The tokens that its last request sent, where the agent says. */
  contextTokens?: number;
  status: 'completed' | 'interrupted' | 'failed' | 'open';
  startedAt: string | null;
  endedAt: string | null;
  /** Set where the agent's own program wrote the prompt, as when a background task ends. */
  automatic?: true;
  /** Set where this is a subagent, and the agent that started it wrote the prompt. Such a turn is `automatic` too. */
  delegated?: true;
  /** What the user said while the turn ran: further messages, answers, and reasons for refusing a call. */
  remarks?: string[];
  /** The to-do list at the end of a turn that changed it. */
  tasks?: Task[];
  /** A plan that the user approved. */
  plan?: string;
  /** The addresses or ids of what it made elsewhere, such as pull requests and tickets. */
  created?: string[];
  /** Those that had not reported back, at the end of a turn in which one started or ended. */
  subagents?: Subagent[];
  /** What the agent's program said of the error that cut it off. */
  failure?: string;
  /** Set where it counts as `completed` only because its last message is text, and the agent does not say whether more follows. */
  mayGoOn?: true;
  /** How much of the end of `reply` came after the last tool call, where that is not all of it. */
  closingLength?: number;
  /** The message before the prompt. Turns share one where the user went back and asked again. */
  follows?: string;
}

/** Text that Quicksave put into the conversation. */
export interface Briefing {
  number: number;
  /** The numbers of turns and boundaries begun before it. */
  afterTurn: number;
  afterBoundary: number;
  text: string;
}

/** Something said or run, for search. */
export interface Passage {
  turn: number;
  kind: 'prompt' | 'reply' | 'call' | 'output' | 'summary';
  text: string;
  at: string | null;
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
  /** The last message that moved the work on, unlike the echo of `/exit`. Older saves lack it. */
  lastStepId?: string | null;
  model?: string | null;
  /** Until it is met or cleared. */
  goal?: Goal;
  /** Names what wrote it, where it has records that Quicksave does not understand. */
  unknownVersion?: string;
  /** What the first turn that was taken back `follows`, until a new prompt takes its place. */
  rewoundTo?: string;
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
