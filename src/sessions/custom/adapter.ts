import { readingBy } from '../../agents/step-reader.js';
import type { SessionFormat } from '../../model/agent.js';
import { CUSTOM_AGENT } from '../../model/custom-session.js';
import { openFile, sessionNamed, sessionsIn } from './layout.js';
import { customDecoder } from './records.js';

/** Sessions that programs record through the library. They are resumed by those programs, and by no command. */
export function customSessions(folderOf: (root: string) => string): SessionFormat {
  return {
    name: CUSTOM_AGENT,
    title: 'a program that uses the library',
    instructionFiles: [],
    transfer: async () => (await import('./transfer.js')).customTransfer(folderOf),
    folder: () => '',
    sessions: (root) => sessionsIn(folderOf(root)),
    callingSession: () => null,
    findById: () => null,
    openFile,
    holderOfTitle: (root, title) => sessionNamed(folderOf(root), title),
    ...readingBy(customDecoder),
    resumeCommand: () => [],
  };
}
