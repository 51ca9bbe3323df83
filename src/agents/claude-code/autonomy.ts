// What a resume takes from a transcript besides the conversation: where to work, and what it may do with no keystroke.
import { wordsOf } from '../../model/text.js';
import { type Fields, fieldsOf, listOf, textOf } from '../records.js';
import { blocksOf, edited } from './records.js';

const MAY_MATTER =
  /"(permissionMode|worktreeSession|relocated|CronCreate|CronDelete|ScheduleWakeup|session_cron_carry|tool_result)"/;
const SCHEDULERS = ['CronCreate', 'ScheduleWakeup'];
/** A resume takes up neither of the last two. */
const CAREFUL_MODES = ['default', 'plan', 'bypassPermissions'];
const NOT_SCHEDULED = 'This was scheduled on another machine, and was not carried over.';

/** Claude Code refuses to resume in a worktree of its own making that is now gone, or an ordinary checkout. */
export function outOfWorktree(blocks: Iterable<Buffer>, root: string): Iterable<Buffer> {
  return edited(blocks, MAY_MATTER, (record) => {
    const isElsewhere = record.type === 'worktree-state' && fieldsOf(record.worktreeSession).worktreePath !== root;
    return isElsewhere || record.type === 'relocated' ? null : record;
  });
}

/** Where Claude Code lists the prompts that outlive a compaction, and those that the user has stopped. */
function carryIn({ attachment }: Fields): Fields | null {
  return fieldsOf(attachment).type === 'session_cron_carry' ? fieldsOf(attachment) : null;
}

const named = ({ prompt }: Fields): string => `the scheduled prompt "${wordsOf(String(prompt), 80)}"`;

/** In words for the user. */
export function autonomyIn(blocks: Iterable<Buffer>): string[] {
  let mode = 'default';
  const [asked, scheduled] = [new Map<unknown, Fields>(), new Map<unknown, string>()];
  const note = (record: Fields): null => {
    mode = textOf(record.permissionMode) ?? mode;
    for (const task of listOf(carryIn(record)?.tasks).map(fieldsOf)) scheduled.set(task.id, named(task));
    for (const id of listOf(carryIn(record)?.ended)) scheduled.delete(id);
    for (const { id, name, input, tool_use_id: answers, is_error: isError } of blocksOf(record)) {
      if ([...SCHEDULERS, 'CronDelete'].includes(String(name))) asked.set(id, { ...fieldsOf(input), name });
      const call = isError ? undefined : asked.get(answers);
      const key = fieldsOf(record.toolUseResult).id ?? call?.name;
      if (call?.name === 'CronDelete' || call?.stop) scheduled.delete(call.id ?? key);
      else if (call) scheduled.set(key, named(call));
    }
    return null;
  };
  for (const _ of edited(blocks, MAY_MATTER, note));
  return [
    ...(CAREFUL_MODES.includes(mode) ? [] : [`the permission mode "${wordsOf(mode, 40)}"`]),
    ...scheduled.values(),
  ];
}

/** A call that scheduled a prompt becomes one that failed, which a resume passes over and the model can see. */
export function withoutAutonomy(blocks: Iterable<Buffer>): Iterable<Buffer> {
  const scheduling = new Set<unknown>();
  return edited(blocks, MAY_MATTER, (record) => {
    if (record.type === 'permission-mode') return null;
    if (carryIn(record)) return { ...record, attachment: { type: 'session_cron_carry', tasks: [] } };
    for (const { id, name } of blocksOf(record)) if (SCHEDULERS.includes(String(name))) scheduling.add(id);
    const { permissionMode, ...rest } = record;
    if (!blocksOf(record).some(({ tool_use_id: id }) => scheduling.has(id))) return permissionMode ? rest : record;
    const content = blocksOf(record).map((block) =>
      scheduling.has(block.tool_use_id) ? { ...block, content: NOT_SCHEDULED, is_error: true } : block,
    );
    return { ...rest, message: { ...fieldsOf(record.message), content }, toolUseResult: NOT_SCHEDULED };
  });
}
