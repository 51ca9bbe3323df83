import type { McpServer } from './plan.js';

/** The MCP servers in a file, in the plan's terms. */
export interface FoundServers {
  file: string;
  servers: Record<string, McpServer>;
  /** The keys that the plan has no place for. */
  dropped: { key: string; reason: string }[];
}

/** What a person has given an agent for all projects. `name` is its path in the agent's own folder. */
export interface UserFile {
  kind: 'instructions' | 'skill';
  name: string;
}

export interface ServerChange {
  server: string;
  action: 'add' | 'update' | 'remove';
  /** In an update, the keys that change. Their old values are never given, since they may be credentials. */
  keys: { key: string; action: 'add' | 'update' | 'remove' }[];
  /** The entry as the plan has it, in the agent's own terms. Null for a removal. */
  entry: Record<string, unknown> | null;
}

export interface ServerEdit {
  changes: ServerChange[];
  warnings: string[];
  write(): void;
}

/** How an agent is installed and configured. Nothing here starts a program. */
export interface AgentSetup {
  program: string;
  /** The version of the program at this path, where its install shows it. */
  versionAt(path: string): string | null;
  userFiles(): UserFile[];
  /** The project file that lists its MCP servers. */
  serversFile: string;
  /** Other project files that list some, and win over that one. They are never written. */
  otherServersFiles?: readonly string[];
  /** Null if the file lists no servers in this agent's way. */
  readServers(file: string, bytes: Buffer, root: string): FoundServers | null;
  /** The user's own settings, where those may list servers for this project alone. */
  userSettingsFile?(): string;
  /** What would make `serversFile`, with these bytes in it, agree with a plan. All else in it stays. */
  editServers(root: string, bytes: Buffer, servers: Record<string, McpServer>): ServerEdit;
}
