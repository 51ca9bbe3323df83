import { type Fields, textOf } from '../../agents/records.js';
import type { SessionCall, SessionMessage } from '../../model/custom-session.js';
import { messageIn } from './records.js';

/** What the model is to be sent next, built up a record at a time. */
export class Context {
  /** Of the last compaction. */
  summary: string | null = null;
  entries: { message: SessionMessage; at: string | null }[] = [];

  take(record: Fields): void {
    const message = messageIn(record);
    if (message) this.entries.push({ message, at: textOf(record.at) });
    if (record.type !== 'compaction') return;
    let start = Math.max(this.entries.length - (Math.trunc(Number(record.keep)) || 0), 0);
    // No call is parted from its result, even one that has yet to come.
    if (start >= this.entries.length && this.openCalls().length > 0) start = this.entries.length - 1;
    while (start > 0 && this.entries[start]?.message.role === 'tool') start--;
    this.entries = this.entries.slice(start);
    this.summary = textOf(record.summary) ?? '';
  }

  openCalls(): SessionCall[] {
    const asking = this.entries.findLastIndex(({ message }) => message.role !== 'tool');
    const [first, ...results] = this.entries.slice(Math.max(asking, 0)).map(({ message }) => message);
    const answered = new Set(results.map((result) => result.role === 'tool' && result.id));
    return first?.role === 'assistant' ? (first.calls ?? []).filter(({ id }) => !answered.has(id)) : [];
  }

  messages(): SessionMessage[] {
    const messages = this.entries.map(({ message }) => message);
    return this.summary === null ? messages : [{ role: 'user', text: this.summary }, ...messages];
  }
}
