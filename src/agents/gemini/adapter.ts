import { type AgentAdapter, TRANSCRIPT } from '../../model/agent.js';
import { readingBy } from '../step-reader.js';
import { decoder } from './decoder.js';
import { callingSession, findById, openFile, projectSessions, sidecars, transcriptOf } from './find.js';
import { geminiFolder, PROJECT_SETTINGS, resumeCommand } from './layout.js';

export const gemini: AgentAdapter = {
  name: 'gemini',
  title: 'Gemini CLI',
  localPaths: /(^|\/)\.gemini\/(oauth_creds|google_accounts|mcp-oauth-tokens|trustedFolders)\.json$/i,
  policyPaths: /(^|\/)(GEMINI\.md$|\.gemini(\/|$))/i,
  sharedSettings: [PROJECT_SETTINGS],
  instructionFiles: ['GEMINI.md'],
  policyFiles: ['GEMINI.md'],
  wiring: async () => (await import('./wiring.js')).geminiWiring,
  setup: async () => (await import('./setup.js')).geminiSetup,
  transfer: async () => (await import('./transfer.js')).geminiTransfer,
  headless: async () => (await import('./headless.js')).geminiHeadless,
  folder: geminiFolder,
  sessions: projectSessions,
  callingSession,
  findById,
  openFile,
  transcriptOf,
  ...readingBy(decoder),
  sidecars,
  isTranscript: (name) => name === TRANSCRIPT || /^subagents\/.*\.jsonl$/.test(name),
  resumeCommand,
};
