import type { AgentAdapter } from '../../model/agent.js';
import { readingBy } from '../step-reader.js';
import { piDecoder } from './decoder.js';
import { callingSession, findById, openFile, projectSessions } from './find.js';
import { agentFolder, resumeCommand } from './layout.js';

export const pi: AgentAdapter = {
  name: 'pi',
  title: 'pi',
  // The last is a session under `sessionDir`, which no load may rewind as if it were a file of the project.
  localPaths: /(^|\/)\.pi\/(extensions\/quicksave\.js|agent\/(auth|trust)\.json|.*T[\d-]{12}Z_[\w.-]+\.jsonl)$/i,
  policyPaths: /(^|\/)\.pi(\/|$)/i,
  instructionFiles: ['AGENTS.md', 'CLAUDE.md'],
  policyFiles: ['.pi/settings.json', '.pi/SYSTEM.md', '.pi/APPEND_SYSTEM.md'],
  wiring: async () => (await import('./wiring.js')).piWiring,
  setup: async () => (await import('./setup.js')).piSetup,
  transfer: async () => (await import('./transfer.js')).piTransfer,
  headless: async () => (await import('./headless.js')).piHeadless,
  folder: agentFolder,
  sessions: projectSessions,
  callingSession,
  findById,
  openFile,
  ...readingBy(piDecoder),
  resumeCommand,
};
