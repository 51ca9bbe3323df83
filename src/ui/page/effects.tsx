import type { VNode } from 'preact';
import type { Effect } from '../../model/effect.js';
import { EffectView } from '../../views/effect.js';
import { Empty } from '../../views/parts.js';
import { ask, useDoing, useLiveAnswer } from './api.js';
import { Answered, FailureView, InParts } from './controls.js';

function Entry({ effect }: { effect: Effect }): VNode {
  const { run, failure } = useDoing();
  const resolve = (state: 'done' | 'failed') => () => run(() => ask('resolveEffect', { id: effect.id, state }));
  return (
    <li class="with-buttons">
      <EffectView effect={effect} />
      {effect.state === 'in-doubt' && (
        <div class="buttons">
          <button type="button" onClick={resolve('done')}>
            It happened
          </button>
          <button type="button" onClick={resolve('failed')}>
            It did not
          </button>
        </div>
      )}
      <FailureView failure={failure} />
    </li>
  );
}

function Section({ title, note, effects }: { title: string; note: string; effects: Effect[] }): VNode | null {
  if (effects.length === 0) return null;
  return (
    <section>
      <h2>
        {title} <span class="muted">{note}</span>
      </h2>
      <InParts items={effects} size={100}>
        {(part) => (
          <ul class="rows">
            {part.map((effect) => (
              <Entry key={effect.id} effect={effect} />
            ))}
          </ul>
        )}
      </InParts>
    </section>
  );
}

export function EffectsView(): VNode {
  const isInDoubt = ({ state }: Effect): boolean => state === 'in-doubt';
  return (
    <div class="sheet">
      <h1>Effects</h1>
      <p class="muted">What your agent has done to the outside world. No load takes any of it back.</p>
      <Answered answer={useLiveAnswer('effects', {})}>
        {(effects) => (
          <>
            {effects.length === 0 && (
              <Empty title="Nothing has reached the outside world">
                Pushes, posts, deploys and mail will be listed here.
              </Empty>
            )}
            <Section
              title="In doubt"
              note="Still running, or cut short. Find out, and say how each ended."
              effects={effects.filter(isInDoubt)}
            />
            <Section title="Settled" note="newest first" effects={effects.filter((effect) => !isInDoubt(effect))} />
          </>
        )}
      </Answered>
    </div>
  );
}
