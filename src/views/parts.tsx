// Small pieces that every view uses.
import type { ComponentChildren, VNode } from 'preact';
import type { LeftOut } from '../model/save.js';

export type Tone = 'good' | 'bad' | 'warn' | 'accent' | 'plain';

export function Tag({ tone = 'plain', children }: { tone?: Tone; children: ComponentChildren }): VNode {
  return <span class={`tag ${tone}`}>{children}</span>;
}

export function Empty({ title, children }: { title: string; children?: ComponentChildren }): VNode {
  return (
    <div class="empty">
      <p class="heading">{title}</p>
      {children && <p>{children}</p>}
    </div>
  );
}

export function Notices({ texts }: { texts: readonly string[] }): VNode {
  return (
    <>
      {texts.map((text) => (
        <p key={text} class="notice warn">
          {text}
        </p>
      ))}
    </>
  );
}

const MOST_LISTED = 200;

export function ShortList<Item>({
  items,
  each,
}: {
  items: readonly Item[];
  each(item: Item): ComponentChildren;
}): VNode {
  return (
    <ul class="rows">
      {items.slice(0, MOST_LISTED).map((item, index) => (
        <li key={index}>{each(item)}</li>
      ))}
      {items.length > MOST_LISTED && <li class="muted">and {items.length - MOST_LISTED} more</li>}
    </ul>
  );
}

export function Reasons({ items }: { items: readonly LeftOut[] }): VNode {
  const each = ({ path, reason }: LeftOut): VNode => (
    <>
      <code>{path}</code> <span class="muted">· {reason}</span>
    </>
  );
  return <ShortList items={items} each={each} />;
}

export function Facts({ facts }: { facts: Record<string, ComponentChildren> }): VNode {
  return (
    <dl class="facts">
      {Object.entries(facts).map(
        ([label, value]) =>
          value && (
            <div key={label}>
              <dt>{label}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

/** In the zone of whoever makes the page, which it names. */
export function When({ at }: { at: string }): VNode {
  const style = { year: 'numeric', month: 'short', day: 'numeric', hour: '2-digit', minute: '2-digit' } as const;
  const text = Number.isNaN(Date.parse(at))
    ? at
    : new Date(at).toLocaleString('en-GB', { ...style, timeZoneName: 'short' });
  return <time dateTime={at}>{text}</time>;
}
