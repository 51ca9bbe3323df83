import { count, headOf, shortId, wordsOf } from '../../model/text.js';
import type { Turn } from '../../model/turn.js';
import { commandOf } from '../../sessions/checks.js';
import type { Conversation } from '../../sessions/conversation.js';
import { fitted, indented, inert, plainly, shortened, withoutRoots } from '../layout.js';
import { isCleanSlate, type Provider } from '../situation.js';

const LAST_CALLS = 5;
const EARLIER_TURNS = 12;
const LENGTHS = { last: 2000, previous: 700, earlier: 320, leastSummary: 400 };
const ENDINGS: Record<Turn['status'], string> = {
  completed: 'ended with your reply',
  open: 'is NOT finished',
  interrupted: 'was interrupted',
  failed: 'was cut off by an error',
};

const LIMIT = /\blimit|quota|credit|\b429\b|exhausted|too long|out of (extra )?usage/i;

const causeOf = ({ failure = '' }: Turn): string => (LIMIT.test(failure) ? 'a limit' : 'an error');

function endingOf(turn: Turn): string {
  const { status, failure, mayGoOn } = turn;
  if (status === 'completed' && mayGoOn) return 'may not be finished';
  if (status !== 'failed' || !failure) return ENDINGS[status];
  return inert(`was cut off by ${causeOf(turn)} ("${failure}"), and is NOT finished`);
}

/** Without the user's own `!` commands, which say nothing of how the agent's work stands. */
export function workedTurns({ turns }: Conversation): Turn[] {
  return turns.filter(
    ({ automatic, status, reply, remarks }) => !automatic || status !== 'completed' || reply || remarks,
  );
}

/** The tasks of those in the background, and of those that the last turn is still waiting for. */
export function runningSubagents({ turns }: Conversation): string[] {
  const last = turns.at(-1);
  const awaited = last?.status === 'open' ? last.toolCalls : [];
  return [
    ...(turns.findLast(({ subagents }) => subagents)?.subagents ?? []).map(
      ({ id, task }) => `${wordsOf(task, 80)} (${id})`,
    ),
    ...awaited
      .filter(({ kind, status }) => kind === 'delegate' && status === 'open')
      .map(({ target }) => wordsOf(target, 80)),
  ];
}

/** What the agent said last: its closing words, or failing those, its running commentary. */
export function closingWords({ reply, closingLength }: Turn): string {
  return plainly(closingLength ? reply.slice(-closingLength) : reply);
}

function callsText({ toolCalls }: Turn, roots: readonly string[]): string {
  const calls = toolCalls.slice(-LAST_CALLS).map((call) => {
    const target = withoutRoots(commandOf(call), roots);
    const outcome = call.denied
      ? 'not allowed'
      : call.stopped
        ? 'stopped'
        : call.status === 'open'
          ? 'no result'
          : call.status;
    return `${call.name} ${wordsOf(target, 90)}`.trim() + (outcome === 'done' ? '' : ` (${outcome})`);
  });
  return calls.length === 0 ? '' : inert(`\nIts last calls, of ${toolCalls.length}: ${calls.join('; ')}`);
}

function lastTurnText(turn: Turn, roots: readonly string[], room: number): string {
  const isOver = turn.status === 'completed' && !turn.mayGoOn;
  // Claude Code writes its error in the model's name.
  const said = turn.failure ? turn.reply.replace(turn.failure, '') : turn.reply;
  const words = turn.status === 'completed' ? closingWords(turn) : plainly(said);
  const lead = `Turn ${turn.number}, the latest, ${endingOf(turn)}${isOver ? ':' : words ? '. You had said:' : '.'}`;
  const calls = turn.status === 'completed' ? '' : headOf(callsText(turn, roots), Math.floor(room / 2));
  const left = Math.min(room - lead.length - calls.length - 1, LENGTHS.last);
  return lead + (words && left > 40 ? `\n${shortened(indented(words), left)}` : '') + calls;
}

function earlierTurnText(turn: Turn, length: number): string {
  const words = shortened(closingWords(turn).replace(/\s+/g, ' '), length);
  const ending = turn.status === 'failed' ? `cut off by ${causeOf(turn)}` : turn.status;
  return inert(`Turn ${turn.number}${ending === 'completed' ? '' : ` (${ending})`}: ${words || 'no reply.'}`);
}

/** All that a session which may be about something else is told. */
function mention(conversation: Conversation, save?: string): string {
  const { title, turns } = conversation;
  const about = wordsOf(turns.findLast(({ automatic }) => !automatic)?.prompt ?? title ?? '', 120);
  const last = workedTurns(conversation).at(-1);
  const ending = last?.status === 'failed' ? `, which ${endingOf(last)}` : '';
  return inert(
    `The last session here had ${count(turns.length, 'turn')}, the last being "${about}"${ending}. \`quicksave brief${save ? ` ${shortId(save)}` : ''}\` says where it stood.`,
  );
}

export const progressSection: Provider = ({ conversation, occasion, fullBrief }) => {
  const turns = conversation ? workedTurns(conversation) : [];
  const last = turns.at(-1);
  if (!conversation || !last) return null;
  if (isCleanSlate(occasion)) return (room) => fitted([mention(conversation, fullBrief)], room);
  const subagents = runningSubagents(conversation);
  const advice = occasion === 'compact' ? 'so do not start them again' : 'and may have ended with their session';
  const waiting =
    subagents.length > 0 ? `\nSubagents that have not reported back, ${advice}: ${subagents.join('; ')}` : '';
  const earlier = turns.slice(0, -1).filter(({ reply, status }) => reply.trim() !== '' || status === 'failed');
  // After a compaction the agent has a newer summary of its own.
  const summary = occasion === 'compact' ? '' : (conversation.boundaries.at(-1)?.summary ?? '').replace(/\s+/g, ' ');

  return (whole) => {
    const ending = headOf(inert(waiting), Math.floor(whole / 2));
    const room = whole - ending.length;
    const lines = [lastTurnText(last, conversation.roots, earlier.length > 0 ? Math.floor(room * 0.7) : room)];
    const left = (): number => room - lines.join('\n').length - 1;
    for (const turn of earlier.slice(-EARLIER_TURNS).reverse()) {
      const wanted = lines.length === 1 ? LENGTHS.previous : LENGTHS.earlier;
      const line = earlierTurnText(turn, Math.max(Math.min(wanted, left() - 40), LENGTHS.earlier / 2));
      if (line.length > left()) break;
      lines.unshift(line);
    }
    const isCut = lines.length <= earlier.length;
    const lead = 'The summary at the last compaction: ';
    if (summary && left() > LENGTHS.leastSummary) lines.unshift(lead + shortened(inert(summary), left() - lead.length));
    return { text: lines.join('\n') + ending, isCut };
  };
};
