import type { Proposal } from '../../memory/mining/proposal.js';
import type { Memory, MemoryDetails, MemoryExpiry, MemoryScope, MemoryType } from '../../model/memory.js';
import type { LeftOut } from '../../model/save.js';

export interface AddOptions {
  /** Names the subject. A memory of the same scope with the same title is superseded. */
  title?: string;
  type?: MemoryType;
  scope?: MemoryScope;
  /** The files that it is about, from the folder that the project was opened in. */
  files?: readonly string[];
  expires?: MemoryExpiry;
  /** A memory to supersede, whatever its title. */
  supersedes?: string;
  via?: 'command' | 'mcp';
}

export interface AddedMemory extends Memory {
  path: string | null;
  /** False if it was known already, and has only been confirmed. */
  isNew: boolean;
  superseded: Pick<Memory, 'id' | 'title'>[];
  /** Others that may be on the same subject. They were left as they are. */
  similar: Pick<Memory, 'id' | 'title'>[];
}

export interface EditOptions {
  /** By default it stays. An empty one is taken from the text. */
  title?: string;
  /** The memory as it was read. If it has changed since, the edit is refused. */
  was?: Pick<Memory, 'title' | 'body'>;
}

export interface ListOptions {
  scope?: MemoryScope;
  type?: MemoryType;
  /** The superseded and forgotten too. */
  all?: boolean;
}

export interface RecallOptions {
  limit?: number;
  /** The files being worked on, from the project's top. */
  files?: readonly string[];
}

export interface ImportOptions {
  /** For the notes that do not give their own. */
  scope?: MemoryScope;
}

export interface ImportResult {
  folder: string;
  added: Memory[];
  updated: Memory[];
  unchanged: number;
  skipped: LeftOut[];
}

/** Durable memory. A memory is named by its id, the start of that, its title or its file's name. */
export interface Memories {
  add(text: string, options?: AddOptions): Promise<AddedMemory>;
  /** The fresh before the stale, and the newest first. */
  list(options?: ListOptions): Promise<Memory[]>;
  /** Every memory that matches at all, best first. */
  search(text: string, options?: RecallOptions): Promise<Memory[]>;
  /** What an agent would be told unasked with this prompt: five at most, and none if none fits. */
  recall(text: string, options?: RecallOptions): Promise<Memory[]>;
  show(id: string): Promise<MemoryDetails>;
  /** Changes its words, and keeps its id and the rest of its file. The earlier text stays in history. */
  edit(id: string, text: string, options?: EditOptions): Promise<Memory>;
  /** It stays in history. */
  forget(id: string): Promise<Memory>;
  /** Brings back one that was forgotten or superseded. */
  restore(id: string): Promise<Memory>;
  /** Says that it is still true, so that it is no longer stale. */
  confirm(id: string): Promise<Memory>;
  /** Without a folder, takes the agent's own memory of this project. */
  import(folder?: string, options?: ImportOptions): Promise<ImportResult>;
  /** What past sessions suggest. */
  review(): Promise<Proposal[]>;
  accept(proposals: readonly string[]): Promise<Memory[]>;
  dismiss(proposals: readonly string[]): Promise<Proposal[]>;
}
