import type { AgentAdapter } from '../../model/agent.js';
import { readingBy } from '../step-reader.js';
import { decoder } from './decoder.js';
import { callingSession, findById, openFile, projectSessions } from './find.js';
import { transcriptOf } from './flatten.js';
import { codexHome, resumeCommand } from './layout.js';
import { isSessionFileName, sidecars } from './subagents.js';

export const codex: AgentAdapter = {
  name: 'codex',
  title: 'Codex',
  localPaths: /(^|\/)\.codex\/(auth\.json|\.credentials\.json)$/i,
  policyPaths: /(^|\/)(AGENTS(\.override)?\.md$|\.(codex|agents)(\/|$))/i,
  sharedSettings: ['.codex/hooks.json', '.codex/config.toml'],
  instructionFiles: ['AGENTS.override.md', 'AGENTS.md'],
  policyFiles: ['AGENTS.md', 'AGENTS.override.md'],
  wiring: async () => (await import('./wiring.js')).codexWiring,
  setup: async () => (await import('./setup.js')).codexSetup,
  transfer: async () => (await import('./transfer.js')).codexTransfer,
  headless: async () => (await import('./headless.js')).codexHeadless,
  folder: codexHome,
  sessions: projectSessions,
  callingSession,
  findById,
  openFile,
  transcriptOf,
  ...readingBy(decoder),
  sidecars,
  isTranscript: isSessionFileName,
  typesUnseen: true,
  resumeCommand,
};
