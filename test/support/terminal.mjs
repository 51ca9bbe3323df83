// Drives an agent's terminal UI in tmux, as a person would, on a scripted model.
import { once } from 'node:events';
import { createServer } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { machines, processesOf } from './machine.mjs';

const PATIENCE_MS = 45_000;
const POLL_MS = 100;
const AGAIN_MS = 3000;
/** A UI drops a key that comes while it redraws, and takes one that follows text at once for part of a paste. */
const KEY_PAUSE_MS = 300;

/** A proxy that hangs up, so that a UI's checks for news and updates stay on this machine. */
async function deadEnd() {
  const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close());
  const url = `http://127.0.0.1:${server.address().port}`;
  return { HTTP_PROXY: url, HTTPS_PROXY: url, NO_PROXY: '127.0.0.1,localhost' };
}

/** Ends what runs with the pretend machine's home, such as the daemon that Codex leaves. */
function endProcessesOf(project) {
  for (const pid of processesOf(project))
    try {
      process.kill(Number(pid), 'SIGKILL');
    } catch {
      // It has just ended.
    }
}

let [terminals, turns] = [0, 0];

class Terminal {
  constructor(project, env) {
    this.project = project;
    this.env = { ...env, TERM: 'tmux-256color', LANG: 'C.UTF-8' };
    this.socket = `${project.machine.path}/tmux-${terminals++}`;
    this.tmux(
      'new-session',
      '-d',
      '-x',
      '140',
      '-y',
      '60',
      "PS1='shell> ' bash --norc",
      ';',
      'set',
      '-s',
      'escape-time',
      '0',
    );
    onTestFinished(() => endProcessesOf(project));
  }

  tmux(...args) {
    const all = ['-u', '-f', '/dev/null', '-S', this.socket, ...args];
    const { code, stdout, stderr } = this.project.run('tmux', all, { env: this.env });
    if (code !== 0) throw new Error(`tmux ${args.join(' ')}: ${stderr}`);
    return stdout;
  }

  get screen() {
    return this.tmux('capture-pane', '-p', '-J').replace(/\s+\n/g, '\n');
  }

  /** Waits for a pattern on the screen, or for a function to give something. */
  async until(wanted) {
    const check = wanted instanceof RegExp ? () => wanted.exec(this.screen) : wanted;
    for (const end = Date.now() + PATIENCE_MS; Date.now() < end; await sleep(POLL_MS)) {
      const found = await check();
      if (found) return found;
    }
    throw new Error(`Never saw ${wanted}. The screen:\n${this.screen}`);
  }

  /** Keys have tmux's names: `Enter`, `Escape`, `C-c`. */
  async press(...keys) {
    for (const key of keys) {
      await sleep(KEY_PAUSE_MS);
      this.tmux('send-keys', key);
    }
  }

  async type(text) {
    const pieces = () => this.screen.trimEnd().split(text.slice(-20));
    const before = pieces().length;
    this.tmux('send-keys', '-l', '--', text);
    await this.until(() => pieces().length !== before);
    await sleep(KEY_PAUSE_MS);
    // A UI that is still starting up may drop Enter. The text then stays as many lines from the bottom.
    const place = () => pieces().at(-1).split('\n').length;
    const typedAt = place();
    for (let waited = 0; waited === 0 || (place() === typedAt && waited < 3 * AGAIN_MS); waited += POLL_MS) {
      if (waited % AGAIN_MS === 0) this.tmux('send-keys', 'Enter');
      await sleep(POLL_MS);
    }
  }
}

class AgentTerminal extends Terminal {
  constructor(project, ui, model, env) {
    super(project, env);
    Object.assign(this, { ui, model });
  }

  /** Runs a command line that opens the agent, and answers the questions that it starts with. */
  async start(command) {
    await this.type(`clear; ${command.join(' ')}`);
    await this.settle(this.ui.ready);
    return this;
  }

  /** A second terminal, on the same model. */
  another(command) {
    return new AgentTerminal(this.project, this.ui, this.model, this.env).start(command);
  }

  async settle(wanted) {
    await this.until(async () => {
      const { screen } = this;
      const question = this.ui.questions?.find(([pattern]) => pattern.test(screen));
      if (question) await this.answer(...question);
      return !question && wanted.test(screen);
    });
  }

  async answer(question, ...keys) {
    await this.until(question);
    await this.press(...keys);
    await sleep(KEY_PAUSE_MS);
  }

  /** Ends once the model has been asked. Until then Enter is pressed again, in case a redraw swallowed it. */
  async prompt(text) {
    const asked = this.model.requests.length;
    await this.type(text);
    let pressedAt = Date.now();
    await this.until(() => {
      if (this.model.requests.length > asked) return true;
      if (Date.now() - pressedAt < AGAIN_MS) return false;
      this.tmux('send-keys', 'Enter');
      pressedAt = Date.now();
      return false;
    });
  }

  /** Ends once the model has given its last word, and the agent waits again. */
  async turn(act) {
    const ended = this.model.turnsEnded;
    await (typeof act === 'string' ? this.prompt(act) : act());
    await this.until(() => this.model.turnsEnded > ended);
    await this.until(new RegExp(`${this.model.lastWord}\\b`));
    await this.until(() => !this.ui.busy.test(this.screen));
  }

  /** Runs a command as the person, from the agent's prompt. */
  async shell(command) {
    await this.press('!');
    await this.type(command);
  }

  async interrupt() {
    await this.press(...(this.ui.interrupt ?? ['Escape']));
    await this.until(() => !this.ui.busy.test(this.screen));
  }

  /** Goes back to before the last prompt by the agent's own means, which leave that prompt ready to be sent again. */
  rewind(prompt) {
    return this.ui.rewind(this, prompt);
  }

  /** Waits until the guard has stopped a call: with a question, or where the agent cannot ask, by telling the model. */
  untilStopped(words = /Quicksave stopped a repeat/) {
    const { asks } = this.ui;
    return this.until(() => (asks ? asks.test(this.screen) && words.test(this.screen) : words.test(this.sent)));
  }

  get sent() {
    return JSON.stringify(this.model.requests.at(-1));
  }

  async quit() {
    await this.type(this.ui.quit);
    await this.settle(/shell> *\n?$/);
  }
}

/**
 * Opens `agent` in the project. `steps` has, for each prompt, the calls that the model makes before it ends the turn.
 * They follow from the prompt, since a rewind would put a queue out of step.
 */
export async function openTerminal(agent, project, steps = {}, { command = [agent.ui.program], env } = {}) {
  const model = { turnsEnded: 0, lastWord: '' };
  const served = await agent.serve(project.machine, ({ prompt, calls }) => {
    const step = Object.entries(steps).find(([words]) => prompt.includes(words))?.[1][calls];
    if (step) return step;
    model.turnsEnded++;
    model.lastWord = `Turn over ${++turns}`;
    return model.lastWord;
  });
  agent.ui.prepare?.(project);
  const all = { ...served.env, ...(await deadEnd()), ...env };
  return new AgentTerminal(project, agent.ui, Object.assign(model, served), all).start(command);
}

/** A new project that is set up for `agent`, on a machine of its own unless one is given. */
export async function projectWith(agent, project = machines().a.repository()) {
  agent.install(project.machine);
  project.quicksave('init');
  await agent.approve(project);
  return project;
}
