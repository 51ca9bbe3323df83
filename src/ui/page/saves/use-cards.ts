import { useContext, useEffect, useRef, useState } from 'preact/hooks';
import type { CardPage, CardQuery } from '../../../model/browse.js';
import { type Answer, ask, type Failure, Live } from '../api.js';

const LATER_PAGE = 200;

/** The first page, read afresh, and then whatever was loaded below it. */
function spliced(first: CardPage, earlier: CardPage | undefined): CardPage {
  const join = earlier?.cards.findIndex(({ save }) => save.id === first.next) ?? -1;
  if (!earlier || join === -1) return first;
  const fresh = new Set(first.cards.map(({ save }) => save.id));
  const rest = earlier.cards.slice(join + 1).filter(({ save }) => !fresh.has(save.id));
  return { ...first, cards: [...first.cards, ...rest], next: earlier.next };
}

/** The saves that match, as far down as they have been asked for. */
export function useCards(query: CardQuery): Answer<CardPage> & { loadMore(): void } {
  const [{ revision }, question] = [useContext(Live), JSON.stringify(query)];
  const [state, setState] = useState<Answer<CardPage> & { question?: string }>({});
  const asked = useRef<string | null>(null);
  const fail = (failure: Failure): void => setState({ failure, question });

  useEffect(() => {
    const stop = new AbortController();
    ask('cards', query, stop.signal).then(
      (first) =>
        setState((last) => ({ question, value: spliced(first, last.question === question ? last.value : undefined) })),
      (failure: Failure) => stop.signal.aborted || fail(failure),
    );
    return () => stop.abort();
  }, [question, revision]);

  const loadMore = (): void => {
    const after = state.value?.next;
    if (!after || state.question !== question || asked.current === after) return;
    asked.current = after;
    const add = ({ cards, next }: CardPage): void =>
      setState((last) =>
        last.question === question && last.value?.next === after
          ? { question, value: { ...last.value, cards: [...last.value.cards, ...cards], next } }
          : last,
      );
    void ask('cards', { ...query, after, limit: LATER_PAGE })
      .then(add, fail)
      .finally(() => {
        asked.current = null;
      });
  };
  return { ...state, loadMore };
}
