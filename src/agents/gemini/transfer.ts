import { type AgentTransfer, TRANSCRIPT } from '../../model/agent.js';
import { unsafePathReason } from '../../model/paths.js';
import { unsafeSessionReason } from '../placing.js';
import { redact } from '../rewrite.js';
import { placeNew } from './compose.js';
import { context } from './context.js';
import { ORIGINAL } from './find.js';
import { place, RECORD_RULES } from './restore.js';

/** `--resume` would take a number or `latest` for a place in its list, and a folder is named after the id. */
const SESSION_ID = /^(?!(\d+|latest|chats|tool-outputs|memory|logs|checkpoints)$)\w[\w-]{0,99}$/i;

function isFileName(name: string): boolean {
  const isSidecar = /^(subagents|tool-outputs|session)\/./.test(name) && unsafePathReason(name) === null;
  return isSidecar || name === TRANSCRIPT || name === ORIGINAL;
}

export const geminiTransfer: AgentTransfer = {
  context,
  redact: (name, bytes, secrets) => redact(RECORD_RULES, name, bytes, secrets),
  unsafeReason: (session) => unsafeSessionReason(session, SESSION_ID, isFileName),
  place,
  placeNew,
};
