import { randomUUID } from 'node:crypto';
import { appendRecord } from './hosting.mjs';

const SHELL = 'run_shell_command';
const MODEL = { type: 'gemini', model: 'gemini-2.5-pro', tokens: { input: 9000, output: 200, cached: 0 } };

export class Gemini {
  id = randomUUID();

  constructor(wired) {
    this.path = wired.machine.homeFile(
      `.gemini/tmp/project/chats/session-2026-01-02T03-04-${this.id.slice(0, 8)}.jsonl`,
    );
    appendRecord(this.path, { sessionId: this.id, projectHash: '', startTime: new Date(), kind: 'main' });
    this.fire = (event, fields) => wired.fireQuietly(this, event, fields);
    wired.fire(this, 'SessionStart', { source: 'startup' });
  }

  #write(message) {
    appendRecord(this.path, { id: randomUUID(), timestamp: new Date(), ...message });
    appendRecord(this.path, { $set: { lastUpdated: new Date() } });
  }

  prompt(prompt) {
    const ms = this.fire('BeforeAgent', { prompt });
    this.#write({ type: 'user', content: [{ text: prompt }] });
    return ms;
  }

  call({ id, command, output }) {
    const [message, args] = [{ id: randomUUID(), ...MODEL, content: '' }, { command }];
    const [input, llmContent] = [{ tool_name: SHELL, tool_input: args }, `Output: ${output}`];
    this.#write(message);
    const beforeMs = this.fire('BeforeTool', input);
    const afterMs = this.fire('AfterTool', { ...input, tool_response: { llmContent, returnDisplay: output } });
    const result = [{ functionResponse: { id, name: SHELL, response: { output: llmContent } } }];
    this.#write({ ...message, toolCalls: [{ id, name: SHELL, args, status: 'success', result }] });
    this.#write({ type: 'user', content: result });
    return [beforeMs, afterMs];
  }

  end(reply) {
    this.#write({ ...MODEL, content: reply });
    return this.fire('AfterAgent', { prompt_response: reply });
  }
}
