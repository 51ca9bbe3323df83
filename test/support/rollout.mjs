// Writes a Codex rollout in the shape that Codex records, for tests that do not need the real program.
import { randomUUID } from 'node:crypto';
import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';

export class Rollout {
  constructor(project, { id = randomUUID(), ...meta } = {}) {
    this.id = id;
    this.path = project.machine.home.at(`.codex/sessions/2026/01/02/rollout-2026-01-02T03-04-05-${id}.jsonl`);
    mkdirSync(dirname(this.path), { recursive: true });
    this.add('session_meta', { id, cwd: project.path, cli_version: '0.128.0', model_provider: 'openai', ...meta });
  }

  raw(text) {
    appendFileSync(this.path, text);
    return this;
  }

  add(type, payload) {
    return this.raw(`${JSON.stringify({ timestamp: new Date().toISOString(), type, payload })}\n`);
  }

  item(payload) {
    return this.add('response_item', payload);
  }

  event(type, fields) {
    return this.add('event_msg', { type, ...fields });
  }

  user(text) {
    return this.item({ type: 'message', role: 'user', content: [{ type: 'input_text', text }] });
  }

  prompt(text) {
    return this.event('task_started', { turn_id: randomUUID() }).user(text);
  }

  /** `item` is a call, as the scripted API makes one. */
  call(item, output) {
    return this.item(item).item({ type: `${item.type}_output`, call_id: item.call_id, output });
  }

  reply(text = 'Done.') {
    this.item({ type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] });
    return this.event('task_complete');
  }
}
