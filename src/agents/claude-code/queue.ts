// Up to 2.1.91, a message that the model was given mid-turn is recorded only as it joins and leaves the queue.
import { clip } from '../../model/text.js';
import { type Fields, textOf } from '../records.js';
import { MAX_TEXT_LENGTH } from '../turn-log.js';
import { isAutomatic, readUserText } from './prompts.js';
import { blocksOf } from './records.js';

const MOST_QUEUED = 50;

/** `text` is null for what the user did not type. `left` says how it left the queue. */
export type Queue = { text: string | null; left?: 'dequeue' | 'remove' }[];

function typedIn({ content }: Fields): string | null {
  const said = readUserText(blocksOf({ message: { content } }));
  if (said.kind !== 'prompt' || isAutomatic(said.text)) return null;
  return /^(\/[\w:-]+(\s|$)|<[\w-]+[ >])/.test(said.text) ? null : clip(said.text, MAX_TEXT_LENGTH);
}

export function afterOperation(queue: Queue, record: Fields): Queue {
  const { operation } = record;
  if (operation === 'enqueue') return [...queue, { text: typedIn(record) }].slice(-MOST_QUEUED);
  // The user has taken them back into the editor.
  if (operation === 'popAll') return queue.filter(({ left }) => left);
  if (operation !== 'dequeue' && operation !== 'remove') return queue;
  const named = record.content === undefined ? undefined : typedIn(record);
  const leaving = queue.find(({ text, left }) => !left && (named === undefined || text === named));
  // The versions that give a reason also record what they deliver.
  if (textOf(record.reason)) return queue.filter((one) => one !== leaving);
  return queue.map((one) => (one === leaving ? { ...one, left: operation } : one));
}

/** Without the messages that have now been recorded in another way, as a prompt or an attachment. */
export function withoutRecorded(queue: Queue, recorded: string): Queue {
  return queue.filter(
    ({ text, left }) => left !== 'dequeue' && text !== recorded && !(text && left && recorded.includes(text)),
  );
}
