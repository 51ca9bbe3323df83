// Fills a store in seconds: each past session is really saved once, and that save is copied for its other turns.
import { createHash } from 'node:crypto';
import { basename, dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { DatabaseSync } from '@photostructure/sqlite';
import { Machine } from './machine.mjs';
import { Random } from './random.mjs';
import { Transcript } from './transcript.mjs';
import { addLine } from './wired-project.mjs';

const SCRIPT = fileURLToPath(import.meta.url);

export const PAST_SESSIONS = 250;
const TURNS_EACH = 40;
export const MANY_SAVES = PAST_SESSIONS * TURNS_EACH;
/** Long enough for `gc` to thin the saves, and short of the week after which a turn-end hook would. */
export const HISTORY_DAYS = 6;

/** Gives the store a row for every turn, and a version of a file for every turn. */
function savePastSessions(machine) {
  return machine.withLibrary(async (project) => {
    for (let session = 0; session < PAST_SESSIONS; session++) {
      const transcript = new Transcript(machine, `past-${session}`);
      for (let turn = 0; turn < TURNS_EACH; turn++) {
        transcript.addTurn(['edit']);
        addLine(machine, turn, transcript.random);
      }
      await project.save({ session: transcript.path });
    }
  });
}

function asAutosave(envelope, id, parents, timestamp) {
  const metadata = { ...envelope.metadata, id, parents, kind: 'auto', trigger: 'turn-end' };
  const unsealed = { ...envelope, timestamp, metadata, checksum: '' };
  return { ...unsealed, checksum: `sha256:${createHash('sha256').update(JSON.stringify(unsealed)).digest('hex')}` };
}

/** Rewrites the sessions' saves as one line of autosaves. Each real save ends its run of copies, and keeps its id. */
function copySaves(database) {
  const random = new Random('copies');
  const [now, stepMs] = [Date.now(), (HISTORY_DAYS * 24 * 3_600_000) / MANY_SAVES];
  const rows = database.prepare('SELECT id, envelope, worktree FROM saves ORDER BY seq').all().slice(-PAST_SESSIONS);
  const insert = database.prepare(
    'INSERT INTO saves (id, parents, created_at, envelope, worktree) VALUES (?, ?, ?, ?, ?)',
  );
  database.exec('BEGIN; DELETE FROM saves');
  let [parents, left] = [[], MANY_SAVES];
  for (const row of rows) {
    for (const id of [...Array.from({ length: TURNS_EACH - 1 }, () => random.hex(12)), row.id]) {
      const timestamp = new Date(now - left-- * stepMs).toISOString();
      const envelope = asAutosave(JSON.parse(row.envelope), id, parents, timestamp);
      insert.run(id, JSON.stringify(parents), timestamp, JSON.stringify(envelope), row.worktree);
      parents = [id];
    }
  }
  database.exec('COMMIT');
}

/** In a process of its own, so that no connection to the store outlives it. Leaves the files as they were committed. */
export function addManySaves(machine) {
  machine.run(process.execPath, SCRIPT, machine.home);
  machine.git('reset', '--quiet', '--hard');
}

if (process.argv[1] === SCRIPT) {
  const home = process.argv[2];
  const machine = new Machine(dirname(home), basename(home));
  await savePastSessions(machine);
  copySaves(new DatabaseSync(machine.database));
}
