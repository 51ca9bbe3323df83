import type { VNode } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Save } from '../../../model/save.js';
import { Empty, Notices } from '../../../views/parts.js';
import { Turns } from '../../../views/turns.js';
import { Usage } from '../../../views/usage.js';
import { useAnswer } from '../api.js';
import { Answered } from '../controls.js';
import { Travel } from './travel.js';

const NO_CONVERSATION = (
  <Empty title="This save holds no conversation">No agent had worked here when it was made.</Empty>
);
const AHEAD = 'This save was taken before its last turn got as far as is shown here.';
/** A chart's own padding and border. */
const CHART_FRAME = 34;

export function Conversation({ save, before }: { save: Save; before?: number }): VNode {
  const [showsEarlier, setShowsEarlier] = useState(false);
  return (
    <Answered answer={useAnswer('turns', { save: save.id, before })}>
      {(page) => {
        const first = page.turns[0]?.number;
        if (first === undefined) return NO_CONVERSATION;
        return (
          <>
            <Notices texts={page.isLastTurnAhead ? [AHEAD] : []} />
            <Turns {...page} isNewestFirst />
            {showsEarlier && <Conversation save={save} before={first} />}
            {!showsEarlier && first > 1 && (
              <button type="button" onClick={() => setShowsEarlier(true)}>
                Show earlier turns ({first - 1} left)
              </button>
            )}
          </>
        );
      }}
    </Answered>
  );
}

export function BriefTab({ save }: { save: Save }): VNode {
  return (
    <Answered answer={useAnswer('brief', { save: save.id })}>
      {(text) => (
        <>
          <p class="muted">
            Word for word what a new session is told by{' '}
            <code>{save.session ? 'quicksave load --fresh' : 'quicksave brief'}</code>.
          </p>
          {text ? <pre class="brief">{text}</pre> : <Empty title="There is nothing to tell an agent yet" />}
        </>
      )}
    </Answered>
  );
}

export function UsageTab({ save }: { save: Save }): VNode {
  const [box, [width, setWidth]] = [useRef<HTMLDivElement>(null), useState(600)];
  useLayoutEffect(() => {
    const observer = new ResizeObserver(() => setWidth(Math.max((box.current?.clientWidth ?? 0) - CHART_FRAME, 200)));
    if (box.current) observer.observe(box.current);
    return () => observer.disconnect();
  }, []);
  return (
    <div ref={box}>
      <Answered answer={useAnswer('usage', { save: save.id })}>
        {(series) => (save.session ? <Usage series={series} width={width} /> : NO_CONVERSATION)}
      </Answered>
    </div>
  );
}

export function TravelTab({ save }: { save: Save }): VNode {
  return (
    <Answered answer={useAnswer('travel', { save: save.id })}>{(preview) => <Travel preview={preview} />}</Answered>
  );
}
