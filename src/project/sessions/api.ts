import type { Brief } from '../../model/brief.js';
import type { SessionCall, SessionMessage } from '../../model/custom-session.js';
import type { SaveOptions, SaveResult } from '../../saves/capture.js';
import type { CallOptions } from '../../store/call.js';

export interface SessionOpenOptions {
  /** Saves the files and the conversation when a turn starts or ends, and before a compaction. True by default. */
  autosave?: boolean;
}

export interface SnapshotOptions {
  /** The default is `request`. */
  occasion?: string;
  model?: string;
  /** The parts of the request, such as a brief's sections. Only their ids and sizes are kept. */
  sections?: readonly { id: string; text: string; isCut?: boolean; memoryIds?: string[] }[];
}

/** A conversation that your own loop records. Each write is on disk when its promise resolves. */
export interface Session {
  readonly name: string;
  /** Going back to an earlier save gives a new id, and the later conversation stays under the old one. */
  readonly id: string;
  /** If one of the messages is refused, none is recorded. A call that they move on from gets a result which says that its outcome is unknown. */
  append(...messages: SessionMessage[]): Promise<void>;
  /** Ends a turn that will get no final reply. */
  endTurn(status: 'interrupted' | 'failed'): Promise<void>;
  /** Puts a summary in the place of all but the last `keep` messages. The whole record stays, for `search` and the brief. */
  compact(summary: string, options?: { keep?: number; trigger?: string }): Promise<void>;
  /** Records what a request was made of, with fingerprints of the project's policy and plan. */
  snapshot(options?: SnapshotOptions): Promise<void>;
  /** What to send the model next: the last summary as a user's message, and all that has come since. */
  messages(): Promise<SessionMessage[]>;
  /** The calls that have no result yet, as after a crash. */
  openCalls(): Promise<SessionCall[]>;
  /** Where this conversation and the files stand now, for a system prompt. */
  brief(): Promise<Brief>;
  /** Saves the project with this conversation, whichever was last active. */
  save(options?: Omit<SaveOptions, 'session'> & CallOptions): Promise<SaveResult>;
}
