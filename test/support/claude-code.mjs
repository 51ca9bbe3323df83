// Runs the project's pinned Claude Code, headless, against the scripted model.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { onTestFinished } from 'vitest';
import { sentTo } from './apis/server.mjs';
import { startModel } from './model.mjs';

const PACKAGE = `@anthropic-ai/claude-code-${process.platform}-${process.arch}`;
export const CLAUDE = fileURLToPath(new URL(`../agents/node_modules/${PACKAGE}/claude`, import.meta.url));
const QUIET = [
  'CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC',
  'DISABLE_AUTOUPDATER',
  'DISABLE_TELEMETRY',
  'DISABLE_ERROR_REPORTING',
];
const TOOLS = 'Bash,Read,Write,Edit,Agent,TaskCreate,TaskUpdate,TaskList';

export function claudeEnv(project, modelUrl) {
  return {
    ...project.machine.env,
    ...Object.fromEntries(QUIET.map((name) => [name, '1'])),
    SHELL: '/bin/bash',
    ANTHROPIC_API_KEY: 'dummy',
    ANTHROPIC_BASE_URL: modelUrl,
  };
}

/** `resume` is the argument list that a load printed. */
async function start(project, ownArgs, { resume = ['claude'], mode = 'acceptEdits', args = [], env, ...script }) {
  if (!existsSync(CLAUDE))
    throw new Error('Claude Code is not installed in test/agents. Run the tests with `npm test`.');
  const [program, ...resumeArgs] = resume;
  if (program !== 'claude') throw new Error(`The resume command starts with ${program}.`);
  const model = await startModel(script);
  const all = [...resumeArgs, ...ownArgs, '--permission-mode', mode, '--allowedTools', TOOLS, ...args];
  const options = { cwd: project.path, env: { ...claudeEnv(project, model.url), ...env }, timeout: 90_000 };
  const child = spawn(CLAUDE, all, options);
  return { model, child, exited: once(child, 'exit').finally(model.stop) };
}

export async function runClaude(project, prompt, options = {}) {
  const { model, child, exited } = await start(project, ['-p', prompt, '--output-format', 'json'], options);
  child.stdin.end();
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), exited]);
  const sessionId = code === 0 ? JSON.parse(stdout).session_id : null;
  return { ok: code === 0, output: stdout + stderr, sessionId, ...sentTo(model) };
}

/** One process that stays open across prompts, as a person's does. */
export async function openClaude(project, options = {}) {
  const streaming = ['-p', '--input-format', 'stream-json', '--output-format', 'stream-json', '--verbose'];
  const { model, child, exited } = await start(project, streaming, options);
  const lines = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  const write = (message) => child.stdin.write(`${JSON.stringify(message)}\n`);
  const kill = () => child.kill('SIGKILL') && exited;
  onTestFinished(kill);
  return {
    kill,
    close: () => child.stdin.end() && exited,
    /** Ends when the turn does. `onPermission` stands in for the person at a permission prompt. */
    async say(content, replies = [], { onPermission } = {}) {
      model.queue(replies);
      write({ type: 'user', message: { role: 'user', content } });
      const events = [];
      for (let line = await lines.next(); !line.done; line = await lines.next()) {
        const event = JSON.parse(line.value);
        events.push(event);
        if (event.type === 'result') break;
        if (event.type !== 'control_request') continue;
        const response = { subtype: 'success', request_id: event.request_id, response: onPermission(event.request) };
        write({ type: 'control_response', response });
      }
      return { sessionId: events.at(-1)?.session_id, output: JSON.stringify(events), ...sentTo(model) };
    },
  };
}
