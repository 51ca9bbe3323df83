// A subagent is a thread of its own, whose first line names its parent.
import { type NativeSession, TRANSCRIPT } from '../../model/agent.js';
import { type Fields, fieldsOf, textOf } from '../records.js';
import { UUID } from '../session-files.js';
import { plainFile } from './compressed.js';
import { currentOf, fromFirstLines, metaOf } from './find.js';
import { type Rollout, rolloutsSince, timeIn } from './layout.js';

/** The thread that a file with this name in a save holds, if it is a subagent's. */
export function subagentIn(name: string): string | null {
  const id = /^subagents\/(.+)\.jsonl$/.exec(name)?.[1] ?? '';
  return UUID.test(id) ? id : null;
}

export const isSessionFileName = (name: string): boolean => name === TRANSCRIPT || subagentIn(name) !== null;

function parentIn({ source, parent_thread_id: parent }: Fields): string {
  const { subagent } = fieldsOf(source);
  return (subagent ? textOf(parent ?? fieldsOf(fieldsOf(subagent).thread_spawn).parent_thread_id) : null) ?? '';
}

export function sidecars({ id, path }: NativeSession): { name: string; path: string }[] {
  const beganMs = timeIn(id) ?? (Date.parse(String(metaOf(path)?.timestamp)) || 0);
  const rollouts = currentOf(rolloutsSince(beganMs)).filter(({ threadId }) => threadId !== id);
  const parents = fromFirstLines(`parents since ${id}`, rollouts, parentIn);
  const childrenOf = (parent: string): Rollout[] =>
    rollouts
      .filter(({ fileId }) => parents.get(fileId) === parent)
      .flatMap((child) => [child, ...childrenOf(child.threadId)]);
  return childrenOf(id).map(({ threadId, path }) => ({ name: `subagents/${threadId}.jsonl`, path: plainFile(path) }));
}
