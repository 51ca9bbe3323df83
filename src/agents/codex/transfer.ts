import type { AgentTransfer } from '../../model/agent.js';
import { unsafeSessionReason } from '../placing.js';
import { redact } from '../rewrite.js';
import { UUID } from '../session-files.js';
import { placeNew } from './compose.js';
import { context } from './context.js';
import { place, RECORD_RULES } from './restore.js';
import { isSessionFileName } from './subagents.js';

export const codexTransfer: AgentTransfer = {
  context,
  redact: (name, bytes, secrets) => redact(RECORD_RULES, name, bytes, secrets),
  unsafeReason: (session) => unsafeSessionReason(session, UUID, isSessionFileName),
  place,
  placeNew,
};
