import type { AgentAdapter } from '../../model/agent.js';
import { autoMemoryFolder } from './auto-memory.js';
import { callingSession, findById, openFile, projectSessions, sidecars } from './find.js';
import { configFolder, resumeCommand } from './layout.js';
import { reach } from './reach.js';
import { readerOf } from './reader.js';
import { tasksIn } from './tasks.js';

export const claudeCode: AgentAdapter = {
  name: 'claude-code',
  title: 'Claude Code',
  localPaths:
    /(^|\/)(\.claude\/(settings\.local\.json|\.credentials\.json|commands\/quicksave\.md)|\.claude\.json(\.backup.*)?)$/i,
  policyPaths: /(^|\/)(CLAUDE(\.local)?\.md$|\.claude(-plugin)?(\/(?!worktrees\/)|$))/i,
  instructionFiles: ['CLAUDE.md', '.claude/CLAUDE.md'],
  policyFiles: ['CLAUDE.md', 'CLAUDE.local.md', '.claude/CLAUDE.md', '.claude/settings.json'],
  wiring: async () => (await import('./wiring.js')).claudeCodeWiring,
  setup: async () => (await import('./setup.js')).claudeCodeSetup,
  transfer: async () => (await import('./transfer.js')).claudeCodeTransfer,
  headless: async () => (await import('./headless.js')).claudeCodeHeadless,
  folder: configFolder,
  memoryFolder: autoMemoryFolder,
  sessions: projectSessions,
  callingSession,
  findById,
  openFile,
  sidecars,
  reader: readerOf,
  isTranscript: (name) => name.endsWith('.jsonl') && !name.startsWith('session/tool-results/'),
  tasksIn,
  reach,
  writeLagMs: 1000,
  resumeCommand,
};
