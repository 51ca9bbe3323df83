import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { timedWait } from '../timing.mjs';
import { appendRecord, importWired } from './hosting.mjs';

const MODEL = { role: 'assistant', model: 'model', usage: { input: 9000, output: 200, cacheRead: 0, cacheWrite: 0 } };

export class Pi {
  #handlers = new Map();
  #lastId = null;

  constructor({ machine }) {
    const [id, cwd] = [randomUUID(), machine.project];
    const folder = `--${cwd.slice(1).replaceAll('/', '-')}--`;
    this.machine = machine;
    this.path = machine.homeFile('.pi/agent/sessions', folder, `2026-01-02T03-04-05-000Z_${id}.jsonl`);
    appendRecord(this.path, { type: 'session', version: 3, id, timestamp: new Date(), cwd });
    const sessionManager = { getSessionId: () => id, getSessionFile: () => this.path, getEntries: () => [] };
    this.told = [];
    this.context = { cwd, sessionManager, hasUI: true, ui: { notify: (text) => this.told.push(text) } };
  }

  async start() {
    const extension = await importWired(this.machine, '.pi/extensions/quicksave.js');
    extension.default({ on: (event, handler) => this.#handlers.set(event, handler) });
    await this.#emit('session_start', { reason: 'startup' });
    await this.#handlers.get('before_agent_start')({}, this.context);
  }

  async #emit(event, fields) {
    const { ms, result } = await timedWait(() => this.#handlers.get(event)(fields, this.context));
    assert.deepEqual([result, this.told], [undefined, []], `the extension had nothing to say at ${event}`);
    return ms;
  }

  #write(fields) {
    const [parentId, id, message] = [this.#lastId, randomUUID().slice(0, 8), { ...fields, timestamp: Date.now() }];
    appendRecord(this.path, { type: 'message', id, parentId, timestamp: new Date(), message });
    this.#lastId = id;
    return message;
  }

  async prompt(prompt) {
    const ms = await this.#emit('before_agent_start', { prompt });
    this.#write({ role: 'user', content: [{ type: 'text', text: prompt }] });
    return ms;
  }

  /** pi does not wait for the hook after a call until it makes its next request. */
  async call({ id, command, output }) {
    const [call, input] = [{ toolName: 'bash', toolCallId: id }, { command }];
    const content = [{ type: 'text', text: output }];
    this.#write({
      ...MODEL,
      content: [{ type: 'toolCall', id, name: 'bash', arguments: input }],
      stopReason: 'toolUse',
    });
    const beforeMs = await this.#emit('tool_call', { ...call, input });
    const { ms: afterMs } = await timedWait(async () => {
      await this.#emit('tool_execution_end', { ...call, result: { content }, isError: false });
      await this.#emit('context', { messages: [] });
    });
    this.#write({ role: 'toolResult', ...call, content, isError: false });
    return [beforeMs, afterMs];
  }

  end(text) {
    const message = this.#write({ ...MODEL, content: [{ type: 'text', text }], stopReason: 'stop' });
    return this.#emit('agent_end', { messages: [message] });
  }
}
