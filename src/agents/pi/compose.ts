// A neutral conversation as pi's entries.
import type { NewSession } from '../../model/agent.js';
import type { Message } from '../../model/step.js';
import type { Fields } from '../records.js';

const NOTHING = { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 };
/** pi exits on a reply that has no usage. It has no such model, so it goes on with the user's default. */
const AUTHOR = {
  api: 'quicksave',
  provider: 'quicksave',
  model: 'imported',
  usage: { ...NOTHING, totalTokens: 0, cost: { ...NOTHING, total: 0 } },
};

const textBlocks = (text: string): Fields[] => (text === '' ? [] : [{ type: 'text', text }]);

function nativeMessages(message: Message): Fields[] {
  if (message.role === 'user') return [{ role: 'user', content: textBlocks(message.text) }];
  const { text, calls } = message;
  const content = [
    ...textBlocks(text),
    ...calls.map(({ id, name, input }) => ({ type: 'toolCall', id, name, arguments: input })),
  ];
  return [
    { role: 'assistant', content, ...AUTHOR, stopReason: calls.length > 0 ? 'toolUse' : 'stop' },
    ...calls.map(({ id, name, output, isError }) => ({
      role: 'toolResult',
      toolCallId: id,
      toolName: name,
      content: textBlocks(output),
      isError,
    })),
  ];
}

export function* entriesOf({ messages, title, launchFolder }: NewSession, id: string): Generator<Fields> {
  const now = new Date().toISOString();
  yield { type: 'session', version: 3, id, timestamp: now, cwd: launchFolder };
  let written = 0;
  const idOf = (number: number): string | null => (number === 0 ? null : number.toString(16).padStart(8, '0'));
  const linked = (timestamp: string): Fields => ({ parentId: idOf(written), id: idOf(++written), timestamp });
  yield { type: 'session_info', ...linked(now), name: title };
  for (const neutral of messages)
    for (const message of nativeMessages(neutral))
      yield { type: 'message', ...linked(neutral.at), message: { ...message, timestamp: Date.parse(neutral.at) } };
}
