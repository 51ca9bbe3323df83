import type { AgentSetup } from './agent-setup.js';
import type { Headless } from './headless.js';
import type { Pin, Wiring } from './hook.js';
import type { Redactor } from './secrets.js';
import type { Message, Step } from './step.js';
import type { Briefing, CompactionBoundary, ModelRequest, Passage, Task, TranscriptFacts, Turn } from './turn.js';

/** A session as it lies in an agent's own folder. */
export interface NativeSession {
  id: string;
  path: string;
  modifiedMs: number;
}

/** The name that a session's main file has inside a save. */
export const TRANSCRIPT = 'transcript.jsonl';

/** The absolute paths that a session's records were written under. */
export interface SessionOrigin {
  /** Every path that the project has had in this session. */
  roots: string[];
  home: string;
  agentFolder: string;
  /** The home folder of the machine that a hand-copied session was first recorded on. */
  earlierHome?: string;
  /** Where in the project the agent was started. */
  subfolder: string;
}

export interface SavedSession {
  id: string;
  origin: SessionOrigin;
  facts: TranscriptFacts;
  /** It has travelled, and the user has not agreed to its permission mode or to what it does by itself. */
  isUntrusted?: boolean;
  files: { name: string; read(): Iterable<Buffer> }[];
}

/** Receives each turn and boundary. One that is still growing comes again later under the same number. */
export interface TranscriptSink {
  turn?(turn: Turn): void;
  boundary?(boundary: CompactionBoundary): void;
  briefing?(briefing: Briefing): void;
  passage?(passage: Passage): void;
  /** Those that belong to no turn too. One with an `id` may come again. */
  request?(request: ModelRequest): void;
}

export interface TranscriptReader {
  /** Takes one line, or null for one too long to read. */
  line(bytes: Buffer | null): void;
  /** Settles links to lines that an earlier reader took, and gives the state for the next reader. */
  checkpoint(earlierBytes: () => Iterable<Buffer>): string;
  finish(): TranscriptFacts;
}

/** Where a saved session goes on this machine. */
export interface Placement {
  id: string;
  /** False when the agent already has exactly this conversation. */
  isNew: boolean;
  launchFolder: string;
  resume: string[];
  warnings?: string[];
  /** What would have let it act with no keystroke, and was left out. In words for the user. */
  leftOut?: string[];
  /** Safe to repeat. */
  write(): void;
  /** Sets up, after `write`, what only the agent's own program can. Gives warnings. */
  finish?(): Promise<string[]>;
}

/** A conversation that no agent has had in this form. */
export interface NewSession {
  messages: Message[];
  title: string;
  root: string;
  launchFolder: string;
  /** The same seed leads to the same place. */
  seed: string;
}

/** What an export or a load needs of an agent. */
export interface AgentTransfer {
  /** The steps that the agent would now send its model. A `compaction` among them takes the place of all before it. */
  context(transcript: () => Iterable<Buffer>): Iterable<Step>;
  redact(name: string, bytes: Iterable<Buffer>, secrets: Redactor): Iterable<Buffer>;
  /** Why the session may not be written here, or null if it may. */
  unsafeReason(session: SavedSession): string | null;
  /** Picks a place that overwrites nothing. The same `seed` leads to the same place. */
  place(session: SavedSession, root: string, seed: string): Placement;
  placeNew(session: NewSession): Placement;
}

/** How one kind of session is found, read and restored. */
export interface SessionFormat {
  name: string;
  title: string;
  /** The instruction files at the top of a project, of which it reads the first that is there. */
  instructionFiles: readonly string[];
  transfer(): Promise<AgentTransfer>;
  /** The agent's own folder on this machine. */
  folder(): string;
  /** The project's sessions, the most recently active first. */
  sessions(root: string): Iterable<NativeSession>;
  /** The session that started this process, if one did and it works on this project. */
  callingSession(root: string): NativeSession | null;
  findById(id: string): NativeSession | null;
  /** Where a title names one session: the one that loses it when another with that title is loaded. */
  holderOfTitle?(root: string, title: string): NativeSession | null;
  /** Null if the file is not one of this agent's transcripts. */
  openFile(path: string): NativeSession | null;
  /** For a session that is not one file of lines: brings a copy in that form up to date, and gives its path. Else null. */
  transcriptOf?(session: Pick<NativeSession, 'id' | 'path'>): string | null;
  /** The files that belong with the transcript, by their names inside a save. */
  sidecars(session: NativeSession, facts: Pick<TranscriptFacts, 'sidecarKeys'>): { name: string; path: string }[];
  reader(sink: TranscriptSink, state?: string): TranscriptReader;
  /** Whether a file with this name in a save is a transcript, such as a subagent's. */
  isTranscript(name: string): boolean;
  /** The to-do list, if the agent keeps it outside the transcript. */
  tasksIn(files: SavedSession['files']): Task[] | null;
  /** How many of the bytes written since a save complete it up to its pin. Null while they are not all there. */
  reach(pin: Pin, laterBytes: Iterable<Buffer>): number | null;
  /** How long after a hook the records that it is about may come. */
  writeLagMs?: number;
  /** Set where the agent can type into a program that it keeps open, and no hook is told. */
  typesUnseen?: boolean;
  /** Empty where no command resumes it. */
  resumeCommand(id: string): string[];
}

/** All that Quicksave knows of one agent. */
export interface AgentAdapter extends SessionFormat {
  /** Project paths with this agent's credentials and permission grants. */
  localPaths: RegExp;
  /** Project paths that instruct or configure this agent. */
  policyPaths: RegExp;
  /** The settings files that `init` writes in, and that people also edit and commit. */
  sharedSettings?: readonly string[];
  /** The files at the top of a project that it reads as instructions or settings. */
  policyFiles: readonly string[];
  wiring(): Promise<Wiring>;
  setup(): Promise<AgentSetup>;
  headless(): Promise<Headless>;
  /** Where it keeps notes of its own on a repository, if it does. */
  memoryFolder?(mainCheckout: string): string;
}
