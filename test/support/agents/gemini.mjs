// Runs the project's pinned Gemini CLI, headless, against the scripted Gemini API.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { functionCall, startGemini } from '../apis/gemini.mjs';
import { asking, served } from '../apis/script.mjs';
import { sentTo } from '../apis/server.mjs';

const installed = (path) => fileURLToPath(new URL(`../../agents/node_modules/${path}`, import.meta.url));
const PROGRAM = installed('@google/gemini-cli/bundle/gemini.js');
/** This Node keeps compiled code between runs, which saves seconds of each. */
const NODE = installed(`node-${process.platform}-${process.arch}/bin/node`);
const SETTINGS = {
  security: { auth: { selectedType: 'gemini-api-key' } },
  model: { name: 'gemini-2.5-flash' },
  general: { enableAutoUpdate: false, enableAutoUpdateNotification: false },
  privacy: { usageStatisticsEnabled: false },
  telemetry: { enabled: false },
  tools: { useRipgrep: false },
};

const history = ({ contents }) =>
  contents
    .filter(({ role }) => role === 'user')
    .flatMap(({ parts }) =>
      parts.map(({ text, functionResponse }) => ({ texts: [text], results: functionResponse ? 1 : 0 })),
    );

const FORMS = {
  text: (text) => ({ text }),
  shell: (shell) => ({ shell }),
  write: ([file_path, content]) => functionCall('write_file', { file_path, content }),
};

const envFor = (api) => ({
  GEMINI_API_KEY: 'dummy',
  GOOGLE_GEMINI_BASE_URL: api.url,
  GEMINI_CLI_NO_RELAUNCH: 'true',
  NODE_COMPILE_CACHE: installed('.cache/gemini'),
});

export const gemini = {
  name: 'gemini',
  instructionFile: 'GEMINI.md',

  install(machine) {
    machine.bin.write({ gemini: { symlink: PROGRAM } });
    machine.home.write({ '.gemini/settings.json': JSON.stringify(SETTINGS) });
  },

  ui: {
    program: 'gemini --yolo',
    ready: /Type your message/,
    busy: /esc to cancel|executing hook/i,
    quit: '/quit',
    asks: /Allow once/,
    async rewind(terminal) {
      await terminal.type('/rewind');
      await terminal.answer(/Stay at current position/, 'Up', 'Enter');
      await terminal.answer(/Rewind conversation/, 'Enter');
    },
  },

  async approve(project) {
    project.machine.home.write({ '.gemini/trustedFolders.json': JSON.stringify({ [project.path]: 'TRUST_FOLDER' }) });
  },

  async serve(machine, script) {
    const api = await startGemini({ script: asking(script, history, FORMS) });
    const settings = JSON.parse(machine.home.read('.gemini/settings.json'));
    const general = { ...settings.general, maxAttempts: 1 };
    machine.home.write({ '.gemini/settings.json': JSON.stringify({ ...settings, general }) });
    machine.bin.write({ gemini: { text: `#!/bin/sh\nexec '${NODE}' '${PROGRAM}' "$@"\n`, mode: 0o755 } });
    return served(api, envFor(api));
  },

  /** With `--skip-trust` it runs in a folder that has not been approved, but without the project's hooks. */
  async run(project, prompt, { resume = ['gemini'], replies, env } = {}) {
    if (resume[0] !== 'gemini') throw new Error(`The resume command is ${resume.join(' ')}.`);
    const api = await startGemini({ replies });
    const trust = project.machine.home.read('.gemini/trustedFolders.json') ? [] : ['--skip-trust'];
    const child = spawn(NODE, [PROGRAM, ...resume.slice(1), ...trust, '--yolo', '-o', 'json', '-p', prompt], {
      cwd: project.path,
      env: { ...project.machine.env, ...envFor(api), ...env },
      stdio: ['ignore', 'pipe', 'pipe'],
      timeout: 120_000,
    });
    const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, 'exit')]);
    api.stop();
    const sessionId = /"session_id": "([^"]+)"/.exec(stdout)?.[1] ?? null;
    return { ok: code === 0, output: stdout + stderr, sessionId, ...sentTo(api) };
  },

  resume: (sessionId) => ['gemini', '--resume', sessionId],

  /** It keeps the last part of the history as it is, so a long turn comes after the ones to be summarised. */
  compact(project, sessionId, prompt) {
    const replies = [{ shell: 'seq 2000' }, { shell: 'true', inputTokens: 900_000 }];
    return gemini.run(project, prompt, { resume: gemini.resume(sessionId), replies });
  },
};
