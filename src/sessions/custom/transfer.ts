import {
  type FileLayout,
  pathsFor,
  placeFile,
  placeRecords,
  transcriptIn,
  unsafeSessionReason,
} from '../../agents/placing.js';
import { recordsIn } from '../../agents/records.js';
import { mapPaths, type RecordRules, redact } from '../../agents/rewrite.js';
import { sessionAt, UUID } from '../../agents/session-files.js';
import { readingBy } from '../../agents/step-reader.js';
import { type AgentTransfer, type NewSession, type Placement, TRANSCRIPT } from '../../model/agent.js';
import type { Step } from '../../model/step.js';
import { readBlocks } from '../../store/blocks.js';
import { Context } from './context.js';
import { moveName, transcriptPath } from './layout.js';
import { customDecoder, header, type SessionRecord, stepsOf } from './records.js';

/** `native` may hold the content blocks of any of the model APIs. */
const RECORD_RULES: RecordRules = {
  toolData: ['input', 'args', 'arguments'],
  nestedJson: ['arguments'],
  isSigned: ({ type }) => type === 'thinking',
  isOpaque: ({ key, container }) =>
    key === 'data'
      ? ['base64', 'image', 'redacted_thinking'].includes(container?.type ?? '')
      : key === 'encrypted_content' || key === 'thoughtSignature',
};

function* context(transcript: () => Iterable<Buffer>): Generator<Step> {
  const live = new Context();
  for (const record of recordsIn(transcript())) live.take(record);
  if (live.summary !== null) yield { type: 'compaction', trigger: null, summary: live.summary };
  for (const { message, at } of live.entries) yield* stepsOf(message).map((step) => ({ ...step, at }));
}

function* recordsOf({ title, root, messages }: NewSession): Generator<SessionRecord> {
  yield header(title, root);
  for (const message of messages) {
    const { text, at } = message;
    const calls = message.role === 'assistant' ? message.calls : [];
    const asked = calls.length > 0 && { calls: calls.map(({ id, name, input }) => ({ id, name, input })) };
    yield { type: 'message', at, role: message.role, text, ...asked };
    for (const { id, output, isError } of calls) yield { type: 'message', at, role: 'tool', id, text: output, isError };
  }
}

export function customTransfer(folderOf: (root: string) => string): AgentTransfer {
  // The folder is found afresh each time, since a load can make a repository, and so move the store.
  const layoutFor = (root: string): FileLayout => {
    const findById = (id: string) => sessionAt(transcriptPath(folderOf(root), id), id);
    return {
      reader: readingBy(customDecoder).reader,
      resumeCommand: () => [],
      findById,
      pathFor: (id) => transcriptPath(folderOf(root), id),
      readAt(id) {
        const path = findById(id)?.path;
        return path === undefined ? null : { path, blocks: readBlocks(path) };
      },
    };
  };
  const named = (placement: Placement, root: string, name: string | null): Placement => ({
    ...placement,
    write() {
      placement.write();
      if (name !== null) moveName(folderOf(root), name, placement.id);
    },
  });
  return {
    context,
    redact: (name, bytes, secrets) => redact(RECORD_RULES, name, bytes, secrets),
    unsafeReason: (session) => unsafeSessionReason(session, UUID),
    place(session, root, seed) {
      const mapped = () => mapPaths(RECORD_RULES, TRANSCRIPT, transcriptIn(session), pathsFor(session, { root }));
      return named(placeFile(layoutFor(root), session, { root, seed }, mapped), root, session.facts.title);
    },
    placeNew: (session) =>
      named(
        placeRecords(layoutFor(session.root), session, () => recordsOf(session)),
        session.root,
        session.title,
      ),
  };
}
