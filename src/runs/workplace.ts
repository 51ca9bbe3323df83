import type { Ledger } from '../effects/ledger.js';
import type { AgentAdapter } from '../model/agent.js';
import type { QueueItem } from '../model/queue.js';
import type { Redactor } from '../model/secrets.js';

/** What a run needs of the project that it works in. */
export interface Workplace {
  root: string;
  ledger: Ledger;
  /** Marks the processes that supervisors start in this worktree. */
  marker: string;
  /** Saves whatever is unsaved, with this session's conversation, and gives the head. */
  save(message: string, session?: QueueItem['session']): Promise<string>;
  /** The paths that differ from a save, and `HEAD` if that has moved. Null if the save is not here. */
  changesSince(save: string): Promise<string[] | null>;
  /** Fingerprints the present files, less those at paths that `isLeftOut`. It is the same on any machine. */
  fingerprint(isLeftOut: (path: string) => boolean): Promise<string>;
  isUncommittedWork(path: string): Promise<boolean>;
  /** Whether this process prints to the file. */
  isOwnOutput(path: string): boolean;
  /** Searches the project as an export does. Call it when something may have brought in a new secret. */
  learnSecrets(): Promise<void>;
  secrets(): Redactor;
  /** Tells the remotes of the ledger. Gives why one has not heard, if so. */
  tellRemotes(): Promise<string | null>;
  /** Why the hooks have failed since then, if they still do. */
  hookFailureSince(at: string): string | null;
  /** The command that stops the processes with this marker. */
  stopCommand(marker: string): string[];
  descends(save: string, ancestor: string): boolean;
  /** Whether the present does not descend from this save. */
  isRewoundPast(save: string): boolean;
  /** The session in which `agent` can carry an item's conversation on, converted if it was another's. Null if it is gone. */
  sessionFor(item: Pick<QueueItem, 'session' | 'save'>, agent: AgentAdapter): Promise<string | null>;
  /** Sets up the agent's hooks if need be, and gives what the user should know of that, and why it will not run them. */
  prepare(agent: AgentAdapter): Promise<{ notes: string[]; obstacle: string | null }>;
}
