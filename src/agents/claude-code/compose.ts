// Writes neutral messages as a session of Claude Code's own.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { type NewSession, type Placement, TRANSCRIPT } from '../../model/agent.js';
import { ACKNOWLEDGEMENT, type Message } from '../../model/step.js';
import { placeRecords } from '../placing.js';
import type { Fields } from '../records.js';
import { findById } from './find.js';
import { folderNameFor, pathOf, projectsFolder, resumeCommand } from './layout.js';

function messagesFor(message: Message): Fields[] {
  if (message.role === 'user') return [{ role: 'user', content: message.text }];
  const { text, calls } = message;
  const reply = {
    id: `msg_${randomUUID().replaceAll('-', '')}`,
    role: 'assistant',
    // With no model named, a resume uses the one that this machine is set to.
    ...(text === ACKNOWLEDGEMENT && { model: '<synthetic>' }),
    stop_reason: calls.length > 0 ? 'tool_use' : 'end_turn',
    usage: { input_tokens: 0, output_tokens: 0 },
    content: [
      ...(text === '' ? [] : [{ type: 'text', text }]),
      ...calls.map(({ id, name, input }) => ({ type: 'tool_use', id, name, input })),
    ],
  };
  const results = calls.map(({ id, output, isError }) => ({
    role: 'user',
    content: [{ type: 'tool_result', tool_use_id: id, content: output, is_error: isError }],
  }));
  return [reply, ...results];
}

function* recordsFor({ messages, launchFolder: cwd }: NewSession, sessionId: string): Generator<Fields> {
  let parentUuid: string | null = null;
  for (const neutral of messages) {
    for (const message of messagesFor(neutral)) {
      const uuid = randomUUID();
      yield {
        type: message.role,
        uuid,
        parentUuid,
        isSidechain: false,
        sessionId,
        cwd,
        timestamp: neutral.at,
        message,
      };
      parentUuid = uuid;
    }
  }
}

export function placeNew(session: NewSession): Placement {
  const pathFor = (id: string, launchFolder: string): string =>
    pathOf(TRANSCRIPT, join(projectsFolder(), folderNameFor(launchFolder)), id);
  return placeRecords({ pathFor, findById, resumeCommand }, session, (id) => recordsFor(session, id));
}
