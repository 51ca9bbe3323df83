// A session in the form that `opencode export` prints and `opencode import` takes.
import { type Fields, fieldsOf, listOf, recordsIn } from '../records.js';

export interface NativeMessage {
  info: Fields;
  parts: Fields[];
}

export interface SessionDocument {
  info: Fields;
  messages: NativeMessage[];
}

/** The rest is about this machine, such as a link that shares the session, or is worked out again by opencode. */
const SESSION_KEYS = ['id', 'parentID', 'slug', 'title', 'version', 'directory', 'agent', 'model', 'revert', 'time'];

export function timeOf(info: Fields, which: 'created' | 'completed' | 'updated' = 'created'): number {
  return Number(fieldsOf(info.time)[which]) || 0;
}

export function messageIn({ info, parts }: Fields): NativeMessage {
  return { info: fieldsOf(info), parts: listOf(parts).map(fieldsOf) };
}

/** Grants stay on their machine, so of the session's permissions only the denials are kept. */
export function keptOfSession(info: Fields): Fields {
  const kept = Object.fromEntries(SESSION_KEYS.map((key) => [key, info[key] ?? undefined]));
  const { messageID, partID } = fieldsOf(info.revert);
  const permission = listOf(info.permission).filter((rule) => fieldsOf(rule).action === 'deny');
  return { ...kept, revert: messageID === undefined ? undefined : { messageID, partID }, permission };
}

/**
 * Leaves out two second copies of files: the diffs that opencode keeps adding to a prompt, and the encoded form of
 * an attached text, in which no secret could be found. The model is sent neither.
 */
export function keptOfMessage({ info, parts }: NativeMessage): NativeMessage {
  const isEncodedText = ({ mime, url }: Fields): boolean => mime === 'text/plain' && String(url).startsWith('data:');
  return {
    info: info.role === 'user' ? { ...info, summary: undefined } : info,
    parts: parts.map((part) => (isEncodedText(part) ? { ...part, url: 'data:text/plain,' } : part)),
  };
}

/** `/undo` only marks the place. opencode deletes what follows it at the next prompt. */
export function withoutReverted({ info: { revert, ...info }, messages }: SessionDocument): SessionDocument {
  const { messageID, partID } = fieldsOf(revert);
  const at = messages.findIndex((message) => message.info.id === messageID);
  const marked = messages[at];
  if (!marked) return { info, messages };
  const partAt = marked.parts.findIndex(({ id }) => id === partID);
  const begun = partAt > 0 ? [{ ...marked, parts: marked.parts.slice(0, partAt) }] : [];
  return { info, messages: [...messages.slice(0, at), ...begun] };
}

/** Plays a copy back into the session as it now stands. See `copy.ts` for its records. */
export function replay(blocks: Iterable<Buffer>): SessionDocument {
  let info: Fields = {};
  const messages = new Map<unknown, NativeMessage>();
  for (const record of recordsIn(blocks)) {
    if (record.session) info = fieldsOf(record.session);
    if (record.info) messages.set(fieldsOf(record.info).id, messageIn(record));
    for (const id of listOf(record.removed)) messages.delete(id);
  }
  return withoutReverted({ info, messages: [...messages.values()].sort((a, b) => timeOf(a.info) - timeOf(b.info)) });
}
