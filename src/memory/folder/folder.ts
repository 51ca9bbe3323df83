import type { MemoryScope } from '../../model/memory.js';
import type { Database } from '../../store/database.js';

export const INDEX_FILE = 'MEMORY.md';
export const IGNORE_FILE = '.gitignore';
/** The stamp of a folder that has been read only in part. */
export const UNFINISHED = 'unfinished';
export const MAX_NOTE_BYTES = 256 * 1024;

/** The repository that a folder of memories lies in. */
export interface FolderGit {
  /** The worktree's own HEAD, index and reflog. */
  gitFolder: string;
  /** Runs git at the worktree's top, and gives what it printed. Null if it failed. */
  ask(args: string[], input?: string): Promise<string | null>;
}

/** Where the memories of one scope lie as files. Each worktree has its own copy of the project's. */
export interface Folder {
  key: string;
  path: string;
  scope: MemoryScope;
  /** False for another worktree's, which is read and never written. */
  isOwn: boolean;
  git: FolderGit | null;
}

/** What was in a file when it was last read or written. */
export interface FileRecord {
  name: string;
  stamp: string;
  memory: string | null;
  revision: string | null;
  digest: string | null;
  claim: string | null;
  problem: string | null;
}

export interface FolderState {
  /** The last change to any memory that the files show. */
  written: number;
  size: number;
  stamp: string;
  /** How long git's log of HEAD was at the last look. */
  gitLog: number;
}

const COLUMNS = 'name, stamp, memory_id AS memory, revision, digest, claim, problem';

/** Drops the records of worktrees that are gone. Their memories stay. */
export function forgetFolders(store: Database, worktrees: ReadonlySet<string>): void {
  for (const table of ['memory_files', 'memory_folders'])
    store.run(
      `DELETE FROM ${table} WHERE folder LIKE 'worktree-%' AND folder NOT IN (SELECT value FROM json_each(?))`,
      JSON.stringify([...worktrees]),
    );
}

/** The store's record of one folder, by which an edit is told from a file that is merely behind. */
export class FolderRecord {
  constructor(
    private readonly store: Database,
    private readonly key: string,
  ) {}

  state(): FolderState {
    const query = 'SELECT written, size, stamp, git_log AS gitLog FROM memory_folders WHERE folder = ?';
    return this.store.get<FolderState>(query, this.key) ?? { written: 0, size: 0, stamp: 'none', gitLog: 0 };
  }

  update(changes: Partial<FolderState>): void {
    const { written, size, stamp, gitLog } = { ...this.state(), ...changes };
    this.store.run(
      'INSERT OR REPLACE INTO memory_folders VALUES (?, ?, ?, ?, ?)',
      this.key,
      written,
      size,
      stamp,
      gitLog,
    );
  }

  stamps(): Map<string, string> {
    // One string crosses from SQLite several times faster than ten thousand rows.
    const query = 'SELECT json_group_array(json_array(name, stamp)) AS json FROM memory_files WHERE folder = ?';
    return new Map(JSON.parse(this.store.get<{ json: string }>(query, this.key)?.json ?? '[]') as [string, string][]);
  }

  named(name: string): FileRecord | undefined {
    return this.store.get(`SELECT ${COLUMNS} FROM memory_files WHERE folder = ? AND name = ?`, this.key, name);
  }

  holding(memory: string): FileRecord | undefined {
    const query = `SELECT ${COLUMNS} FROM memory_files INDEXED BY memory_files_by_id WHERE memory_id = ? AND folder = ?`;
    return this.store.get(query, memory, this.key);
  }

  /** Files whose entries were erased. */
  orphans(): FileRecord[] {
    const query = `SELECT ${COLUMNS} FROM memory_files WHERE folder = ? AND memory_id NOT IN (SELECT id FROM memory_entries)
      AND memory_id IS NOT NULL`;
    return this.store.all(query, this.key);
  }

  withProblems(): FileRecord[] {
    return this.store.all(`SELECT ${COLUMNS} FROM memory_files WHERE folder = ? AND problem IS NOT NULL`, this.key);
  }

  /** Files that git keeps as they were, though their memories have moved on. */
  behind(): FileRecord[] {
    const query = `SELECT files.name, state FROM memory_files AS files JOIN memory_entries AS entries ON entries.id = files.memory_id
      WHERE folder = ? AND problem IS NULL AND files.revision != entries.revision
      AND (state != 'active' OR files.digest != (SELECT head.digest FROM memory_revisions AS head WHERE head.memory_id = entries.id AND head.id = entries.revision))`;
    return this.store.all<{ name: string; state: string }>(query, this.key).map(({ name, state }) => ({
      ...(this.named(name) as FileRecord),
      problem:
        state === 'active'
          ? 'holds an older text than its memory, and is not what is recalled'
          : `holds a memory that is ${state}`,
    }));
  }

  set({ name, stamp, memory, revision, digest, claim, problem }: FileRecord): void {
    const values = [this.key, name, stamp, memory, revision, digest, claim, problem];
    this.store.run('INSERT OR REPLACE INTO memory_files VALUES (?, ?, ?, ?, ?, ?, ?, ?)', ...values);
  }

  remove(name: string): void {
    this.store.run('DELETE FROM memory_files WHERE folder = ? AND name = ?', this.key, name);
  }
}
