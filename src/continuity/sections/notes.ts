import { inert, listOf } from '../layout.js';
import { isCleanSlate, type Provider } from '../situation.js';

const MOST_DECISIONS = 8;
/** Saves descend from one another for the life of a project, and a note is about the work of its day. */
const NOTED_FOR_MS = 14 * 86_400_000;

/** The last next step, which replaces those before it, and then the decisions, the latest first. */
export const notesSection: Provider = ({ notes = [], occasion, conversation }) => {
  const lastWork = Date.parse(conversation?.turns.at(-1)?.startedAt ?? notes.at(-1)?.at ?? '');
  const recent = notes.filter(({ at }) => !(lastWork - Date.parse(at) > NOTED_FOR_MS));
  const next = recent.findLast(({ kind }) => kind === 'next-step');
  const turnsSince = next
    ? (conversation?.turns.filter(({ startedAt }) => (startedAt ?? '') > next.at).length ?? 0)
    : 0;
  const age =
    turnsSince > 0
      ? ` (noted before the last ${turnsSince === 1 ? 'turn' : `${turnsSince} turns`}, so perhaps done)`
      : '';
  const decisions = isCleanSlate(occasion)
    ? []
    : recent
        .filter(({ kind }) => kind === 'decision')
        .slice(-MOST_DECISIONS)
        .reverse();
  const isWorthSaying = next && (!isCleanSlate(occasion) || turnsSince === 0);
  return listOf(
    [
      ...(isWorthSaying ? [`- Next step${age}: ${next.text}`] : []),
      ...decisions.map(({ text }) => `- Decided: ${text}`),
    ].map(inert),
  );
};
