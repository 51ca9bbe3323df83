// Only opencode writes to its database, so a session gets there through `opencode import`.
import { mkdirSync, rmSync } from 'node:fs';
import { resolve } from 'node:path';
import type { Placement } from '../../model/agent.js';
import { QuicksaveError } from '../../model/errors.js';
import { shellCommand } from '../../model/text.js';
import { gathered } from '../../store/blocks.js';
import { writeNewFile } from '../../store/new-file.js';
import { fieldsOf } from '../records.js';
import { copyPath, makeRoomFor } from '../transcript-copy.js';
import { type SessionDocument, timeOf, withoutReverted } from './document.js';
import { resumeCommand } from './layout.js';
import { chooseModel, lastModelOf, type Model, nameOf } from './models.js';
import { findProgram, runOpencode } from './program.js';
import { portableParts, reissue } from './reissue.js';
import { withRows } from './rows.js';

/** A session with the id that it is to have. */
export interface Arrival {
  id: string;
  document: SessionDocument;
}

/** What tells one state of a conversation from another, whatever ids, paths and clock it has. */
function shapeOf({ messages }: SessionDocument): string {
  const partShape = ({ type, callID, state }: Record<string, unknown>) => [type, callID, fieldsOf(state).status];
  const firstMs = timeOf(messages[0]?.info ?? {});
  return JSON.stringify(
    messages.map((message) => [timeOf(message.info) - firstMs, portableParts(message).map(partShape)]),
  );
}

export function isTaken(id: string): boolean {
  return Boolean(withRows((rows) => rows.session(id)));
}

/** Whether opencode has exactly this conversation, and would run its tools in this folder. */
export function isThere({ id, document }: Arrival, launchFolder?: string): boolean {
  const present = withRows((rows): SessionDocument | null => {
    const info = rows.info(id);
    return info && { info, messages: rows.messageIds(id).map((one) => rows.message(id, one)) };
  });
  if (!present || (launchFolder !== undefined && resolve(String(present.info.directory)) !== launchFolder))
    return false;
  return shapeOf(withoutReverted(present)) === shapeOf(document);
}

const fileFor = (id: string): string => copyPath('opencode-import', id).replace(/l$/, '');

function* textOf({ info, messages }: SessionDocument): Generator<Buffer> {
  yield Buffer.from(`{"info":${JSON.stringify(info)},"messages":[`);
  for (const [index, message] of messages.entries())
    yield Buffer.from((index > 0 ? ',\n' : '') + JSON.stringify(message));
  yield Buffer.from(']}\n');
}

function writeFile({ id, document }: Arrival, model: Model | null): string {
  const path = fileFor(id);
  makeRoomFor(path);
  rmSync(path, { force: true });
  writeNewFile(path, gathered(textOf(reissue(document, id, model))));
  return path;
}

/** Gives what went wrong, if anything did. Its exit code alone proves nothing, so the rows are read back. */
function runImport(program: string, arrival: Arrival, model: Model | null, launchFolder: string): string | null {
  // An import merges into a session of the same id, and a failed one is deleted below.
  if (isTaken(arrival.id)) return isThere(arrival) ? null : `it now has another session ${arrival.id}`;
  const path = writeFile(arrival, model);
  const { fault } = runOpencode(program, launchFolder, 'import', path);
  rmSync(path, { force: true });
  if (fault === null && isThere(arrival)) return null;
  // An import is not one transaction, and half a conversation would pass for the whole.
  if (isTaken(arrival.id)) runOpencode(program, launchFolder, 'session', 'delete', arrival.id);
  return fault ?? 'not all of it is in its database afterwards';
}

/** `main.id` must be free, or hold this very conversation. */
export function placeByImport(
  main: Arrival,
  subagents: () => Arrival[],
  { root, launchFolder, isRestored }: { root: string; launchFolder: string; isRestored: boolean },
): Placement {
  const place = { id: main.id, launchFolder, resume: resumeCommand(main.id) };
  if (isThere(main, launchFolder)) return { ...place, isNew: false, write() {} };
  const [program, saved] = [findProgram(), isRestored ? lastModelOf(main.document) : null];
  const model = chooseModel(saved, root);
  const warnings: string[] = [];
  if (saved && model && nameOf(saved) !== nameOf(model))
    warnings.push(`opencode goes on with ${nameOf(model)}, since it is not set up for ${nameOf(saved)} here.`);
  if (!model) warnings.push('opencode has no model set up here. Pick one with /models, or resume with --model.');
  if (!program)
    warnings.push(
      `opencode is not on the PATH, so it does not have the conversation yet. Once it is, run this in ${launchFolder} before you resume: ${shellCommand('opencode', 'import', fileFor(main.id))}`,
    );

  const write = (): void => {
    if (!program) return void writeFile(main, model);
    mkdirSync(launchFolder, { recursive: true });
    const fault = runImport(program, main, model, launchFolder);
    if (fault !== null)
      throw new QuicksaveError(
        'agent-failed',
        `opencode did not import the conversation, so nothing was loaded: ${fault}`,
        'Check that opencode starts, or load with `--only files`, or into another agent with `--agent`.',
      );
    // Without its session, a subagent that is called on again starts afresh.
    for (const subagent of subagents()) runImport(program, subagent, model, launchFolder);
  };
  return { ...place, isNew: true, warnings, write };
}
