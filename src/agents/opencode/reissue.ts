// Makes a session fit to be imported here. An import skips, without a word, each message and part whose id is taken.
import { sha256 } from '../../store/blocks.js';
import { type Fields, fieldsOf } from '../records.js';
import { keptOfSession, type NativeMessage, type SessionDocument, timeOf } from './document.js';
import type { Model } from './models.js';

export function sessionIdFrom(seed: string): string {
  return `ses_${sha256([seed]).slice(0, 26)}`;
}

/** Snapshots stay on their machine. Told to undo a patch whose snapshot it lacks, opencode may delete the files. */
export function portableParts({ parts }: NativeMessage): Fields[] {
  return parts.filter(({ type }) => type !== 'patch' && type !== 'snapshot').map(({ snapshot: _, ...part }) => part);
}

export function reissue({ info, messages }: SessionDocument, sessionID: string, model: Model | null): SessionDocument {
  // opencode's own ids start with a time. A count in its place sorts before all of them.
  const idAt = (prefix: string, count: number): string =>
    `${prefix}_${count.toString(16).padStart(12, '0')}${sha256([`${sessionID} ${count}`]).slice(0, 14)}`;
  const ids = new Map(messages.map((message, index) => [message.info.id, idAt('msg', index)]));
  const now = Date.now();
  // A message from a clock that runs ahead would be sorted after the next prompt, and pass for its answer.
  const aheadMs = messages.reduce((most, message) => Math.max(most, timeOf(message.info) - now), 0);
  const lastPrompt = messages.findLast((message) => message.info.role === 'user');
  let partCount = 0;

  const reissued = (message: NativeMessage): NativeMessage => {
    const messageID = ids.get(message.info.id);
    const times = Object.entries(fieldsOf(message.info.time)).map(([name, ms]) => [name, Number(ms) - aheadMs]);
    const links = { id: messageID, sessionID, parentID: ids.get(message.info.parentID) ?? message.info.parentID };
    const parts = portableParts(message).map((part) => {
      const own = { id: idAt('prt', partCount++), sessionID, messageID };
      const { attachments } = fieldsOf(part.state);
      const state = Array.isArray(attachments) && {
        ...fieldsOf(part.state),
        attachments: attachments.map((file) => ({ ...fieldsOf(file), ...own, id: idAt('prt', partCount++) })),
      };
      return { ...part, ...own, ...(state && { state }), tail_start_id: ids.get(part.tail_start_id) };
    });
    // opencode goes on with the model of the last prompt.
    const chosen = message === lastPrompt && model && { model };
    return { info: { ...message.info, ...links, ...chosen, time: Object.fromEntries(times) }, parts };
  };
  const time = { created: Math.min(timeOf(info) || now, now), updated: now };
  return { info: { ...keptOfSession(info), id: sessionID, model: undefined, time }, messages: messages.map(reissued) };
}
