// Passes an agent's events to `quicksave hook`, which makes every decision.
import { spawn } from 'node:child_process';
import { delimiter, dirname } from 'node:path';

export const LAUNCHER = 'filled in by quicksave init';
/** Past the hook's own deadline, so that it is the hook that gives up, cleanly. */
const PATIENCE_MS = 10_000;

export const MCP_COMMAND = ['sh', LAUNCHER, 'mcp'];

/** Last, so that a `quicksave` that the user has installed comes first. */
export function pathWithQuicksave(path = '') {
  return path.split(delimiter).includes(dirname(LAUNCHER)) ? path : `${path}${delimiter}${dirname(LAUNCHER)}`;
}

/** Makes a handler that never throws into the agent. */
export function harmless(handler) {
  return async (...given) => {
    try {
      return await handler(...given);
    } catch (error) {
      if (process.env.QUICKSAVE_DEBUG) console.error(error);
    }
  };
}

function runHook(agent, event, folder, input) {
  return new Promise((resolve) => {
    const env = { ...process.env, QUICKSAVE_AGENT_PID: String(process.pid), QUICKSAVE_LAUNCH_FOLDER: folder };
    const child = spawn('sh', [LAUNCHER, 'hook', agent, event], { env, windowsHide: true });
    const printed = { stdout: '', stderr: '' };
    const finish = (fault) => {
      clearTimeout(timer);
      resolve({ stdout: printed.stdout, fault: fault ?? printed.stderr.trim() });
    };
    const timer = setTimeout(() => {
      child.kill('SIGKILL');
      for (const stream of child.stdio) stream.destroy();
      finish('Its hook did not answer in time.');
    }, PATIENCE_MS);
    for (const name of Object.keys(printed))
      child[name].setEncoding('utf8').on('data', (text) => {
        printed[name] += text;
      });
    child.on('error', (error) => finish(error.message)).on('close', () => finish());
    child.stdin.on('error', () => {}).end(JSON.stringify(input));
  });
}

/** One session's hooks, which run one at a time and in order. */
export class Link {
  model = null;
  #queue = Promise.resolve();
  /** What hooks have said to the model and the session has not stored, each with its place once it has been sent. */
  #notes = [];
  #hasWarned = false;

  constructor({ agent, id, transcript, folder, tell }) {
    Object.assign(this, { agent, id, transcript, folder, tell: harmless(tell) });
  }

  /** Gives the reason why a call must not go ahead unasked, if there is one. Never fails. */
  send(event, detail = {}) {
    const input = { session_id: this.id, transcript_path: this.transcript, cwd: this.folder, model: this.model };
    const run = async () => {
      const { stdout, fault } = await runHook(this.agent, event, this.folder, { ...input, ...detail });
      const { toModel, toUser, ask } = JSON.parse(stdout || '{}');
      if (toModel) this.#notes.push({ text: toModel });
      if (toUser) void this.tell(toUser);
      if (fault && !stdout && !this.#hasWarned) {
        this.#hasWarned = true;
        void this.tell(`${fault}\nQuicksave may not be saving. Run \`quicksave doctor\`.`);
      }
      return ask;
    };
    this.#queue = this.#queue.then(harmless(run));
    return this.#queue;
  }

  /** Gives the text to store beside the prompt, which may be empty. */
  async prompt(text, leftCalls) {
    await this.send('prompt', { text, leftCalls });
    return this.#notes
      .splice(0)
      .map((note) => note.text)
      .join('\n\n');
  }

  compacted() {
    this.#notes = this.#notes.filter(({ place }) => place === undefined);
    return this.send('session-start', { cause: 'compact' });
  }

  /** Puts the notes among a request's messages. Each keeps its place, so that the provider's cache stays good. */
  async addNotes(messages, asMessage, isResult = () => false) {
    await this.#queue;
    for (const note of this.#notes) {
      note.place ??= messages.length;
      // Another extension may have taken messages out, and nothing may come between a call and its result.
      while (isResult(messages[note.place])) note.place++;
      messages.splice(note.place, 0, asMessage(note.text));
    }
    return this.#notes.length > 0;
  }
}
