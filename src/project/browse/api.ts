import type { CardPage, CardQuery, TurnPage, UsageSeries } from '../../model/browse.js';
import type { FileDiff } from '../../model/bucket.js';

/** A page at a time, for a viewer. None of these takes a lock, so none holds up an agent. */
export interface Browse {
  /** Changes whenever the store is written to. */
  revision(): Promise<string>;
  cards(query?: CardQuery): Promise<CardPage>;
  /** The last `limit` turns (20 by default, 500 at most) of a save's conversation before turn `before`. */
  turns(save: string, options?: { before?: number; limit?: number }): Promise<TurnPage>;
  usage(save: string): Promise<UsageSeries>;
  /** Against another save, or with null the commit that it was made on. The default is the save before it, if there is one. */
  changes(save: string, against?: string | null): Promise<{ against: string | null; files: FileDiff[] }>;
}
