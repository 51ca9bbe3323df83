// The neutral form of an agent's hooks.
import { QuicksaveError } from './errors.js';

/** Every text that Quicksave puts into a conversation starts like this, so that it is never taken for the user's. */
export const OUR_TEXT = '[Quicksave]';

/** How the brief after a compaction goes on from there. */
export const AFTER_COMPACTION = 'The conversation was compacted.';

/** A hook gives up, and lets the agent go on, after this long. */
export const HOOK_DEADLINE_MS = 8000;

/** Names a file. `doctor` sets it, and a hook that sees it only reports there whether it could use the store. */
export const PROBE_VARIABLE = 'QUICKSAVE_PROBE';

export function outOfTime(): QuicksaveError {
  const hint = 'Run `quicksave save` by hand: it has no deadline, and later saves build on it.';
  return new QuicksaveError('out-of-time', `It did not finish within ${HOOK_DEADLINE_MS / 1000} seconds.`, hint);
}

export interface CallStart {
  id: string;
  /** True for a call by a subagent, which the session's own transcript does not have. */
  isSubagent: boolean;
  /** Whether the agent can put a question to the user, in the run of its session that began then. */
  canAsk(sinceMs: number): boolean;
  use:
    | { type: 'shell'; command: string; isPowerShell?: boolean }
    /** Or one of the agent's own tools that calls a service. `files` are sent along. */
    | { type: 'mcp'; server: string; tool: string; input: unknown; files?: string[] }
    /** One of the agent's own tools that deletes `paths`, or else the worktree. */
    | { type: 'removal'; tool: string; paths?: string[] }
    | null;
  /** Set where no hook is sure to report its end. */
  hasNoEnd?: boolean;
  /** Set where the agent tells of it only afterwards, so that it can be recorded but not stopped. */
  hasRun?: boolean;
}

export interface CallEnd {
  id: string;
  isSubagent: boolean;
  /**
   * `unknown`: it was cut short. `running`: it goes on in the background. `not-run`: the agent says that it was refused.
   * `unseen`: no hook saw it end, so it was either of these last two.
   */
  outcome: 'succeeded' | 'failed' | 'running' | 'unknown' | 'not-run' | 'unseen';
  /** The id under which the end of a `running` call will be reported, where that is not its own. */
  task?: string;
  exitCode: number | null;
  output: string;
}

export type StartCause = 'startup' | 'resume' | 'clear' | 'compact';

export type Fork = 'whole' | 'part' | null;

export type HookDetail =
  /** A fork may leave out the last turns, unless it is `whole`. */
  | { type: 'session-start'; cause: StartCause; fork: Fork }
  /**
   * `finished` is the background calls whose end the prompt reports. `text` is empty unless a person wrote it.
   * `leftCalls` are those that a rewind has taken out of the conversation, where the agent says.
   */
  | { type: 'prompt'; text: string; finished: CallEnd[]; leftCalls?: string[] }
  | { type: 'before-call'; call: CallStart }
  /** With `isInterrupted`, the user has ended the turn, and no other hook will say so. */
  | { type: 'after-calls'; calls: CallEnd[]; isInterrupted?: boolean }
  /** `reply` is null where an error or the user ended the turn. */
  | { type: 'turn-end'; reply: string | null; hasSubagents: boolean; isInterrupted?: boolean }
  | { type: 'before-compaction' }
  /** The agent is putting files back by its own means, for a session that it does not name. */
  | { type: 'own-undo' }
  /** The agent has taken its conversation back to before a record, and its transcript does not show that yet. */
  | { type: 'own-rewind'; firstLeft: string }
  | { type: 'session-end'; isCleared: boolean; leftCalls?: string[] };

export interface HookSession {
  agent: string;
  id: string;
  transcript: string;
  /** The agent's process, where it says. */
  pid: number | null;
  /** The program that shows the session, where that process is a daemon which outlives it. */
  screen?: string;
}

export type HookEvent = HookDetail & {
  /** The agent's own name for the event. */
  name: string;
  session: HookSession;
  /** Where the agent's shell is now. */
  folder: string;
  model: string | null;
  promptId: string | null;
};

export interface HookReply {
  toModel?: string;
  toUser?: string;
  /** Stops the call, with this as the reason. With `canAsk`, the agent asks the user whether to run it. */
  ask?: string;
  canAsk?: boolean;
}

export function tellModel(reply: HookReply, text: string): void {
  reply.toModel = reply.toModel === undefined ? text : `${reply.toModel}\n\n${text}`;
}

export function tellUser(reply: HookReply, line: string): void {
  reply.toUser = reply.toUser === undefined ? line : `${reply.toUser}\n${line}`;
}

/** How far a conversation had got when a hook ran. The agent may not have written that much yet. */
export type Pin =
  | { at: 'call'; id: string }
  | { at: 'results'; ids: string[] }
  | { at: 'reply'; ending: string | null; promptId: string | null };

/** How far a transcript has been searched for a compaction, and whether the next one has had its brief already. */
export interface CompactionWatch {
  offset: number;
  isForeseen: boolean;
}

/** All that the hook of an ordinary tool call needs of an agent. It must stay quick to load. */
export interface HookDialect {
  agent: string;
  /** The folder that the agent was started in. */
  launchFolder(): string | null;
  /** Null for an event that Quicksave has no use for. Throws if the input is not a hook's. */
  read(input: string, eventName: string): HookEvent | null;
  /** Who hears what a hook says at this event. A brief that the model would not hear waits for a hook where it does. */
  audience(eventName: string): 'both' | 'user' | 'nobody';
  write(reply: HookReply, eventName: string): string;
  /** Set where the agent can go from one session to another in the same process, and tell no hook. */
  hasOneSessionAtATime?: boolean;
  /** Set where the agent never looks in the main checkout for the wiring of a linked worktree. */
  isWiredPerCheckout?: boolean;
  /** Whether the settings in this folder call Quicksave. */
  isWired(root: string): boolean;
  /** For an agent with no hook after a compaction. It is asked at each prompt, and after each call. */
  watchCompaction?(event: HookEvent, last: CompactionWatch | null): CompactionWatch & { isBriefDue: boolean };
  /** Makes the programs in `folder` available to the agent's shell, if it has none of their name. */
  offerPrograms?(folder: string): void;
  /** For an agent whose shell may be unable to write the store. Commands typed there go through a relay. */
  sandbox?: {
    /** The call that this process is part of, if it is in the agent's shell. */
    callId(): string | null;
    /** The variables by which a process is known to be working for this session. */
    variablesFor(session: HookSession): Record<string, string>;
  };
}

export interface WiringReport {
  /** The project paths that were made or changed. */
  changed: string[];
  warnings: string[];
}

/** An agent's entry for `quicksave mcp`. Each change gives the files that it changed. */
export interface OwnServer {
  isRegistered(mainCheckout: string): boolean;
  register(mainCheckout: string, launcher: string): Promise<string[]>;
  unregister(mainCheckout: string): Promise<string[]>;
}

/** Puts Quicksave into an agent's settings for a project, and takes it out again. */
export interface Wiring {
  settingsPath: string;
  /** Where it reads a project's skills, if that is not `.agents/skills`. */
  skillsFolder?: string;
  /** For an agent that obeys an ignore file beside its wiring: the folder above, where ours goes instead. */
  ignoresIn?: string;
  /** Left out where `install` registers the server too. */
  ownServer?: OwnServer;
  /** The project paths that now hold our wiring and nothing that people would share. Git is told to ignore them. */
  owned(root: string): string[];
  /** What the user has yet to approve in the agent before it runs our hooks. Quicksave never does that for them. */
  approvals?(root: string, worktree?: string): string[];
  /** Whether Quicksave's plugin is switched on for this project. */
  hasPlugin?(root: string): boolean;
  install(root: string, launcher: string): WiringReport;
  /** Gives the project paths that it changed. */
  remove(root: string): string[];
  /** What the user will have to do after `remove`. It is asked first. */
  removalWarnings?(root: string): string[];
  /** What in the settings would keep a hook from firing, there or in a `worktree` that relies on them. */
  problems(root: string, worktree?: string): string[];
  /** The hooks that are missing beside others that fire, as after an upgrade. Asked only where there are no problems. */
  gaps?(root: string, worktree: string): string[];
  /** The shell command that the settings in `checkout` give for the start of a session, with input for it. */
  startHook(checkout: string, root: string): { command: string; input: string; env: Record<string, string> } | null;
  /** Starts the agent so that it runs its start hooks and leaves, without calling a model, if it has such a way. */
  dryStart?: readonly string[];
  /** What to check if no hook fires then, where the usual advice on a settings file does not fit. */
  ifSilent?: string;
}
