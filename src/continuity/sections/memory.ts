import type { RecallQuery } from '../../model/memory.js';
import { filesSeen } from '../files-seen.js';
import { recalledText } from '../recalled.js';
import { isCleanSlate, type Provider, type Situation } from '../situation.js';
import { openTasks } from './tasks.js';

const RECENT_PROMPTS = 3;
const RECENT_TASKS = 2;

/** What the work is about, the most pressing first. A new session has only the uncommitted files to go by. */
function queriesFor({ occasion, conversation, save }: Situation): RecallQuery[] {
  const uncommitted = save.workspace?.commit
    ? save.files.filter(({ change }) => change === 'modified').map(({ path }) => path)
    : [];
  if (isCleanSlate(occasion) || !conversation) return [{ text: '', files: uncommitted }];
  const { edited, read } = filesSeen(conversation);
  const prompts = conversation.turns.filter(({ automatic }) => !automatic).map(({ prompt }) => prompt);
  const texts = [
    ...prompts.slice(-RECENT_PROMPTS).reverse(),
    ...openTasks(conversation.tasks)
      .slice(0, RECENT_TASKS)
      .map(({ subject }) => subject),
    ...(prompts.length > RECENT_PROMPTS ? prompts.slice(0, 1) : []),
  ];
  return [
    ...texts.map((text) => ({ text })),
    { text: '', files: [...edited.slice(0, 5), ...read.slice(0, 3), ...uncommitted] },
  ];
}

export const memorySection: Provider = (situation) => {
  const recalled = situation.recall?.(queriesFor(situation)) ?? [];
  if (recalled.length === 0) return null;
  return (room) => {
    const { text, ids } = recalledText(recalled, Math.min(room, situation.plan.budgets.recall));
    return { text, isCut: ids.length < recalled.length, memoryIds: ids };
  };
};
