// Runs the project's pinned Codex, headless, against the scripted Responses API.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { parse, stringify } from 'smol-toml';
import { customCall, functionCall, startResponses } from '../apis/responses.mjs';
import { asking, served } from '../apis/script.mjs';
import { sentTo } from '../apis/server.mjs';

const VENDOR = fileURLToPath(
  new URL(`../../agents/node_modules/@openai/codex-${process.platform}-${process.arch}/vendor`, import.meta.url),
);
const CONFIG = '.codex/config.toml';
/** A model that Codex knows, and so gives one tool that runs JavaScript. */
export const CODE_MODE_MODEL = 'gpt-6-sol';

const program = () => join(VENDOR, readdirSync(VENDOR)[0], 'bin/codex');
const providerOf = (machine) => `provider-${basename(machine.path)}`;

function editConfig(machine, change) {
  const config = parse(machine.home.read(CONFIG) ?? '');
  machine.home.write({ [CONFIG]: `${stringify({ ...config, ...change(config) })}\n` });
}

function itemOf(reply, { model }) {
  if (reply.shell === undefined) return reply;
  const input = { cmd: reply.shell, yield_time_ms: 30_000 };
  return model === CODE_MODE_MODEL
    ? customCall('exec', `text(await tools.exec_command(${JSON.stringify(input)}))`)
    : functionCall('exec_command', input);
}

/** Answers the requests for a summary, and those that its UI makes for a title. */
function housekeeping({ input, text }) {
  if (text?.format?.schema?.properties?.title) return '{"title":"A title"}';
  return JSON.stringify(input.at(-1)).includes('CONTEXT CHECKPOINT COMPACTION') ? 'SUMMARY' : null;
}

const history = ({ input }) =>
  input.map(({ type, role, content }) => ({
    texts: role === 'user' ? content.map(({ text }) => text) : [],
    results: type?.endsWith('_call_output') ? 1 : 0,
  }));

const FORMS = {
  text: (text) => ({ type: 'message', role: 'assistant', content: [{ type: 'output_text', text }] }),
  call: ([tool, input, more]) => functionCall(tool, input, more),
  shell: (shell, body) => itemOf({ shell }, body),
  write([path, text], body) {
    const lines = text.replace(/\n$/, '').replace(/^/gm, '+');
    const patch = `*** Begin Patch\n*** Add File: ${path}\n${lines}\n*** End Patch`;
    // A model that Codex does not know has no tool for patches. Codex picks them out of its commands.
    return body.model === CODE_MODE_MODEL
      ? customCall('exec', `text(await tools.apply_patch(${JSON.stringify(patch)}))`)
      : itemOf({ shell: `apply_patch <<'PATCH'\n${patch}\nPATCH` }, body);
  },
};

async function start(project, args, { replies, config = {}, env } = {}) {
  const api = await startResponses({ replies, itemOf, aside: housekeeping });
  const settings = { [`model_providers.${providerOf(project.machine)}.base_url`]: `${api.url}/v1`, ...config };
  const overrides = Object.entries(settings).flatMap(([key, value]) => ['-c', `${key}=${JSON.stringify(value)}`]);
  const child = spawn(program(), [...overrides, ...args], {
    cwd: project.path,
    env: { ...project.machine.env, SHELL: '/bin/bash', SCRIPTED_API_KEY: 'dummy', ...env },
    timeout: 90_000,
  });
  return { api, child, exited: once(child, 'exit').finally(api.stop) };
}

/** Talks to `codex app-server`, as Codex's own screens do. `use` gets `call(method, params)` and `until(notification)`. */
export async function withAppServer(project, use, options) {
  const { api, child, exited } = await start(project, ['app-server'], options);
  child.stderr.resume();
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const next = async (isWanted) => {
    for (let line = await lines.next(); !line.done; line = await lines.next())
      if (isWanted(JSON.parse(line.value))) return JSON.parse(line.value);
    throw new Error('The app server ended.');
  };
  let lastId = 0;
  const call = async (method, params) => {
    child.stdin.write(`${JSON.stringify({ id: ++lastId, method, params })}\n`);
    const { result, error } = await next((message) => message.id === lastId && !message.method);
    if (error) throw new Error(`${method}: ${error.message}`);
    return result;
  };
  try {
    await call('initialize', { clientInfo: { name: 'test', version: '1' }, capabilities: { experimentalApi: true } });
    return await use({ call, until: (name) => next(({ method }) => method === name), api });
  } finally {
    child.stdin.end();
    await exited;
  }
}

export function trustFolder(project) {
  editConfig(project.machine, ({ projects }) => ({
    projects: { ...projects, [project.path]: { trust_level: 'trusted' } },
  }));
}

export const codex = {
  name: 'codex',
  instructionFile: 'AGENTS.md',

  install(machine) {
    machine.bin.write({ codex: { symlink: program() } });
    const provider = { name: 'Scripted', base_url: 'http://127.0.0.1:9/v1', env_key: 'SCRIPTED_API_KEY' };
    editConfig(machine, () => ({
      model: 'scripted-model',
      model_provider: providerOf(machine),
      model_providers: { [providerOf(machine)]: { ...provider, request_max_retries: 0, stream_max_retries: 0 } },
      approval_policy: 'never',
      allow_login_shell: false,
      check_for_update_on_startup: false,
      analytics: { enabled: false },
      feedback: { enabled: false },
      features: { shell_snapshot: false, plugins: false, apps: false },
    }));
  },

  ui: {
    program: 'codex',
    prepare: ({ machine }) => editConfig(machine, () => ({ sandbox_mode: 'danger-full-access' })),
    questions: [
      [/Trust and continue/, 'Enter'],
      [/Hooks need review/, 'Down', 'Enter'],
    ],
    ready: /scripted-model.* · /,
    busy: /esc to interrupt|running .* hook/i,
    quit: '/quit',
    async rewind(terminal) {
      await terminal.press('Escape', 'Escape');
      await terminal.answer(/↵ rewind/, 'Enter');
      await terminal.until(/Conversation reverted/);
    },
  },

  async approve(project) {
    trustFolder(project);
    const { data } = await withAppServer(project, ({ call }) => call('hooks/list', { cwds: [project.path] }));
    const trusted = data[0].hooks.map(({ key, currentHash }) => [key, { trusted_hash: currentHash }]);
    editConfig(project.machine, ({ hooks }) => ({
      hooks: { ...hooks, state: { ...hooks?.state, ...Object.fromEntries(trusted) } },
    }));
  },

  async serve(machine, script) {
    const api = await startResponses({ aside: housekeeping, script: asking(script, history, FORMS) });
    const id = providerOf(machine);
    editConfig(machine, ({ model_providers: all }) => ({
      model_providers: { [id]: { ...all[id], base_url: `${api.url}/v1` } },
    }));
    return served(api, { SHELL: '/bin/bash', SCRIPTED_API_KEY: 'dummy' });
  },

  /** `sandbox` is off unless asked for, since not every machine can start it. `config` overrides keys of config.toml. */
  async run(project, prompt, { resume, sandbox = 'danger-full-access', ...options } = {}) {
    if (resume && (resume.length !== 3 || resume[0] !== 'codex' || !['resume', 'fork'].includes(resume[1])))
      throw new Error(`The resume command is ${resume.join(' ')}.`);
    const args = ['exec', '--json', '--skip-git-repo-check', '-s', sandbox, ...(resume?.slice(1) ?? []), prompt];
    const { api, child, exited } = await start(project, args, options);
    child.stdin.end();
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), exited]);
    const sessionId = /"thread_id":"([^"]+)"/.exec(stdout)?.[1] ?? null;
    return { ok: code === 0, output: stdout + stderr, sessionId, ...sentTo(api) };
  },

  resume: (sessionId) => ['codex', 'resume', sessionId],

  /** Codex keeps the last 20,000 tokens of prompts beside its summary, so a longer one comes first. */
  async compact(project, sessionId, prompt) {
    const resume = codex.resume(sessionId);
    await codex.run(project, `Here is the log:\n\`\`\`\n${'GET /health 200 3ms\n'.repeat(4200)}\`\`\``, { resume });
    return codex.run(project, prompt, { resume, config: { model_auto_compact_token_limit: 10 } });
  },
};
