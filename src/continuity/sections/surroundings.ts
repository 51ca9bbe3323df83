import { count, wordsOf } from '../../model/text.js';
import { inert, listOf } from '../layout.js';
import { isAlreadyTold, type Provider } from '../situation.js';

export const policySection: Provider = ({ policyChanges, unreadInstructions: unread }) =>
  listOf([
    ...(unread
      ? [`- The project's instructions are in ${unread}, which you are not given. Read it, and follow it.`]
      : []),
    ...policyChanges.map(({ path, change }) =>
      inert(
        `- ${wordsOf(path, 200)} was ${change}${change === 'deleted' ? ', so it no longer applies.' : '. Read it again.'}`,
      ),
    ),
  ]);

export const lacksSection: Provider = ({ missing, redactions, conversation, occasion }) => {
  // A new session has no history to explain, and any agent that reads this is installed.
  const concerning = missing.filter(({ kind }) =>
    occasion === 'startup' ? kind === 'program' || kind === 'variable' : kind !== 'agent',
  );
  const lines = [
    ...(redactions > 0 && occasion !== 'startup'
      ? [
          `- ${count(redactions, 'secret')} in the history became "[REDACTED by Quicksave…]". Never write that to a file; ask the user for the value.`,
        ]
      : []),
    ...concerning.map(({ path, reason, kind }) =>
      inert(`- ${wordsOf(path, 200)}${kind ? '' : ' did not come with the save'}: ${wordsOf(reason, 100)}.`),
    ),
  ];
  return listOf(lines.filter((line) => !isAlreadyTold(line, { occasion, conversation })));
};
