import assert from 'node:assert/strict';
import { RecordedSession, text, tool } from '../../test/support/opencode-database.mjs';
import { timedWait } from '../timing.mjs';
import { asTestProject, importWired } from './hosting.mjs';

const inStep = (part) => [{ type: 'step-start' }, part, { type: 'step-finish' }];
const partOf = ({ id, command, output }) => tool(id, 'bash', { command }, { output, metadata: { output, exit: 0 } });

export class Opencode {
  #plugin;
  #told = [];

  constructor({ machine }) {
    this.machine = machine;
    this.session = new RecordedSession(asTestProject(machine));
  }

  /** Turns that were had before Quicksave was there. Gives the number of messages. */
  addPast(turns) {
    const { session } = this;
    session.run('BEGIN');
    for (const { prompt, calls, reply } of turns) {
      session.user(prompt);
      for (const call of calls) this.#writeCall(call);
      session.assistant(inStep(text(reply)));
    }
    session.run('COMMIT');
    return session.database.prepare('SELECT count(*) AS messages FROM message').get().messages;
  }

  async start() {
    const { quicksave } = await importWired(this.machine, '.opencode/plugins/quicksave.js');
    const client = {
      session: { get: async ({ path }) => ({ data: path }) },
      tui: { showToast: ({ body }) => this.#told.push(body.message) },
    };
    this.#plugin = await quicksave({ client, directory: this.machine.project });
  }

  async #time(hook, ...given) {
    const { ms } = await timedWait(() => this.#plugin[hook](...given));
    assert.deepEqual(this.#told, [], `the plugin had nothing to say at ${hook}`);
    return ms;
  }

  /** opencode does not wait for an event's handler. But the next request or prompt waits for its hook, so all of it counts. */
  #emit(type, properties) {
    return this.#time('event', { event: { type, properties } });
  }

  #writeCall(call) {
    this.session.assistant(inStep(partOf(call)), { finish: 'tool-calls' });
  }

  async prompt(prompt) {
    const parts = [text(prompt, { id: 'prt_1' })];
    const ms = await this.#time('chat.message', { sessionID: this.session.id }, { message: {}, parts });
    this.session.user(...parts);
    return ms;
  }

  async call(call) {
    const [sessionID, part] = [this.session.id, partOf(call)];
    const beforeMs = await this.#time('tool.execute.before', { ...part, sessionID }, { args: part.state.input });
    this.#writeCall(call);
    return [beforeMs, await this.#emit('message.part.updated', { part: { ...part, sessionID } })];
  }

  end(reply) {
    this.session.assistant(inStep(text(reply)));
    return this.#emit('session.idle', { sessionID: this.session.id });
  }

  close() {
    this.session.database.close();
  }
}
