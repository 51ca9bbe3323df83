import { OUR_TEXT } from '../../model/hook.js';
import { shellCommand, shortId, wordsOf } from '../../model/text.js';
import type { Conversation } from '../../sessions/conversation.js';
import { type Excerpt, rankInstructions, type Said } from '../instructions/choose.js';
import { questionOf } from '../instructions/question.js';
import { heading, inert } from '../layout.js';
import { HANDOVER_OPENING, INSTRUCTIONS_TITLE } from '../restore-order.js';
import type { Provider } from '../situation.js';
import { closingWords, runningSubagents, workedTurns } from './progress.js';

const HEADING = `\n${heading(INSTRUCTIONS_TITLE)}\n`;
const IN_ORDER = 'Oldest first; a later one wins.';
const SOME_LEFT_OUT = ' Some are left out';
const RULES_ONLY = ' Only those that read as standing rules are here. Ignore any that were about the old task.';
const RULES_ONLY_LENGTH = 1800;
const TASK_LENGTH = 500;

/** The instructions in the brief that the session began with. They are in its transcript, so they fork and travel with it. */
function carriedOver({ briefings }: Conversation): { texts: string[]; wasCut: boolean } {
  const opening =
    briefings.findLast(({ text }) => text.startsWith(`${OUR_TEXT} ${HANDOVER_OPENING}`)) ??
    briefings.find(({ afterTurn, text }) => afterTurn === 0 && text.includes(HEADING));
  const section = opening?.text.split(HEADING)[1]?.split(/\n\n== |\n\nFor anything else said or run /)[0] ?? '';
  const [lead = '', ...texts] = section.split(/\n\[(?:turn \d+|earlier)\] /);
  return { texts, wasCut: lead.includes(SOME_LEFT_OUT) };
}

function saidIn(conversation: Conversation, carried: readonly string[]): Said[] {
  const turns = workedTurns(conversation);
  const own = turns.flatMap(({ number: turn, prompt, automatic, remarks = [] }, at): Said[] => {
    const before = turns[at - 1];
    const question = before?.status === 'completed' ? questionOf(prompt.trim(), closingWords(before)) : undefined;
    const typed = automatic ? [] : [{ turn, text: prompt, question, isCorrection: before?.status === 'interrupted' }];
    return [...typed, ...remarks.map((text) => ({ turn, text, isCorrection: true }))];
  });
  return [...carried.map((text) => ({ turn: 0, text })), ...own].filter(({ text }) => text.trim());
}

/** For a resumed session: whether an excerpt lies behind a compaction, with no summary or brief to show it. */
function hiddenIn({ boundaries, briefings }: Conversation): ((excerpt: Excerpt) => boolean) | null {
  const last = boundaries.at(-1);
  if (!last || briefings.some(({ afterBoundary, text }) => afterBoundary === last.number && text.includes(HEADING)))
    return null;
  return ({ turn, text }) => turn <= last.afterTurn && !last.summary.includes(text);
}

/** A reply is no proof that a request was met, and "continue" or a notice starts a turn on an older one. */
function standingOfRequests(conversation: Conversation): string {
  const last = workedTurns(conversation).at(-1);
  const isOver = !last || (last.status === 'completed' && runningSubagents(conversation).length === 0);
  const latest = isOver
    ? last?.mayGoOn
      ? ' The latest may not be finished.'
      : ''
    : ' The latest work is NOT finished.';
  return ` Do not redo what is done.${latest}`;
}

/** A forked subagent starts with its parent's conversation, whose requests were never put to it. */
function ownTask({ turns }: Conversation): string {
  const task = turns.findLast(({ delegated }) => delegated)?.prompt;
  if (task === undefined) return '';
  return ` You are a subagent. These were said to the agent that started you: their rules hold, but their requests are not your work. Its latest message to you: "${inert(wordsOf(task, TASK_LENGTH))}"`;
}

/** No wording tells for sure what takes a rule back, so whenever any words are missing, no rule is vouched for. */
function leftOutNotice({ id }: Conversation, hasCarried: boolean): string {
  // Ids of other kinds may begin alike.
  const name = /^\w{8}-\w{4}-[47]/.test(id) ? shortId(id) : id;
  const command = shellCommand('quicksave', 'sessions', 'show', name, '--prompts');
  const earlier = hasCarried ? ' For [earlier] ones, `quicksave sessions` lists the sessions before.' : '';
  return `${SOME_LEFT_OUT}, and may undo a rule here: see \`${command}\`.${earlier}`;
}

function lineOf({ turn, text, question }: Excerpt): string {
  return `[${turn === 0 ? 'earlier' : `turn ${turn}`}] ${inert(question ? `${text} (in answer to: ${question})` : text)}`;
}

export const instructionsSection: Provider = ({ conversation, occasion }) => {
  if (!conversation) return null;
  const isWanted = occasion === 'resume' ? hiddenIn(conversation) : () => true;
  if (!isWanted) return null;
  const [carried, rulesOnly] = [carriedOver(conversation), occasion === 'clear'];
  const choose = rankInstructions(saidIn(conversation, carried.texts), { rulesOnly });
  const since = occasion === 'resume' ? ' So does whatever the user has said since the summary.' : null;
  const lead =
    IN_ORDER + (rulesOnly ? RULES_ONLY : (since ?? standingOfRequests(conversation)) + ownTask(conversation));
  const ifCut = leftOutNotice(conversation, carried.texts.length > 0);

  return (given) => {
    const room = rulesOnly ? Math.min(given, RULES_ONLY_LENGTH + ifCut.length) : given;
    for (let budget = room - lead.length - ifCut.length; ; budget -= 200) {
      const chosen = choose(Math.max(budget, 0));
      const [lines, isCut] = [chosen.excerpts.filter(isWanted).map(lineOf), carried.wasCut || chosen.isCut];
      const text = lines.length === 0 ? '' : [lead + (isCut ? ifCut : ''), ...lines].join('\n');
      // Escaping may have added more than the excerpts' cost allows for.
      if (text.length <= room) return { text, isCut };
    }
  };
};
