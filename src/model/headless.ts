// One turn of an agent with nobody at the keyboard.
import type { ModelRequest, ToolCall, Turn } from './turn.js';

export interface Permissions {
  /** What it may write: all of the project, some folders in it (absolute paths), or nothing. */
  writable: 'project' | { folders: string[] } | 'nothing';
  /** Whether a sandbox must leave the network open, as for an outside effect that the contract allows. */
  allowsNetwork: boolean;
}

export interface TurnRequest extends Permissions {
  prompt: string;
  /** The top of the project. */
  root: string;
  /** The session to carry on, or null for a new one. */
  resume: string | null;
  /** Null for the user's default. */
  model: string | null;
  /** The money that is left, for an agent that can hold itself to that. */
  budgetUsd: number | null;
}

export interface TurnProgress {
  /** Null until the agent has said. */
  session: string | null;
  /** Of this turn alone, its subagents included. */
  requests: ModelRequest[];
  /** What the agent says that the whole turn has cost, or null if it has not said. */
  reportedUsd: number | null;
}

export type Denial = Pick<ToolCall, 'id' | 'name' | 'target' | 'kind' | 'denied'>;

export interface TurnResult extends TurnProgress {
  /**
   * `limit`: a rate or usage limit, or an overloaded service. `outage`: the service is down, or out of reach.
   * `silent`: the watchdog stopped it. `budget`: it stopped itself at `budgetUsd`. `aborted`: the caller stopped it.
   */
  ending: 'finished' | 'error' | 'limit' | 'outage' | 'silent' | 'budget' | 'aborted';
  /** What its transcripts have of this turn, its subagents' included. */
  turns: Turn[];
  /** The calls that its permissions or its sandbox refused. */
  denials: Denial[];
  /** Its last message. */
  reply: string;
  /** The cause in a line or two, unless it finished. */
  message: string;
  /** When a limit lifts, where the agent has said. */
  retryAtMs: number | null;
}

export interface Traits {
  /** `enforced`: it holds itself to `budgetUsd`. `reported`: it records what each request cost. */
  cost: 'enforced' | 'reported' | 'none';
  /** Whether it runs commands only in a sandbox, or only those that its rules name. */
  isConfined: boolean;
  /** What it cannot enforce, in sentences for the user. */
  gaps: string[];
}

interface Launch {
  /** The prompt is not among them: it goes to stdin. */
  argv: string[];
  env?: Record<string, string>;
}

/** An error, as the agent's program tells of it. Never what the model said. */
export interface Trouble {
  message: string;
  /** Of the API's answer. */
  status?: number;
  isOverBudget?: boolean;
}

/** What an event of the agent's output says. Each field takes the place of what earlier events said. */
export interface Heard {
  session?: string;
  reply?: string;
  /** Null once the agent has got over it. */
  trouble?: Trouble | null;
  /** Whether the model has had its last word. */
  isFinished?: boolean;
  reportedUsd?: number;
  denials?: Denial[];
  retryAtMs?: number | null;
}

/** How to run one agent with nobody at the keyboard. */
export interface Headless {
  traits(permissions: Permissions): Traits;
  /** `scratch` is an empty private folder that lasts as long as the turn. */
  launch(request: TurnRequest, scratch: string): Launch;
  /** Called before the program starts. Gives a reader of the JSON lines that it prints. */
  listen(request: TurnRequest): (event: Record<string, unknown>, earlier: Heard) => Heard;
  /** For an agent that tells only on stderr that it is trying a request again: the cause, if this line does. */
  retryIn?(line: string): string | null;
}
