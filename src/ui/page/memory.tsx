import type { VNode } from 'preact';
import { useContext, useState } from 'preact/hooks';
import type { Proposal } from '../../memory/mining/proposal.js';
import type { Memory } from '../../model/memory.js';
import { ago } from '../../model/text.js';
import { Markdown } from '../../views/markdown.js';
import { Empty, Tag } from '../../views/parts.js';
import { ask, Live, useAnswer, useDoing, useSettled, useTick } from './api.js';
import { Answered, Dialog, FailureView, Field, InParts, SearchBox } from './controls.js';

/** A memory's file, and the memories that are for all projects, change without the store. */
const REFRESH_MS = 5000;

function Editor({ memory, onClose }: { memory: Memory | null; onClose(): void }): VNode {
  const [[title, setTitle], [text, setText]] = [useState(memory?.title ?? ''), useState(memory?.body ?? '')];
  const [[replaced, setReplaced], doing] = [useState<string[]>([]), useDoing()];
  const keep = async (): Promise<void> => {
    if (memory)
      return ask('editMemory', { id: memory.id, title, text, was: { title: memory.title, body: memory.body } }).then(
        onClose,
      );
    const { superseded } = await ask('remember', { text, title: title || undefined });
    if (superseded.length === 0) onClose();
    else setReplaced(superseded.map((one) => `“${one.title}”`));
  };
  if (replaced.length > 0)
    return (
      <Dialog title="Remembered" onClose={onClose}>
        <p>
          It takes the place of {replaced.join(' and ')}, on the same subject. The earlier text stays in its history.
        </p>
      </Dialog>
    );
  return (
    <Dialog
      title={memory ? 'Edit the memory' : 'Add a memory'}
      onClose={onClose}
      action={{ label: 'Remember', doing, act: text.trim() ? keep : undefined }}
    >
      <Field label="Title" value={title} onChange={setTitle} />
      <Field label="What to remember" value={text} onChange={setText} isLong />
      {memory && <p class="muted">The earlier text stays in its history.</p>}
    </Dialog>
  );
}

function Entry({ memory, onEdit, onForgotten }: { memory: Memory; onEdit(): void; onForgotten(): void }): VNode {
  const { id, title, type, scope, body, stale, staleBecause, conflictsWith, updatedAt } = memory;
  const { run, failure } = useDoing();
  return (
    <li class="with-buttons">
      <div>
        <p>
          <strong>{title}</strong> <Tag>{type}</Tag> {scope !== 'project' && <Tag>{scope}</Tag>}{' '}
          {stale && <Tag tone="warn">stale</Tag>}{' '}
          {conflictsWith && <Tag tone="bad">has a rival from another machine</Tag>}{' '}
          <span class="muted">{ago(updatedAt)}</span>
        </p>
        {body !== title && <Markdown text={body} />}
        {staleBecause && <p class="warn">Verify it first: {staleBecause}.</p>}
      </div>
      <div class="buttons">
        {stale && (
          <button type="button" onClick={() => run(() => ask('settleMemory', { id, as: 'confirm' }))}>
            Still true
          </button>
        )}
        <button type="button" onClick={onEdit}>
          Edit
        </button>
        <button type="button" onClick={() => run(() => ask('settleMemory', { id, as: 'forget' }).then(onForgotten))}>
          Forget
        </button>
      </div>
      <FailureView failure={failure} />
    </li>
  );
}

function Proposed({
  proposal: { id, title, body, evidence },
  onSettled,
}: {
  proposal: Proposal;
  onSettled(): void;
}): VNode {
  const { run, failure } = useDoing();
  const settle = (as: 'accept' | 'dismiss') => () => run(() => ask('settleProposal', { id, as }).then(onSettled));
  return (
    <li class="with-buttons">
      <div>
        <strong>{title}</strong>
        {body !== title && <Markdown text={body} />}
        <details class="calls">
          <summary>Why this is proposed</summary>
          {evidence.map(({ session, turn, text }, index) => (
            <pre key={index}>{`${session.agent}, turn ${turn}: ${text}`}</pre>
          ))}
        </details>
      </div>
      <div class="buttons">
        <button type="button" onClick={settle('accept')}>
          Accept
        </button>
        <button type="button" onClick={settle('dismiss')}>
          Dismiss
        </button>
      </div>
      <FailureView failure={failure} />
    </li>
  );
}

/** Asked for by a button, since it reads whole sessions. */
function Proposals(): VNode {
  const [settled, setSettled] = useState<string[]>([]);
  return (
    <section>
      <h2>
        Proposals <span class="muted">from past sessions; none is recalled until you accept it</span>
      </h2>
      <Answered answer={useAnswer('proposals', {})}>
        {(all) => {
          const open = all.filter(({ id }) => !settled.includes(id));
          if (open.length === 0) return <p class="muted">There is nothing to propose.</p>;
          return (
            <ul class="rows">
              {open.map((proposal) => (
                <Proposed
                  key={proposal.id}
                  proposal={proposal}
                  onSettled={() => setSettled((last) => [...last, proposal.id])}
                />
              ))}
            </ul>
          );
        }}
      </Answered>
      <h2>Remembered</h2>
    </section>
  );
}

function Forgotten({ memory: { id, title }, onRestored }: { memory: Memory; onRestored(): void }): VNode {
  const { run, failure } = useDoing();
  return (
    <div class="notice plain with-buttons" role="status">
      <p>“{title}” is forgotten.</p>
      <button type="button" onClick={() => run(() => ask('settleMemory', { id, as: 'restore' }).then(onRestored))}>
        Bring it back
      </button>
      <FailureView failure={failure} />
    </div>
  );
}

export function MemoryView(): VNode {
  const [[text, setText], [isReviewing, setIsReviewing]] = [useState(''), useState(false)];
  const [editing, setEditing] = useState<{ memory: Memory | null } | null>(null);
  const [forgotten, setForgotten] = useState<Memory | null>(null);
  const freshAs = `${useContext(Live).revision} ${useTick(REFRESH_MS)}`;
  const nothing = text.trim() ? (
    <Empty title="No memory matches">Search goes by words, so try others.</Empty>
  ) : (
    <Empty title="Nothing is remembered yet">
      Your agent adds memories as it learns. You can add one, or review what past sessions suggest.
    </Empty>
  );
  const entry = (memory: Memory): VNode => (
    <Entry
      key={memory.id}
      memory={memory}
      onEdit={() => setEditing({ memory })}
      onForgotten={() => setForgotten(memory)}
    />
  );
  return (
    <div class="sheet">
      <h1>Memory</h1>
      <p class="muted">What your agent has learnt. It outlives every load.</p>
      <div class="toolbar">
        <SearchBox label="Search memories" value={text} onChange={setText} />
        <button type="button" aria-pressed={isReviewing} onClick={() => setIsReviewing(!isReviewing)}>
          Review proposals
        </button>
        <button type="button" class="primary" onClick={() => setEditing({ memory: null })}>
          Add
        </button>
      </div>
      {isReviewing && <Proposals />}
      {forgotten && <Forgotten key={forgotten.id} memory={forgotten} onRestored={() => setForgotten(null)} />}
      <Answered answer={useAnswer('memories', { text: useSettled(text) }, freshAs)}>
        {(memories) =>
          memories.length === 0 ? (
            nothing
          ) : (
            <InParts items={memories} size={50}>
              {(part) => <ul class="rows">{part.map(entry)}</ul>}
            </InParts>
          )
        }
      </Answered>
      {editing && <Editor memory={editing.memory} onClose={() => setEditing(null)} />}
    </div>
  );
}
