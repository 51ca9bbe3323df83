// When a subagent goes on in the background, and when it ends.
import type { ToolCall } from '../../model/turn.js';
import { type Fields, fieldsOf, textOf, textsOf } from '../records.js';
import { blocksOf } from './records.js';

/** The id of the subagent that a call's result leaves running. */
export function launchedBy({ kind }: ToolCall, { toolUseResult }: Fields): string | null {
  const { isAsync, agentId } = fieldsOf(toolUseResult);
  return kind === 'delegate' && isAsync === true ? textOf(agentId) : null;
}

/** The ids of the background tasks that a record says are over: by a notice, or because they were awaited or stopped. */
export function endedIn(record: Fields): string[] {
  const { task, task_id: stopped } = fieldsOf(record.toolUseResult);
  const { task_id: awaited, status } = fieldsOf(task);
  const said = record.type === 'user' ? textsOf(blocksOf(record)) : [];
  const notices = [record.content, fieldsOf(record.attachment).prompt, ...said]
    .flatMap((text) => textOf(text)?.split('<task-notification>').slice(1) ?? [])
    .filter((notice) => notice.includes('<status>'));
  return [
    stopped,
    /^(completed|failed|killed)$/.test(String(status)) && awaited,
    ...notices.map((notice) => /<task-id>([^<]*)</.exec(notice)?.[1]),
  ].flatMap((id) => textOf(id) ?? []);
}
