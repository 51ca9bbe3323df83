import type { TurnPage } from '../../model/browse.js';
import type { Draft } from '../../model/storage.js';
import type { CompactionBoundary } from '../../model/turn.js';
import { turnsInTables } from '../conversation.js';
import { boundariesOf, fromTables, readWhole, type SavedConversation } from './source.js';

/** The last `limit` turns before turn `before`. */
export function turnPage(saved: SavedConversation, draft: Draft, before: number, limit: number): TurnPage {
  const { agent, id, facts } = saved.manifest;
  const last = Math.min(before - 1, facts.turns);
  const first = Math.max(last - limit + 1, 1);
  const tabled = fromTables(saved, draft);
  const whole = tabled ? null : readWhole(saved, draft);
  const isOnPage = ({ afterTurn }: CompactionBoundary): boolean => afterTurn >= first && afterTurn <= last;
  return {
    turns: whole?.turns.slice(first - 1, last) ?? turnsInTables(draft, agent, id, first, last),
    boundaries: (whole?.boundaries ?? boundariesOf(saved, draft)).filter(isOnPage),
    isLastTurnAhead: last === facts.turns && Boolean(tabled?.isLastTurnAhead),
  };
}
