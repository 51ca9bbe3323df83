import type { AgentAdapter } from '../../model/agent.js';
import { callingSession, findById, openFile, originOf, projectSessions, sidecars } from './find.js';
import { configFolder } from './layout.js';
import { ClaudeCodeReader } from './reader.js';
import { place, unsafeReason } from './restore.js';
import { redact } from './rewrite.js';

export const claudeCode: AgentAdapter = {
  name: 'claude-code',
  title: 'Claude Code',
  localPaths: /(^|\/)(\.claude\/(settings\.local\.json|\.credentials\.json)|\.claude\.json(\.backup.*)?)$/i,
  policyPaths: /(^|\/)(CLAUDE(\.local)?\.md$|\.claude(-plugin)?(\/(?!worktrees\/)|$))/i,
  folder: configFolder,
  sessions: projectSessions,
  callingSession,
  findById,
  openFile,
  sidecars,
  origin: originOf,
  reader: (sink, state) => new ClaudeCodeReader(sink, state),
  redact,
  unsafeReason,
  place,
};
