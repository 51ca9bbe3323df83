import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { type Placement, TRANSCRIPT } from '../../model/agent.js';
import { writeNewFile } from '../../store/new-file.js';
import { folderNameFor, idFrom, pathOf, projectsFolder, resumeCommand } from './layout.js';

/** The brief is the session's first message, so it reaches the model even where no hook is set up. */
export function placeFresh(brief: string, launchFolder: string, seed: string): Placement {
  const id = idFrom(`fresh ${seed}`);
  const path = pathOf(TRANSCRIPT, join(projectsFolder(), folderNameFor(launchFolder)), id);
  const write = (): void => {
    if (existsSync(path)) return;
    const shared = { isSidechain: false, sessionId: id, cwd: launchFolder, timestamp: new Date().toISOString() };
    const opening = { ...shared, type: 'user', uuid: randomUUID(), parentUuid: null };
    const content = [{ type: 'text', text: 'I have read the brief, and will carry on from it.' }];
    const records = [
      { ...opening, message: { role: 'user', content: brief } },
      {
        ...shared,
        type: 'assistant',
        uuid: randomUUID(),
        parentUuid: opening.uuid,
        message: { role: 'assistant', model: '<synthetic>', stop_reason: 'end_turn', content },
      },
    ];
    writeNewFile(path, [Buffer.from(records.map((record) => `${JSON.stringify(record)}\n`).join(''))]);
  };
  return { id, isNew: true, launchFolder, resume: resumeCommand(id), write };
}
