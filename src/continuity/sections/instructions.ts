import { OUR_TEXT } from '../../model/hook.js';
import type { Conversation } from '../../sessions/conversation.js';
import { type Excerpt, rankInstructions, type Said } from '../instructions/choose.js';
import { isAcknowledgement } from '../instructions/wording.js';
import { heading, inert } from '../layout.js';
import { HANDOVER_OPENING, INSTRUCTIONS_TITLE } from '../restore-order.js';
import type { Provider } from '../situation.js';

const HEADING = `\n${heading(INSTRUCTIONS_TITLE)}\n`;
const IN_ORDER = 'Oldest first; a later one overrides an earlier one. Requests in earlier turns have had their answer.';
const SOME_LEFT_OUT = ' Some are left out or shortened at […]; `quicksave sessions show` has them all.';
/** A session that has said less than this is still on the task that it was handed. */
const OWN_TASK_LENGTH = 400;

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
  const own = conversation.turns.flatMap(({ number, prompt, automatic, remarks = [] }) =>
    [...(automatic ? [] : [prompt]), ...remarks].filter((text) => text.trim()).map((text) => ({ turn: number, text })),
  );
  const hasOwnTask = own.reduce((sum, { text }) => sum + text.length, 0) > OWN_TASK_LENGTH;
  // Of turn 0, all but the standing rules comes last.
  return [...carried.map((text) => ({ turn: hasOwnTask ? 0 : 0.5, text })), ...own];
}

/** For a resumed session: whether an excerpt lies behind a compaction, with no summary or brief to show it. */
function hiddenIn({ boundaries, briefings }: Conversation): ((excerpt: Excerpt) => boolean) | null {
  const last = boundaries.at(-1);
  if (!last || briefings.some(({ afterBoundary, text }) => afterBoundary === last.number && text.includes(HEADING)))
    return null;
  return ({ turn, text }) => turn <= last.afterTurn && !last.summary.includes(text);
}

export const instructionsSection: Provider = ({ conversation, occasion }) => {
  if (!conversation) return null;
  const isWanted = occasion === 'resume' ? hiddenIn(conversation) : () => true;
  const carried = carriedOver(conversation);
  const said = saidIn(conversation, carried.texts);
  if (!isWanted || said.length === 0) return null;
  const choose = rankInstructions(said);
  // Acknowledgements and repeats are no loss.
  const worthShowing = said.map(({ text }) => text.trim()).filter((text) => !isAcknowledgement(text));
  const lead = occasion === 'resume' ? `${IN_ORDER} So does whatever the user has said since the summary.` : IN_ORDER;

  return (room) => {
    const budget = room - lead.length - SOME_LEFT_OUT.length;
    for (let spare = 0; ; spare += 200) {
      const excerpts = choose(Math.max(budget - spare, 0));
      const lines = excerpts
        .filter(isWanted)
        .map(({ turn, text }) => `[${turn < 1 ? 'earlier' : `turn ${turn}`}] ${inert(text)}`);
      const shown = new Set(excerpts.map(({ text }) => text.trim()));
      const isCut = carried.wasCut || worthShowing.some((text) => !shown.has(text));
      const text = lines.length === 0 ? '' : [lead + (isCut ? SOME_LEFT_OUT : ''), ...lines].join('\n');
      // Escaping may have added more than the excerpts' cost allows for.
      if (text.length <= room) return { text, isCut };
    }
  };
};
