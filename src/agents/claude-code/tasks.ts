import type { SavedSession } from '../../model/agent.js';
import type { Task } from '../../model/turn.js';
import { parseRecord } from '../records.js';
import { toTask } from '../tool-calls.js';

/** The task tools keep a file a task, which subagents change too. */
export function tasksIn(files: SavedSession['files']): Task[] | null {
  const tasks = files.flatMap(({ name, read }) => {
    const id = /^tasks\/(.+)\.json$/.exec(name)?.[1];
    const fields = id === undefined ? null : parseRecord(Buffer.concat([...read()]));
    return id !== undefined && fields ? [toTask(fields, id)] : [];
  });
  return tasks.length > 0 ? tasks.sort((a, b) => a.id.localeCompare(b.id, 'en', { numeric: true })) : null;
}
