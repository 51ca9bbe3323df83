// What an agent's records say, in no agent's terms. Turns are built from steps, and so is a conversation for another agent.
import type { Goal, ModelRequest, Task, ToolCall, TranscriptFacts, Turn } from './turn.js';

/** The answer that Quicksave writes under a brief, so that a new session does not end on an unanswered message. */
export const ACKNOWLEDGEMENT = 'I have read the brief, and will carry on from it.';

export interface CallStep {
  type: 'call';
  id: string;
  name: string;
  input: Record<string, unknown>;
  kind?: ToolCall['kind'];
  /** What it is aimed at, where no usual key of `input` says. */
  target?: string;
  /** The files that it writes if it succeeds. By default, the target of an `edit`. */
  files?: string[];
  typed?: string;
  /** Where it runs, where no usual key of `input` says. */
  folder?: string;
}

export interface ResultStep {
  type: 'result';
  id: string;
  output: string;
  isError: boolean;
  /** The user or a rule said no, so it never ran. */
  isDenied?: boolean;
  /** The user stopped it, perhaps after it had acted. */
  isStopped?: boolean;
}

export type Step = { at?: string | null } & (
  | CallStep
  | ResultStep
  /** A prompt that `follows` the same thing as an earlier one takes its place, and that of all between them. */
  | { type: 'prompt'; text: string; follows?: string | null; isAutomatic?: boolean; isDelegated?: boolean }
  /** The prompt that `follows` this was taken back, with all after it. Null takes back the rewind. */
  | { type: 'rewind'; follows: string | null }
  /** Said by the user while a turn ran. */
  | { type: 'remark'; text: string }
  /** Put in by Quicksave. A prompt that starts with `OUR_TEXT` counts as one too. */
  | { type: 'briefing'; text: string }
  | { type: 'reply'; text: string; isFinal: boolean }
  /** Adds to the turn's usage. The model is by default the session's. One that `isAside` did not send the conversation. */
  | ({ type: 'usage'; isAside?: boolean } & Pick<ModelRequest, 'usage'> & Partial<ModelRequest>)
  | { type: 'tasks'; tasks: Task[] }
  | { type: 'goal'; goal: Goal | null }
  | { type: 'compaction'; trigger: string | null; summary: string }
  | { type: 'end'; status: Exclude<Turn['status'], 'open'>; failure?: string | null }
  /** The call has left a subagent running. With no call, that subagent has ended. */
  | { type: 'subagent'; id: string; callId: string | null }
  /** Something that only its own agent can use. */
  | { type: 'omitted'; what: 'reasoning' | 'attachment' }
  /** The first `launchFolder` counts, and the last of each of the others. */
  | { type: 'about'; facts: Partial<Pick<TranscriptFacts, 'model' | 'title' | 'launchFolder' | 'unknownVersion'>> }
);

/** Reads one agent's records in order. `state` is stored as JSON at each save, so it must stay small. */
export interface Decoder<State> {
  initial(): State;
  /** Assumes nothing of a record's shape, and may be started in the middle of a transcript. */
  decode(record: Record<string, unknown>, state: State): Step[];
}

/** Its id is unique, its id and name are legal in every model API, and its output is never empty. */
export interface PairedCall {
  id: string;
  name: string;
  input: Record<string, unknown>;
  output: string;
  isError: boolean;
}

/**
 * One message of a conversation that any agent can take. The first is the user's, and times never go back.
 * None is empty: a user's has text, and an assistant's has text or calls.
 */
export type Message = { text: string; at: string } & ({ role: 'user' } | { role: 'assistant'; calls: PairedCall[] });
