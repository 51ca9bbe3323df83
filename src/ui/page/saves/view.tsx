import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { CardQuery } from '../../../model/browse.js';
import { Empty } from '../../../views/parts.js';
import { useSettled } from '../api.js';
import { Answered, Choice, SearchBox } from '../controls.js';
import { go, type Route } from '../route.js';
import { AGENT_TITLES } from './agents.js';
import { Detail, type OpenDialog, SaveDialogs } from './detail.js';
import { Timeline } from './timeline.js';
import { useCards } from './use-cards.js';

const FILTERS: Record<NonNullable<CardQuery['only']> | '', string> = {
  '': 'All saves',
  named: 'Named',
  manual: 'Manual',
  auto: 'Autosaves',
  safety: 'Safety saves',
  passed: 'Checks pass',
  failed: 'Checks fail',
  effects: 'With effects',
};

export function SavesView({ route }: { route: Route }): VNode {
  const [[typed, setTyped], [only, setOnly], [agent, setAgent]] = [useState(''), useState(''), useState('')];
  const [isPicking, setIsPicking] = useState(false);
  const [dialog, setDialog] = useState<OpenDialog | null>(null);
  const text = useSettled(typed).trim();
  const isFiltered = Boolean(text || only || agent);
  const { loadMore, ...answer } = useCards({
    text,
    only: (only || undefined) as CardQuery['only'],
    agent: agent || undefined,
  });
  const selected = route.item ?? answer.value?.head ?? answer.value?.cards[0]?.save.id ?? null;

  const choose = (id: string): void => {
    setIsPicking(false);
    go(
      isPicking && selected
        ? { view: 'saves', item: selected, tab: 'changes', against: id }
        : { view: 'saves', item: id, tab: route.tab },
    );
  };
  if (answer.value?.cards.length === 0 && !isFiltered && !typed)
    return (
      <div class="sheet">
        <h1>Saves</h1>
        <Empty title="There are no saves yet">
          Press “Save now”, or run <code>quicksave init</code> to save every turn of your agent. They will show up here
          as they are made.
        </Empty>
      </div>
    );
  return (
    <div class={route.item && !isPicking ? 'split on-detail' : 'split'}>
      <section class="list" aria-label="Timeline">
        <div class="toolbar">
          <SearchBox label="Search saves" value={typed} onChange={setTyped} />
          <Choice label="Kind of save" value={only} options={FILTERS} onChange={setOnly} />
          <Choice label="Agent" value={agent} options={{ '': 'Any agent', ...AGENT_TITLES }} onChange={setAgent} />
        </div>
        {isPicking && (
          <div class="notice accent with-buttons" role="status">
            <p>Choose the save to compare with.</p>
            <button type="button" onClick={() => setIsPicking(false)}>
              Cancel
            </button>
          </div>
        )}
        <Answered answer={answer}>
          {(page) =>
            page.cards.length === 0 ? (
              <Empty title="No save matches">Search looks in names, prompts, replies, branches and machines.</Empty>
            ) : (
              <Timeline
                key={[text, only, agent].join()}
                {...{ page, isFiltered, selected }}
                compared={route.against}
                onChoose={choose}
                onNearEnd={loadMore}
              />
            )
          }
        </Answered>
      </section>
      {selected && (
        <Detail
          key={selected}
          id={selected}
          route={route}
          isHead={selected === answer.value?.head}
          onPick={() => setIsPicking(true)}
          onDialog={setDialog}
        />
      )}
      {dialog && <SaveDialogs dialog={dialog} onClose={() => setDialog(null)} />}
    </div>
  );
}
