import type { VNode } from 'preact';
import { Empty } from '../../views/parts.js';
import { RunView, StatusTag } from '../../views/run.js';
import { download, useAnswer, useDoing, useTick } from './api.js';
import { Answered, Choice, FailureView } from './controls.js';
import { go, type Route } from './route.js';

/** A run's files change without the store, and checking its verdict takes the worktree's lock for a moment. */
const REFRESH_MS = 5000;

function Details({ folder, tick }: { folder: string; tick: number }): VNode {
  const { run: attempt, failure, isBusy } = useDoing();
  return (
    <Answered answer={useAnswer('run', { folder }, tick)}>
      {(run) => (
        <>
          <div class="with-buttons">
            <h1>
              {run.title} <StatusTag status={run.status} />
            </h1>
            <button
              type="button"
              aria-busy={isBusy}
              onClick={() => attempt(() => download({ what: 'report', of: `./${folder}` }, 'run-report.html'))}
            >
              Report
            </button>
          </div>
          <FailureView failure={failure} />
          <RunView run={run} />
        </>
      )}
    </Answered>
  );
}

export function RunsView({ route }: { route: Route }): VNode {
  const tick = useTick(REFRESH_MS);
  return (
    <div class="sheet">
      <Answered answer={useAnswer('runs', {}, tick)}>
        {(runs) => {
          const folder = route.item ?? runs[0]?.folder;
          if (folder === undefined)
            return (
              <>
                <h1>Runs</h1>
                <Empty title="This project has no runs">
                  A run works through a list of items unattended. Make one with{' '}
                  <code>quicksave run init DIR --title TITLE</code>.
                </Empty>
              </>
            );
          const options = Object.fromEntries(runs.map((run) => [run.folder, `${run.title} (${run.folder})`]));
          return (
            <>
              {runs.length > 1 && (
                <div class="toolbar">
                  <Choice
                    label="Run"
                    value={folder}
                    options={options}
                    onChange={(item) => go({ view: 'runs', item })}
                  />
                </div>
              )}
              <Details folder={folder} tick={tick} />
            </>
          );
        }}
      </Answered>
    </div>
  );
}
