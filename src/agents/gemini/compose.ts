// Writes neutral messages as a session of Gemini CLI's own.
import { randomUUID } from 'node:crypto';
import type { NewSession, Placement } from '../../model/agent.js';
import type { Message, PairedCall } from '../../model/step.js';
import { sha256 } from '../../store/blocks.js';
import { placeRecords } from '../placing.js';
import type { Fields } from '../records.js';
import { claimProjectFolder } from './project-folders.js';
import { justUpdated, LAYOUT } from './restore.js';

/** A resume would silently drop a prompt that starts with one of these. */
const DROPPED_START = /^(?=\s*([/?]|<(hook|session)_context>))/;

function toolCallFor({ id, name, input, output, isError }: PairedCall, timestamp: string): Fields {
  const result = [{ functionResponse: { id, name, response: isError ? { error: output } : { output } } }];
  return { id, name, args: input, status: isError ? 'error' : 'success', timestamp, result, resultDisplay: output };
}

function recordFor(message: Message): Fields {
  const common = { id: randomUUID(), timestamp: message.at };
  if (message.role === 'user')
    return { ...common, type: 'user', content: [{ text: message.text.replace(DROPPED_START, 'The user wrote: ') }] };
  const toolCalls = message.calls.map((call) => toolCallFor(call, message.at));
  return { ...common, type: 'gemini', content: message.text, ...(toolCalls.length > 0 && { toolCalls }) };
}

function recordsFor({ messages, launchFolder, title }: NewSession, sessionId: string): unknown[] {
  const now = new Date().toISOString();
  const header = { sessionId, projectHash: sha256([launchFolder]), startTime: now, lastUpdated: now, kind: 'main' };
  // Gemini CLI writes its own on a resume. Until then, this is all that says where the session was started.
  const text = `<session_context>\n- **Workspace Directories:**\n  - ${launchFolder}\n</session_context>`;
  const surroundings = { id: randomUUID(), timestamp: now, type: 'user', content: [{ text }] };
  return [{ ...header, summary: title }, surroundings, ...messages.map(recordFor), justUpdated()];
}

export function placeNew(session: NewSession): Placement {
  const placement = placeRecords(LAYOUT, session, (id) => recordsFor(session, id));
  const write = (): void => {
    claimProjectFolder(session.launchFolder);
    placement.write();
  };
  return { ...placement, write };
}
