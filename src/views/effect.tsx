import type { VNode } from 'preact';
import type { Effect } from '../model/effect.js';
import { Tag, When } from './parts.js';

const TONES = { done: 'good', failed: 'bad', 'in-doubt': 'warn' } as const;

export function EffectView({ effect: { state, kind, command, result, startedAt } }: { effect: Effect }): VNode {
  return (
    <div class="effect">
      <p>
        <Tag tone={TONES[state]}>{state.replace('-', ' ')}</Tag>{' '}
        <span class="muted">
          {kind} · <When at={startedAt} />
        </span>
      </p>
      <code>{command}</code>
      {result && <p class="muted result">{result}</p>}
    </div>
  );
}
