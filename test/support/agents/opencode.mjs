// Runs the pinned opencode against the scripted model.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { basename } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { chatHistory, startChat } from '../apis/chat.mjs';
import { asking, served } from '../apis/script.mjs';
import { sentTo } from '../apis/server.mjs';

const PACKAGE = `opencode-${process.platform}-${process.arch}`;
const OPENCODE = fileURLToPath(new URL(`../../agents/node_modules/${PACKAGE}/bin/opencode`, import.meta.url));
const QUIET = ['AUTOUPDATE', 'MODELS_FETCH', 'LSP_DOWNLOAD', 'DEFAULT_PLUGINS'].map(
  (name) => `OPENCODE_DISABLE_${name}=true`,
);
// Each start would spend as long on its list of the world's models, and on optimising code, as on all the rest.
const QUICK = ['OPENCODE_MODELS_PATH="$HOME/.config/opencode/no-models.json"', 'BUN_JSC_useFTLJIT=0'];
/** Tells it that the packages for the user's own plugins are there, so that it does not start npm. */
const INSTALLED = {
  '.config/opencode/node_modules/.keep': '',
  '.config/opencode/package-lock.json': JSON.stringify({
    packages: { '': { dependencies: { '@opencode-ai/plugin': '*' } } },
  }),
};

const providerOf = (machine) => `provider-${basename(machine.path)}`;

function resumeArguments(resume) {
  if (resume === undefined) return [];
  if (resume.length !== 3 || resume[0] !== 'opencode' || resume[1] !== '--session')
    throw new Error(`Not a resume command of opencode: ${resume.join(' ')}`);
  return resume.slice(1);
}

async function start(project, args, replies) {
  const model = await startChat(replies);
  const env = { ...project.machine.env, PWD: project.path, SHELL: '/bin/bash', SCRIPTED_MODEL_URL: model.url };
  const child = spawn('opencode', args, { cwd: project.path, env, timeout: 90_000 });
  return { model, child, exited: once(child, 'exit').finally(model.stop) };
}

async function addressIn(output) {
  for await (const line of createInterface({ input: output })) {
    const url = /http:\/\/127\.0\.0\.1:\d+/.exec(line)?.[0];
    if (url) return url;
  }
  throw new Error('opencode did not start its server.');
}

/** Keeps opencode running as the server that its screen talks to. `use` gets a function that posts to it. */
async function serving(project, replies, use) {
  const { model, child, exited } = await start(project, ['serve', '--hostname', '127.0.0.1', '--port', '0'], replies);
  const [stderr, answers] = [text(child.stderr), []];
  try {
    const url = await addressIn(child.stdout);
    const post = async (path, body = {}) => {
      const headers = { 'content-type': 'application/json' };
      const response = await fetch(url + path, { method: 'POST', headers, body: JSON.stringify(body) });
      answers.push({ ok: response.ok, body: await response.json() });
      return answers.at(-1).body;
    };
    await use(post);
    // As its screen does on the way out.
    await post('/global/dispose');
  } finally {
    child.kill();
    await exited;
  }
  const ok = answers.every((answer) => answer.ok && !answer.body.info?.error);
  return { ok, output: JSON.stringify(answers) + (await stderr), ...sentTo(model) };
}

export const opencode = {
  name: 'opencode',
  instructionFile: 'AGENTS.md',
  resume: (sessionId) => ['opencode', '--session', sessionId],
  serving,
  ui: {
    program: 'opencode',
    ready: /ctrl\+p commands/,
    busy: /esc (again to )?interrupt/,
    quit: '/exit',
    interrupt: ['Escape', 'Escape'],
    async rewind(terminal) {
      await terminal.type('/undo');
      await terminal.until(/message reverted/);
    },
  },

  install(machine) {
    // A script, so that it is just as quiet when Quicksave starts it.
    const script = `#!/bin/sh\nexport ${[...QUIET, ...QUICK].join(' ')} npm_config_offline=true\nexec '${OPENCODE}' "$@"\n`;
    machine.bin.write({ opencode: { text: script, mode: 0o755 } });
    const id = providerOf(machine);
    const provider = {
      npm: '@ai-sdk/openai-compatible',
      options: { baseURL: '{env:SCRIPTED_MODEL_URL}/v1', apiKey: 'dummy' },
      models: { scripted: { limit: { context: 200_000, output: 4000 } } },
    };
    const config = {
      model: `${id}/scripted`,
      enabled_providers: [id],
      provider: { [id]: provider },
      autoupdate: false,
      share: 'disabled',
      compaction: { tail_turns: 0 },
    };
    machine.home.write({
      '.config/opencode/opencode.json': JSON.stringify(config),
      '.config/opencode/no-models.json': '{}',
      ...INSTALLED,
    });
  },

  /** It has no trust step. */
  async approve() {},

  async serve(_machine, script) {
    const forms = {
      text: (text) => ({ text }),
      shell: (shell) => ({ shell }),
      write: ([filePath, content]) => ({ tool: 'write', input: { filePath, content } }),
    };
    const model = await startChat([], asking(script, chatHistory, forms));
    return served(model, { SHELL: '/bin/bash', SCRIPTED_MODEL_URL: model.url });
  },

  async run(project, prompt, { resume, replies } = {}) {
    const args = ['run', '--format', 'json', ...resumeArguments(resume)];
    const { model, child, exited } = await start(project, args, replies);
    // As an argument, the prompt would reach the model in quotes.
    child.stdin.end(prompt);
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), exited]);
    const sessionId = /"sessionID":"([^"]+)"/.exec(stdout)?.[1] ?? null;
    return {
      ok: code === 0 && !/^\{"type":"error"/m.test(stdout),
      output: stdout + stderr,
      sessionId,
      ...sentTo(model),
    };
  },

  async compact(project, sessionId, prompt) {
    const result = await serving(project, [], async (post) => {
      await post(`/session/${sessionId}/summarize`, { providerID: providerOf(project.machine), modelID: 'scripted' });
      await post(`/session/${sessionId}/message`, { parts: [{ type: 'text', text: prompt }] });
    });
    return { ...result, sessionId };
  },
};
