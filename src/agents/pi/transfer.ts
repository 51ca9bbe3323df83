import { dirname, join } from 'node:path';
import { type AgentTransfer, type Placement, type SavedSession, TRANSCRIPT } from '../../model/agent.js';
import { untrusted } from '../../model/errors.js';
import { gathered, readBlocks } from '../../store/blocks.js';
import { splitLines } from '../../store/lines.js';
import { type FileLayout, pathsFor, placeFile, placeRecords, transcriptIn, unsafeSessionReason } from '../placing.js';
import { asLines, parseRecord } from '../records.js';
import { mapPaths, type RecordRules, redact } from '../rewrite.js';
import { readingBy } from '../step-reader.js';
import { entriesOf } from './compose.js';
import { context } from './context.js';
import { piDecoder } from './decoder.js';
import { findAt, findById } from './find.js';
import {
  agentFolder,
  chosenFolder,
  folderNameFor,
  resumeCommand,
  SESSION_ID,
  sessionsFolder,
  USUAL_FOLDER,
} from './layout.js';

const RECORD_RULES: RecordRules = {
  toolData: ['arguments', 'details'],
  isSigned: ({ type, key }) => type === 'thinking' && key === 'content',
  isOpaque: ({ key, container }) =>
    key === 'data' ? container?.type === 'image' : key === 'textSignature' || key === 'thoughtSignature',
};

/** The project's settings may have come with a save, so they never choose where a file is written. */
function folderFor(launchFolder: string): string {
  return chosenFolder(launchFolder, false) ?? join(sessionsFolder(), folderNameFor(launchFolder));
}

function pathFor(id: string, launchFolder: string): string {
  return join(folderFor(launchFolder), `${new Date().toISOString().replace(/[:.]/g, '-')}_${id}.jsonl`);
}

/** Where the project's settings name a folder for sessions, pi looks in no other unless it is told to. */
function findable(placement: Placement): Placement {
  const { id, launchFolder, resume } = placement;
  const present = findAt(id, launchFolder);
  const folder = present ? dirname(present.path) : folderFor(launchFolder);
  const isSearched = (chosenFolder(launchFolder) ?? folder) === folder;
  return isSearched ? placement : { ...placement, resume: [...resume, '--session-dir', folder] };
}

const LAYOUT: FileLayout = {
  reader: readingBy(piDecoder).reader,
  resumeCommand,
  findById,
  pathFor,
  readAt(id, launchFolder) {
    const path = findAt(id, launchFolder)?.path;
    return path === undefined ? null : { path, blocks: readBlocks(path) };
  },
};

/** The header decides where tools run. pi 0.73 appends to a torn last line, and then loses all history before it. */
function* rehomed(blocks: Iterable<Buffer>, id: string, cwd: string): Generator<Buffer> {
  let isFirst = true;
  let isEnded = true;
  for (const { bytes, ended, overlong } of splitLines(blocks)) {
    if (isFirst) {
      const header = parseRecord(bytes);
      if (header?.type !== 'session') throw untrusted('its pi session has no header');
      yield* asLines([{ ...header, id, cwd }]);
    } else if (ended || overlong || parseRecord(bytes)) {
      isEnded = ended;
      yield bytes;
    }
    isFirst = false;
  }
  if (!isEnded) yield Buffer.from('\n');
}

function restored(session: SavedSession, root: string, id: string, launchFolder: string): Iterable<Buffer> {
  const paths = pathsFor(session, { root, agent: { folder: agentFolder(), usual: USUAL_FOLDER } });
  return gathered(rehomed(mapPaths(RECORD_RULES, TRANSCRIPT, transcriptIn(session), paths), id, launchFolder));
}

export const piTransfer: AgentTransfer = {
  context,
  redact: (name, bytes, secrets) => redact(RECORD_RULES, name, bytes, secrets),
  unsafeReason: (session) => unsafeSessionReason(session, SESSION_ID),
  place: (session, root, seed) =>
    findable(
      placeFile(LAYOUT, session, { root, seed }, (id, launchFolder) => restored(session, root, id, launchFolder)),
    ),
  placeNew: (session) => findable(placeRecords(LAYOUT, session, (id) => entriesOf(session, id))),
};
