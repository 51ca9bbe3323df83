// When a subagent starts and ends. Earlier versions know one by an id, and later ones by a path.
import type { Step } from '../../model/step.js';
import { type Fields, fieldsOf, parseRecord, textOf } from '../records.js';
import { partsOf, textIn } from './messages.js';

const FINAL_ANSWER = /^Message Type: FINAL_ANSWER\n.*\nSender: (.+)/m;
const NOTICE = /^<subagent_notification>\s*\{"agent_(?:path|id)":"([^"]+)"/;
const IS_OVER = /^(\{"(completed|errored)"|"(shutdown|not_found)")/;

/** In a subagent's own thread, every prompt after this is its parent's. */
export function isSpawnNotice({ output }: Fields): boolean {
  return textOf(output)?.startsWith('You are the newly spawned agent.') ?? false;
}

/** For the payload of any record. */
export function subagentSteps(item: Fields): Step[] {
  const ended = (id: unknown): Step[] => (typeof id === 'string' ? [{ type: 'subagent', id, callId: null }] : []);
  if (item.type === 'function_call' && /^(close|interrupt)_agent$/.test(String(item.name))) {
    const { target, id } = fieldsOf(parseRecord(Buffer.from(String(item.arguments))));
    return ended(target ?? id);
  }
  const output = textOf(item.output) ?? '';
  if (!/^\{"(agent_id|task_name|status)":/.test(output)) {
    const text = item.role === 'developer' ? '' : (textOf(item.content) ?? textIn(partsOf(item)));
    return ended((NOTICE.exec(text) ?? FINAL_ANSWER.exec(text.slice(0, 500)))?.[1]);
  }
  const { agent_id: id, task_name: path, status } = fieldsOf(parseRecord(Buffer.from(output)));
  const started = textOf(id ?? path);
  if (started) return [{ type: 'subagent', id: started, callId: textOf(item.call_id) }];
  return Object.entries(fieldsOf(status)).flatMap(([one, how]) =>
    IS_OVER.test(JSON.stringify(how)) ? ended(one) : [],
  );
}
