// Writes small Claude Code transcripts, for tests that do not need the real program.
import { randomUUID } from 'node:crypto';
import { appendFileSync, mkdirSync } from 'node:fs';
import { dirname } from 'node:path';

export function sessionFolder(project) {
  return project.machine.home.at('.claude', 'projects', project.path.replace(/[^a-zA-Z0-9]/g, '-'));
}

export function sessionPath(project, id) {
  return `${sessionFolder(project)}/${id}.jsonl`;
}

export class Transcript {
  constructor(project, { id = randomUUID(), cwd = project.path, path = sessionPath(project, id) } = {}) {
    Object.assign(this, { id, cwd, path, last: null });
    // Turns of different sessions are ordered by their times, so this one begins in a millisecond of its own.
    for (const began = Date.now(); Date.now() === began; );
  }

  raw(bytes) {
    mkdirSync(dirname(this.path), { recursive: true });
    appendFileSync(this.path, bytes);
    return this;
  }

  record(fields) {
    const record = {
      parentUuid: this.last,
      uuid: randomUUID(),
      sessionId: this.id,
      cwd: this.cwd,
      timestamp: new Date().toISOString(),
      ...fields,
    };
    this.last = record.uuid;
    return this.raw(`${JSON.stringify(record)}\n`);
  }

  user(content, fields) {
    return this.record({ type: 'user', message: { role: 'user', content }, ...fields });
  }

  assistant(content, message, fields) {
    const blocks = typeof content === 'string' ? [{ type: 'text', text: content }] : content;
    return this.record({ type: 'assistant', message: { role: 'assistant', content: blocks, ...message }, ...fields });
  }

  call(name, input, result, resultFields) {
    const id = `toolu_${randomUUID().replaceAll('-', '')}`;
    this.assistant([{ type: 'tool_use', id, name, input }]);
    return result === undefined
      ? this
      : this.user([{ type: 'tool_result', tool_use_id: id, content: result, ...resultFields }]);
  }

  turn(prompt, reply = 'Done.') {
    return this.user(prompt).assistant(reply);
  }
}
