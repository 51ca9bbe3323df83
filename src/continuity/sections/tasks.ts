import { count, headOf, wordsOf } from '../../model/text.js';
import type { Task } from '../../model/turn.js';
import { fitted, indented, inert } from '../layout.js';
import type { Provider } from '../situation.js';

/** A plan older than this many turns has most likely been carried out. */
const PLAN_TURNS = 5;
const LEAST_PLAN_LENGTH = 200;

/** The one in progress first. */
export function openTasks(tasks: readonly Task[]): Task[] {
  return [
    ...tasks.filter(({ status }) => status === 'in-progress'),
    ...tasks.filter(({ status }) => status === 'pending'),
  ];
}

export const tasksSection: Provider = ({ conversation }) => {
  if (!conversation) return null;
  const open = openTasks(conversation.tasks);
  const finished = conversation.tasks.filter(({ status }) => status === 'completed');
  const planned = conversation.turns.slice(open.length > 0 ? 0 : -PLAN_TURNS).findLast(({ plan }) => plan);
  const isCarriedOut = open.length === 0 && finished.length > 0;
  const plan = planned?.plan && !isCarriedOut ? planned.plan.replace(/\n{2,}/g, '\n') : null;
  const { goal } = conversation;
  if (open.length === 0 && !plan && !goal) return null;

  const lines = open.map(
    ({ status, subject }) => `- [${status === 'pending' ? 'to do' : 'in progress'}] ${wordsOf(subject, 200)}`,
  );
  if (goal)
    lines.unshift(
      `The user's goal, not yet met${goal.isActive ? '' : ', and on hold'}: ${wordsOf(goal.objective, 550)}`,
    );
  const subjects = finished.toReversed().map(({ subject }) => wordsOf(subject, 100));
  if (subjects.length > 0)
    lines.push(headOf(`Already done (${count(subjects.length, 'task')}): ${subjects.join('; ')}`, 500));
  return (room) => {
    const list = fitted(lines.map(inert), room);
    const lead = `The plan that the user approved in turn ${planned?.number}:\n`;
    const left = room - list.text.length - lead.length - 1;
    if (!plan || left < LEAST_PLAN_LENGTH) return { text: list.text, isCut: list.isCut || plan !== null };
    const text = [list.text, lead + headOf(indented(plan), left)].filter(Boolean).join('\n');
    return { text, isCut: list.isCut || indented(plan).length > left };
  };
};
