import type { AgentAdapter } from '../../model/agent.js';
import { readingBy } from '../step-reader.js';
import { opencodeDecoder } from './decoder.js';
import { callingSession, findById, openFile, projectSessions, sidecars, transcriptOf } from './find.js';
import { dataFolder, resumeCommand } from './layout.js';

export const opencode: AgentAdapter = {
  name: 'opencode',
  title: 'opencode',
  localPaths:
    /(^|\/)(\.opencode\/(plugins\/quicksave\.js$|node_modules(\/|$))|opencode\/(mcp-)?auth\.json$|opencode(-[\w.-]+)?\.db(-wal|-shm)?$)/i,
  policyPaths: /(^|\/)(opencode\.jsonc?$|\.opencode(\/|$))/i,
  instructionFiles: ['AGENTS.md', 'CLAUDE.md'],
  policyFiles: ['opencode.json', 'opencode.jsonc'],
  wiring: async () => (await import('./wiring.js')).opencodeWiring,
  setup: async () => (await import('./setup.js')).opencodeSetup,
  transfer: async () => (await import('./transfer.js')).opencodeTransfer,
  headless: async () => (await import('./headless.js')).opencodeHeadless,
  folder: dataFolder,
  sessions: projectSessions,
  callingSession,
  findById,
  openFile,
  transcriptOf,
  ...readingBy(opencodeDecoder),
  sidecars,
  isTranscript: () => true,
  resumeCommand,
};
