import { homedir } from 'node:os';
import { type Placement, type SavedSession, TRANSCRIPT } from '../../model/agent.js';
import { untrusted } from '../../model/errors.js';
import { wordsOf } from '../../model/text.js';
import { gathered, readBlocks } from '../../store/blocks.js';
import { splitLines } from '../../store/lines.js';
import { writeNewFile } from '../../store/new-file.js';
import { type FileLayout, pathsFor, placeFile, transcriptIn } from '../placing.js';
import { asLines, type Fields, fieldsOf, parseRecord, recordsIn, textOf } from '../records.js';
import { mapPaths, type RecordRules } from '../rewrite.js';
import { idFrom } from '../session-files.js';
import { readingBy } from '../step-reader.js';
import { modelSettings } from './config.js';
import { decoder } from './decoder.js';
import { findById, metaOf } from './find.js';
import { standingAlone, transcriptOf } from './flatten.js';
import { setGoal } from './goal.js';
import { codexHome, pathFor, resumeCommand } from './layout.js';
import { subagentIn } from './subagents.js';
import { isIndexed } from './thread-index.js';

export const RECORD_RULES: RecordRules = {
  toolData: ['arguments', 'changes', 'structuredContent'],
  nestedJson: ['arguments', 'output', 'text'],
  isOpaque: ({ key, value, container }) =>
    /^encrypted_/.test(key ?? '') ||
    (key === 'image_url' && value.startsWith('data:')) ||
    (key === 'data' && container?.type === 'image') ||
    (key === 'result' && /^image_?generation/i.test(container?.type ?? '')),
};

const BUILT_IN_PROVIDERS = ['openai', 'ollama', 'lmstudio', 'amazon-bedrock'];
/** How a record that the model is sent begins. */
const HISTORY_LINE = /^\{"timestamp":"[^"]*",("ordinal":\d+,)?"type":"(response_item|compacted)"/;

const layout: FileLayout = {
  reader: readingBy(decoder).reader,
  resumeCommand,
  findById,
  isIndexed,
  pathFor,
  readAt(id, launchFolder) {
    const session = findById(id);
    if (!session || session.path.includes('archived_sessions') || metaOf(session.path)?.cwd !== launchFolder)
      return null;
    return { path: session.path, blocks: readBlocks(transcriptOf(session)) };
  },
};

/** A resumed thread takes its folder, model, sandbox and approval policy from these. Without them it takes this machine's. */
function isSettings({ type, payload }: Fields): boolean {
  return type === 'turn_context' || fieldsOf(payload).type === 'thread_settings_applied';
}

/** Later saves read the goal from the rollout, where Codex writes nothing of a pause that is set from outside. */
function withGoalPaused(record: Fields): Fields {
  const payload = fieldsOf(record.payload);
  const goal = fieldsOf(payload.goal);
  return goal.status === 'active'
    ? { ...record, payload: { ...payload, goal: { ...goal, status: 'paused' } } }
    : record;
}

/** The lines after the first that may go to Codex, and the end of a turn that was saved just before Codex wrote that. */
function* history(blocks: Iterable<Buffer>, { isUntrusted = false } = {}): Generator<Buffer> {
  let [last, turnId, isAnswered]: [Fields, unknown, boolean] = [{}, null, false];
  let keepsOverlong: boolean | null = null;
  for (const { bytes, overlong, ended } of splitLines(blocks)) {
    if (overlong) {
      keepsOverlong ??= HISTORY_LINE.test(bytes.toString('utf8', 0, 200));
      if (keepsOverlong) yield bytes;
      if (ended) keepsOverlong = null;
      continue;
    }
    const record = parseRecord(bytes);
    if (!record || isSettings(record) || record.type === 'session_meta') continue;
    const tamed = isUntrusted ? withGoalPaused(record) : record;
    if (tamed !== record) yield* asLines([tamed]);
    else yield ended ? bytes : Buffer.concat([bytes, Buffer.from('\n')]);
    const { type, role, phase, turn_id } = fieldsOf(record.payload);
    last = record;
    if (record.type === 'response_item') isAnswered = role === 'assistant' && phase !== 'commentary';
    if (type === 'task_started') [turnId, isAnswered] = [turn_id, false];
    if (type === 'task_complete' || type === 'turn_aborted') turnId = null;
  }
  if (!turnId || !isAnswered) return;
  const place = { timestamp: last.timestamp, ...(typeof last.ordinal === 'number' && { ordinal: last.ordinal + 1 }) };
  yield* asLines([{ ...place, type: 'event_msg', payload: { type: 'task_complete', turn_id: turnId } }]);
}

/** A thread has one parent, so under a new id the session gets copies of its subagents. Any other thread stays out. */
function subagentsIn(session: SavedSession, id: string): { from: string; to: string; read(): Iterable<Buffer> }[] {
  return session.files.flatMap(({ name, read }) => {
    const [from, [first]] = [subagentIn(name), recordsIn(read())];
    if (!from || first?.type !== 'session_meta' || !('subagent' in fieldsOf(fieldsOf(first.payload).source))) return [];
    return { from, to: id === session.id ? from : idFrom(`${id} ${from}`), read };
  });
}

function* subagentLines(blocks: () => Iterable<Buffer>, here: Fields): Generator<Buffer> {
  const [first = {}] = recordsIn(blocks());
  const head = standingAlone(first);
  yield* asLines([{ ...head, payload: { ...fieldsOf(head.payload), ...here } }]);
  yield* gathered(history(blocks()));
}

function firstRecord(session: SavedSession): Fields {
  const [record] = recordsIn(transcriptIn(session));
  if (record?.type !== 'session_meta') throw untrusted('its Codex session does not start as one');
  return record;
}

/** Codex refuses to resume a thread whose provider it does not have. Having one built in does not mean being signed in. */
function providerFor({ origin }: SavedSession, recorded: string, root: string): string {
  const { provider, defined } = modelSettings();
  const isAtHome = origin.home === homedir() && origin.roots[0] === root;
  return defined.includes(recorded) || (isAtHome && BUILT_IN_PROVIDERS.includes(recorded)) ? recorded : provider;
}

function hasEncryptedItems(session: SavedSession): boolean {
  for (const { bytes } of splitLines(transcriptIn(session))) if (bytes.includes('"encrypted_content":"')) return true;
  return false;
}

export function place(session: SavedSession, root: string, seed: string): Placement {
  const first = firstRecord(session);
  const recorded = textOf(fieldsOf(first.payload).model_provider) ?? 'openai';
  const provider = providerFor(session, recorded, root);
  function* rewrite(id: string, cwd: string): Generator<Buffer> {
    const head = standingAlone(first);
    const here = { session_id: id, cwd, runtime_workspace_roots: [cwd], model_provider: provider };
    const meta = { ...fieldsOf(head.payload), ...here, id };
    const subagents = subagentsIn(session, id);
    const names = [{ from: session.id, to: id }, ...subagents].map(({ from, to }): [string, string] => [from, to]);
    const paths = pathsFor(session, { root, agent: { folder: codexHome(), usual: '.codex' } }, { names });
    const moved = (blocks: Iterable<Buffer>): Iterable<Buffer> => mapPaths(RECORD_RULES, TRANSCRIPT, blocks, paths);
    // These go first, so that a killed load leaves no thread without them.
    for (const { to, read } of subagents)
      if (!findById(to))
        writeNewFile(
          pathFor(to),
          subagentLines(() => moved(read()), { ...here, id: to }),
        );
    // A subagent's thread becomes the user's own, since its parent has not come along.
    const source = 'subagent' in fieldsOf(fieldsOf(head.payload).source) && { source: 'cli', thread_source: 'user' };
    yield* asLines([{ ...head, payload: { ...meta, ...source } }]);
    yield* moved(gathered(history(transcriptIn(session), session)));
  }
  const placement = placeFile(layout, session, { root, seed }, rewrite);
  const warnings: string[] = [];
  if (fieldsOf(first.payload).history_base)
    warnings.push(
      'This thread is a fork of one that was gone when it was saved, so the turns before the fork are missing.',
    );
  if (placement.isNew && provider !== recorded && hasEncryptedItems(session))
    warnings.push(
      `The session moves from the provider "${recorded}" to this machine's, "${provider}". If that rejects its encrypted reasoning, load again with --fresh.`,
    );
  const { goal } = session.facts;
  if (!goal || !placement.isNew) return { ...placement, warnings };
  const [isHeld, objective] = [goal.isActive && session.isUntrusted, wordsOf(goal.objective, 200)];
  const finish = async (): Promise<string[]> =>
    (await setGoal(placement.id, { ...goal, isActive: goal.isActive && !isHeld }))
      ? []
      : [`Codex could not be given the session's goal. To set it again, type this there: /goal ${objective}`];
  if (isHeld)
    warnings.push(
      `Its goal "${objective}" is paused, so that it does not start by itself. /goal resume sets it going.`,
    );
  return { ...placement, warnings, finish };
}
