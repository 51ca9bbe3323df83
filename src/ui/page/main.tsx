import '../../views/views.css';
import './page.css';
import { render, type VNode } from 'preact';
import { useEffect, useMemo, useState } from 'preact/hooks';
import { Empty } from '../../views/parts.js';
import { ask, type Failure, Live } from './api.js';
import { FailureView } from './controls.js';
import { EffectsView } from './effects.js';
import { MemoryView } from './memory.js';
import { hrefOf, type Route, useRoute } from './route.js';
import { RunsView } from './runs.js';
import { LoadDialog } from './saves/load-dialog.js';
import { SaveDialog } from './saves/save-dialogs.js';
import { SavesView } from './saves/view.js';

const POLL_MS = 1000;

const VIEWS = new Map<string, [title: string, View: (props: { route: Route }) => VNode]>([
  ['saves', ['Saves', SavesView]],
  ['memory', ['Memory', MemoryView]],
  ['effects', ['Effects', EffectsView]],
  ['runs', ['Runs', RunsView]],
]);

/** Asks again only once it has an answer, so that questions do not pile up behind a long one. */
function useStore(): { root?: string; revision?: string; failure?: Failure; refresh(): void } {
  const [state, setState] = useState<{ root?: string; revision?: string; failure?: Failure }>({});
  const [refreshes, setRefreshes] = useState(0);
  useEffect(() => {
    const stop = new AbortController();
    void (async () => {
      for (let isFirst = true; !stop.signal.aborted; isFirst = false) {
        const news =
          (isFirst || !document.hidden) && (await ask('revision', {}).catch((failure: Failure) => ({ failure })));
        if (news) setState((last) => ({ ...last, failure: undefined, ...news }));
        await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      }
    })();
    return () => stop.abort();
  }, [refreshes]);
  const revision = state.revision && `${refreshes} ${state.revision}`;
  return { ...state, revision, refresh: () => setRefreshes((last) => last + 1) };
}

function ThemeButton(): VNode {
  const [isDark, setIsDark] = useState(matchMedia('(prefers-color-scheme: dark)').matches);
  const flip = (): void => {
    document.documentElement.style.colorScheme = isDark ? 'light' : 'dark';
    setIsDark(!isDark);
  };
  const label = `Switch to the ${isDark ? 'light' : 'dark'} theme`;
  return (
    <button type="button" aria-label={label} title={label} onClick={flip}>
      ◐
    </button>
  );
}

const Nowhere = (): VNode => <Empty title="There is no such view">Choose one above.</Empty>;

function App(): VNode {
  const [route, { root, revision, failure, refresh }] = [useRoute(), useStore()];
  const [dialog, setDialog] = useState<'save' | 'undo' | null>(null);
  const live = useMemo(() => ({ revision: revision ?? '', refresh }), [revision]);
  const [title, View] = VIEWS.get(route.view) ?? ['Quicksave', Nowhere];
  const name = root?.split(/[\\/]/).at(-1) ?? '';
  useEffect(() => {
    document.title = `${title} · ${name} · Quicksave`;
  }, [title, name]);
  // So that a page which asks every second is not drawn every second.
  const view = useMemo(() => <View route={route} />, [View, route]);
  const close = (): void => setDialog(null);
  return (
    <Live.Provider value={live}>
      <header>
        <p class="brand" title={root}>
          <strong>Quicksave</strong> <span class="muted">{name}</span>
        </p>
        <nav class="tabs" aria-label="Views">
          {Array.from(VIEWS, ([key, [label]]) => (
            <a key={key} href={hrefOf({ view: key })} aria-current={key === route.view ? 'page' : undefined}>
              {label}
            </a>
          ))}
        </nav>
        <div class="buttons">
          <button type="button" onClick={() => setDialog('undo')}>
            Undo load
          </button>
          <button type="button" onClick={() => setDialog('save')}>
            Save now
          </button>
          <ThemeButton />
        </div>
      </header>
      <main>
        <FailureView failure={failure} />
        {revision && view}
      </main>
      {dialog === 'save' && <SaveDialog onClose={close} />}
      {dialog === 'undo' && <LoadDialog save={null} onClose={close} />}
    </Live.Provider>
  );
}

render(<App />, document.body.appendChild(Object.assign(document.createElement('div'), { className: 'app' })));
