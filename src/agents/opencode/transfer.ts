import { join } from 'node:path';
import {
  type AgentTransfer,
  type NewSession,
  type Placement,
  type SavedSession,
  TRANSCRIPT,
} from '../../model/agent.js';
import { pathsFor, transcriptIn, unsafeSessionReason } from '../placing.js';
import { mapPaths, type RecordRules, redact } from '../rewrite.js';
import { documentOf } from './compose.js';
import { context } from './context.js';
import { replay, type SessionDocument } from './document.js';
import { type Arrival, isTaken, isThere, placeByImport } from './import.js';
import { dataFolder, SESSION_ID, SUBAGENT_FILE, USUAL_FOLDER } from './layout.js';
import { sessionIdFrom } from './reissue.js';

/** Each takes a start of opencode. */
const MOST_SUBAGENTS = 5;

const RECORD_RULES: RecordRules = {
  toolData: ['input', 'metadata'],
  isSigned: ({ type, key }) => type === 'reasoning' && key === 'parts',
  inPlaceOfSigned(json, text) {
    const { id, sessionID, messageID } = JSON.parse(json) as Record<string, unknown>;
    return JSON.stringify({ id, sessionID, messageID, type: 'text', text });
  },
  isOpaque: ({ key, value, container }) =>
    key === 'url' ? container?.type === 'file' && value.startsWith('data:') : key === 'thoughtSignature',
};

function place(session: SavedSession, root: string, seed: string): Placement {
  const launchFolder = join(root, session.origin.subfolder);
  const here = { root, agent: { folder: dataFolder(), usual: USUAL_FOLDER } };
  const subagents = session.files.flatMap(({ name, read }) => {
    const id = SUBAGENT_FILE.exec(name)?.[1];
    return id === undefined ? [] : [{ id, read }];
  });
  const saved = replay(transcriptIn(session));
  let id = session.id;
  for (let attempt = 1; isTaken(id) && !isThere({ id, document: saved }, launchFolder); attempt++)
    id = sessionIdFrom(`${seed} ${session.id} ${launchFolder} ${attempt}`);

  const idOf = (old: string): string => (id === session.id && !isTaken(old) ? old : sessionIdFrom(`${id} ${old}`));
  const ids = new Map([[session.id, id], ...subagents.map((one): [string, string] => [one.id, idOf(one.id)])]);
  const paths = pathsFor(session, here, { names: [...ids] });
  const moved = (blocks: Iterable<Buffer>): SessionDocument =>
    replay(mapPaths(RECORD_RULES, TRANSCRIPT, blocks, paths));
  const lastSubagents = (): Arrival[] =>
    subagents.slice(-MOST_SUBAGENTS).map((one) => ({ id: ids.get(one.id) ?? one.id, document: moved(one.read()) }));
  const main = { id, document: paths.changesNothing ? saved : moved(transcriptIn(session)) };
  return placeByImport(main, lastSubagents, { root, launchFolder, isRestored: true });
}

function placeNew(session: NewSession): Placement {
  const main = { id: sessionIdFrom(`new ${session.seed}`), document: documentOf(session) };
  let attempt = 0;
  // The user may have gone on in the session that an earlier load made from the same seed.
  while (isTaken(main.id) && !isThere(main, session.launchFolder))
    main.id = sessionIdFrom(`new ${session.seed} ${++attempt}`);
  return placeByImport(main, () => [], { ...session, isRestored: false });
}

export const opencodeTransfer: AgentTransfer = {
  context,
  redact: (name, bytes, secrets) => redact(RECORD_RULES, name, bytes, secrets),
  unsafeReason: (session) =>
    unsafeSessionReason(session, SESSION_ID, (name) => name === TRANSCRIPT || SUBAGENT_FILE.test(name)),
  place,
  placeNew,
};
