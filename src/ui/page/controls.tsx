import type { ComponentChildren, VNode } from 'preact';
import { useId, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { ShortList } from '../../views/parts.js';
import type { Answer, Doing, Failure } from './api.js';

/** Messages put commands between backticks. */
function Words({ text }: { text: string }): VNode {
  return <>{text.split('`').map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}</>;
}

export function FailureView({ failure }: { failure: Failure | undefined }): VNode | null {
  if (!failure) return null;
  return (
    <div class="notice bad" role="alert">
      <p class="heading">
        <Words text={failure.message} />
      </p>
      <p class="muted">
        <Words text={failure.hint} />
      </p>
      {failure.paths.length > 0 && <ShortList items={failure.paths} each={(path) => <code>{path}</code>} />}
    </div>
  );
}

export function Answered<Value>({
  answer,
  children,
}: {
  answer: Answer<Value>;
  children(value: Value): ComponentChildren;
}): VNode {
  if (answer.failure) return <FailureView failure={answer.failure} />;
  if ('value' in answer) return <>{children(answer.value as Value)}</>;
  return (
    <p class="empty waiting" role="status">
      Reading…
    </p>
  );
}

interface DialogProps {
  title: string;
  onClose(): void;
  /** The main button. Without `act`, it is not to be pressed yet. */
  action?: { label: string; doing: Doing; act?: (() => Promise<unknown>) | undefined };
  children: ComponentChildren;
}

export function Dialog({ title, onClose, action, children }: DialogProps): VNode {
  const [dialog, id] = [useRef<HTMLDialogElement>(null), useId()];
  useLayoutEffect(() => {
    const [element, opener] = [dialog.current, document.activeElement];
    element?.showModal();
    return () => {
      element?.close();
      if (opener instanceof HTMLElement) opener.focus();
    };
  }, []);
  // The button that had the focus has gone.
  useLayoutEffect(() => void (action || dialog.current?.querySelector('button')?.focus()), [title]);
  const submit = (event: Event): void => {
    event.preventDefault();
    if (action?.act) action.doing.run(action.act);
  };
  // Whoever has started something must see how it ends.
  const cancel = (event: Event): void => (action?.doing.isBusy ? event.preventDefault() : undefined);
  return (
    <dialog ref={dialog} aria-labelledby={id} onCancel={cancel} onClose={onClose}>
      <form onSubmit={submit}>
        <h2 id={id}>{title}</h2>
        {children}
        <FailureView failure={action?.doing.failure} />
        <div class="buttons">
          <button type="button" disabled={action?.doing.isBusy} onClick={onClose}>
            {action ? 'Cancel' : 'Close'}
          </button>
          {action && (
            <button type="submit" class="primary" disabled={!action.act} aria-busy={action.doing.isBusy}>
              {action.doing.isBusy ? 'Working…' : action.label}
            </button>
          )}
        </div>
      </form>
    </dialog>
  );
}

export function Field(props: { label: string; value: string; onChange(value: string): void; isLong?: boolean }): VNode {
  const { label, value, onChange, isLong } = props;
  const [Control, id] = [isLong ? 'textarea' : 'input', useId()] as const;
  return (
    <div class="field">
      <label for={id}>{label}</label>
      <Control id={id} value={value} onInput={(event: Event) => onChange((event.target as HTMLInputElement).value)} />
    </div>
  );
}

export function SearchBox({
  label,
  value,
  onChange,
}: {
  label: string;
  value: string;
  onChange(value: string): void;
}): VNode {
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      value={value}
      onInput={({ currentTarget }) => onChange(currentTarget.value)}
    />
  );
}

export function Choice(props: {
  label: string;
  value: string;
  options: Record<string, string>;
  onChange(value: string): void;
}): VNode {
  return (
    <select
      aria-label={props.label}
      value={props.value}
      onChange={({ currentTarget }) => props.onChange(currentTarget.value)}
    >
      {Object.entries(props.options).map(([value, text]) => (
        <option key={value} value={value}>
          {text}
        </option>
      ))}
    </select>
  );
}

export function Copyable({ text }: { text: string }): VNode {
  const [label, setLabel] = useState('Copy');
  const copy = (): Promise<void> =>
    navigator.clipboard.writeText(text).then(
      () => setLabel('Copied'),
      () => setLabel('Select it to copy'),
    );
  return (
    <div class="copyable">
      <pre>{text}</pre>
      <button type="button" aria-live="polite" onClick={copy}>
        {label}
      </button>
    </div>
  );
}

/** Shows a long list a part at a time. */
export function InParts<Item>({
  items,
  size,
  children,
}: {
  items: Item[];
  size: number;
  children(part: Item[]): ComponentChildren;
}): VNode {
  const [shown, setShown] = useState(size);
  return (
    <>
      {children(items.slice(0, shown))}
      {items.length > shown && (
        <button type="button" onClick={() => setShown(shown + size)}>
          Show more ({items.length - shown} left)
        </button>
      )}
    </>
  );
}
