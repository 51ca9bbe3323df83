// A neutral conversation as opencode's messages. Their ids are only for links within it: `reissue` gives the real ones.
import type { NewSession } from '../../model/agent.js';
import type { Message, PairedCall } from '../../model/step.js';
import type { Fields } from '../records.js';
import { TESTED_VERSION } from './decoder.js';
import type { NativeMessage, SessionDocument } from './document.js';

/** Unlike every real model, so that opencode passes on nothing that only a message's own model would accept. */
const AUTHOR = { providerID: 'quicksave', modelID: 'imported' };
const UNCOUNTED = { cost: 0, tokens: { input: 0, output: 0, reasoning: 0, cache: { read: 0, write: 0 } } };

function toolPart({ id, name, input, output, isError }: PairedCall, ms: number): Fields {
  const outcome = isError ? { status: 'error', error: output } : { status: 'completed', output, title: '' };
  return {
    type: 'tool',
    tool: name,
    callID: id,
    state: { ...outcome, input, metadata: {}, time: { start: ms, end: ms } },
  };
}

export function documentOf({ messages, title, root, launchFolder }: NewSession): SessionDocument {
  let parentID = '';
  const native = (message: Message, index: number): NativeMessage => {
    const [id, created] = [String(index), Date.parse(message.at)];
    const texts = message.text === '' ? [] : [{ type: 'text', text: message.text }];
    if (message.role === 'user') {
      parentID = id;
      return { info: { id, role: 'user', agent: 'build', model: AUTHOR, time: { created } }, parts: texts };
    }
    const place = { agent: 'build', mode: 'build', path: { cwd: launchFolder, root } };
    const ending = { finish: message.calls.length > 0 ? 'tool-calls' : 'stop', time: { created, completed: created } };
    return {
      info: { id, role: 'assistant', parentID, ...AUTHOR, ...UNCOUNTED, ...place, ...ending },
      parts: [...texts, ...message.calls.map((call) => toolPart(call, created))],
    };
  };
  return { info: { slug: 'quicksave', title, version: TESTED_VERSION }, messages: messages.map(native) };
}
