// Writes a conversation as a rollout. Codex sends its model the `response_item`s, and shows the user the `event_msg`s.
import { pathToFileURL } from 'node:url';
import type { NewSession, Placement } from '../../model/agent.js';
import type { Message, PairedCall } from '../../model/step.js';
import { placeRecords } from '../placing.js';
import { type Fields, textOf } from '../records.js';
import { idFrom } from '../session-files.js';
import { modelSettings } from './config.js';
import { findById } from './find.js';
import { pathFor, resumeCommand, TESTED_VERSION } from './layout.js';

type Entry = [type: 'session_meta' | 'response_item' | 'event_msg', payload: Fields];

/** Codex has no way to show another agent's tool, so only commands are shown. */
function shownCall({ id, input, output, isError }: PairedCall, folder: string): Fields | null {
  const cmd = textOf(input.command ?? input.cmd);
  if (cmd === null) return null;
  const command = {
    command: ['sh', '-c', cmd],
    cwd: pathToFileURL(folder).href,
    parsed_cmd: [{ type: 'unknown', cmd }],
  };
  const ending = { status: isError ? 'failed' : 'completed', aggregated_output: output };
  return { type: 'CommandExecution', id, ...command, source: 'agent', ...ending };
}

function* entriesOf(message: Message, id: string, folder: string, shown: (item: Fields) => Entry): Generator<Entry> {
  const { role, text } = message;
  if (role === 'user') {
    yield ['response_item', { type: 'message', role, content: [{ type: 'input_text', text }] }];
    yield shown({ type: 'UserMessage', id, content: [{ type: 'text', text, text_elements: [] }] });
    return;
  }
  if (text !== '') {
    const phase = message.calls.length > 0 ? 'commentary' : 'final_answer';
    yield shown({ type: 'AgentMessage', id, content: [{ type: 'Text', text }], phase });
    yield ['response_item', { type: 'message', role, content: [{ type: 'output_text', text }], phase }];
  }
  for (const { id: call_id, name, input } of message.calls)
    yield ['response_item', { type: 'function_call', name, arguments: JSON.stringify(input), call_id }];
  for (const call of message.calls) {
    const item = shownCall(call, folder);
    if (item) yield shown(item);
    // The API has no flag for a failure.
    const output = call.isError ? `Tool failed:\n${call.output}` : call.output;
    yield ['response_item', { type: 'function_call_output', call_id: call.id, output }];
  }
}

function* recordsOf({ messages, launchFolder: cwd }: NewSession, id: string): Generator<Fields> {
  let [ordinal, timestamp, turn_id] = [0, messages[0]?.at, ''];
  const record = ([type, payload]: Entry): Fields => ({ timestamp, ordinal: ordinal++, type, payload });
  const origin = { originator: 'quicksave', cli_version: TESTED_VERSION, source: 'cli' };
  // Only in this mode does Codex go on to record the exit codes of commands.
  const settings = { model_provider: modelSettings().provider, history_mode: 'paginated' };
  yield record(['session_meta', { session_id: id, id, timestamp, cwd, ...origin, ...settings }]);
  for (const [index, message] of messages.entries()) {
    timestamp = message.at;
    if (message.role === 'user') {
      turn_id = idFrom(`${id} turn ${index}`);
      yield record(['event_msg', { type: 'task_started', turn_id }]);
    }
    const shown = (item: Fields): Entry => [
      'event_msg',
      { type: 'item_completed', thread_id: id, turn_id, item, completed_at_ms: Date.parse(message.at) },
    ];
    for (const entry of entriesOf(message, idFrom(`${id} item ${index}`), cwd, shown)) yield record(entry);
    if (messages[index + 1]?.role !== 'assistant') yield record(['event_msg', { type: 'task_complete', turn_id }]);
  }
}

export function placeNew(session: NewSession): Placement {
  return placeRecords({ pathFor, findById, resumeCommand }, session, (id) => recordsOf(session, id));
}
