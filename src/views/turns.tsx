import type { VNode } from 'preact';
import { count } from '../model/text.js';
import type { CompactionBoundary, ToolCall, Turn } from '../model/turn.js';
import { Markdown } from './markdown.js';
import { Tag } from './parts.js';

const FOLDED_PROMPT_LENGTH = 1200;

function Prompt({ text }: { text: string }): VNode {
  if (text.length <= FOLDED_PROMPT_LENGTH) return <p class="prompt">{text}</p>;
  return (
    <details class="prompt">
      <summary>
        <span class="start">{text.slice(0, 400)}…</span>{' '}
        <span class="link">{text.length.toLocaleString('en')} characters</span>
      </summary>
      {text}
    </details>
  );
}

function Call({ call: { name, target, fullTarget, status, output, denied } }: { call: ToolCall }): VNode {
  return (
    <li>
      <strong>{name}</strong> {status === 'failed' && <Tag tone="bad">{denied ? 'denied' : 'failed'}</Tag>}
      {status === 'open' && <Tag tone="warn">no result</Tag>} <code>{fullTarget ?? target}</code>
      {output && <pre>{output}</pre>}
    </li>
  );
}

function Calls({ calls }: { calls: ToolCall[] }): VNode {
  const failed = calls.filter(({ status }) => status === 'failed').length;
  return (
    <details class="calls">
      <summary>
        {count(calls.length, 'tool call')}
        <span class="muted">: {[...new Set(calls.map(({ name }) => name))].slice(0, 5).join(', ')}</span>{' '}
        {failed > 0 && <Tag tone="bad">{failed} failed</Tag>}
      </summary>
      <ol>
        {calls.map((call) => (
          <Call key={call.id} call={call} />
        ))}
      </ol>
    </details>
  );
}

function TurnView({ turn: { number, prompt, reply, toolCalls, status, remarks = [] } }: { turn: Turn }): VNode {
  return (
    <article class="turn" aria-label={`Turn ${number}`}>
      <p class="label">
        Turn {number} {status !== 'completed' && <Tag tone={status === 'failed' ? 'bad' : 'warn'}>{status}</Tag>}
      </p>
      {[prompt, ...remarks].map((text) => text && <Prompt key={text} text={text} />)}
      {toolCalls.length > 0 && <Calls calls={toolCalls} />}
      {reply && <Markdown text={reply} />}
    </article>
  );
}

function Boundary({ boundary: { afterTurn, summary } }: { boundary: CompactionBoundary }): VNode {
  return (
    <details class="boundary">
      <summary>The context was compacted after turn {afterTurn}</summary>
      <Markdown text={summary || 'Only the agent can read its summary.'} />
    </details>
  );
}

export function Turns(props: { turns: Turn[]; boundaries: CompactionBoundary[]; isNewestFirst?: boolean }): VNode {
  const { turns, boundaries, isNewestFirst } = props;
  const parts = turns.flatMap((turn) => [
    <TurnView key={turn.number} turn={turn} />,
    ...boundaries
      .filter(({ afterTurn }) => afterTurn === turn.number)
      .map((boundary) => <Boundary key={`after ${boundary.number}`} boundary={boundary} />),
  ]);
  return <>{isNewestFirst ? parts.reverse() : parts}</>;
}
