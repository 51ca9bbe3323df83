// Draws only the cards that are in sight.
import type { VNode } from 'preact';
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { CardPage } from '../../../model/browse.js';
import { useTick } from '../api.js';
import { CardView, Graph, MOST_LANES, ROW_HEIGHT } from './card.js';
import { rowsOf } from './lanes.js';

const SPARE_ROWS = 6;

interface TimelineProps {
  page: CardPage;
  isFiltered: boolean;
  selected: string | null;
  compared: string | undefined;
  onChoose(id: string): void;
  onNearEnd(): void;
}

export function Timeline({
  page: { cards, head, slots, next },
  isFiltered,
  selected,
  compared,
  onChoose,
  onNearEnd,
}: TimelineProps): VNode {
  const list = useRef<HTMLDivElement>(null);
  const [[top, setTop], [cursor, setCursor]] = [useState(0), useState<string | null>(null)];
  // Ages move on.
  useTick(30_000);
  const rows = useMemo(
    () => rowsOf(isFiltered ? cards.map((card) => ({ ...card, follows: [] })) : cards),
    [cards, isFiltered],
  );
  const lanes = useMemo(
    () => Math.min(rows.reduce((most, { lane, leaving }) => Math.max(most, lane, ...leaving), 0) + 1, MOST_LANES),
    [rows],
  );
  const first = Math.max(Math.floor(top / ROW_HEIGHT) - SPARE_ROWS, 0);
  const end = first + Math.ceil(Math.max(screen.height, innerHeight) / ROW_HEIGHT) + 2 * SPARE_ROWS;
  useEffect(() => void (end >= cards.length && onNearEnd()));

  // New saves must not push away what someone has scrolled down to.
  const newest = useRef<string | undefined>(undefined);
  useLayoutEffect(() => {
    const added = cards.findIndex(({ save }) => save.id === newest.current);
    if (list.current?.scrollTop && added > 0) list.current.scrollTop += added * ROW_HEIGHT;
    newest.current = cards[0]?.save.id;
  }, [cards]);

  const active = cards.findIndex(({ save }) => save.id === (cursor ?? selected));
  const onKeyDown = (event: KeyboardEvent): void => {
    const steps: Record<string, number> = {
      ArrowDown: 1,
      ArrowUp: -1,
      PageDown: 8,
      PageUp: -8,
      Home: -cards.length,
      End: cards.length,
      Enter: 0,
      ' ': 0,
    };
    const step = steps[event.key];
    const index = Math.min(Math.max(active + (step ?? 0), 0), cards.length - 1);
    const [id, element] = [cards[index]?.save.id, list.current];
    if (step === undefined || !id || !element) return;
    event.preventDefault();
    setCursor(id);
    if (step === 0) onChoose(id);
    element.scrollTop = Math.max(
      Math.min(element.scrollTop, index * ROW_HEIGHT),
      (index + 1) * ROW_HEIGHT - element.clientHeight,
    );
  };
  const onClick = ({ target }: MouseEvent): void => {
    const id = (target as Element).closest<HTMLElement>('[data-save]')?.dataset.save;
    setCursor(null);
    if (id) onChoose(id);
  };
  return (
    <div
      ref={list}
      class="timeline"
      role="listbox"
      aria-label="Saves, newest first"
      aria-activedescendant={active >= first && active < end ? `save-${active}` : undefined}
      tabIndex={0}
      onScroll={({ currentTarget }) => setTop(currentTarget.scrollTop)}
      {...{ onKeyDown, onClick }}
    >
      <div style={{ height: `${cards.length * ROW_HEIGHT}px`, paddingTop: `${first * ROW_HEIGHT}px` }}>
        {cards.slice(first, end).map((card, offset) => {
          const [index, { id, kind }] = [first + offset, card.save];
          const [row, isHead] = [rows[index], id === head];
          return (
            <div
              key={id}
              id={`save-${index}`}
              class={index === active ? 'row active' : 'row'}
              role="option"
              tabIndex={-1}
              data-save={id}
              aria-selected={id === selected}
              aria-posinset={index + 1}
              aria-setsize={next ? -1 : cards.length}
            >
              {row && <Graph row={row} lanes={lanes} isHead={isHead} isKept={kind === 'manual' || id in slots} />}
              <CardView card={card} slot={slots[id]} isHead={isHead} isCompared={id === compared} />
            </div>
          );
        })}
      </div>
    </div>
  );
}
