// Runs the project's pinned Claude Code, headless, against the scripted model.
import { execFile } from 'node:child_process';
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';
import { startModel } from './model.mjs';

const PACKAGE = `@anthropic-ai/claude-code-${process.platform}-${process.arch}`;
const CLAUDE = fileURLToPath(new URL(`../agents/node_modules/${PACKAGE}/claude`, import.meta.url));
const QUIET = [
  'CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC',
  'DISABLE_AUTOUPDATER',
  'DISABLE_TELEMETRY',
  'DISABLE_ERROR_REPORTING',
];

/** `resume` is the argument list that a load printed. */
export async function runClaude(project, prompt, { resume = ['claude'], mode = 'acceptEdits', ...script } = {}) {
  if (!existsSync(CLAUDE))
    throw new Error('Claude Code is not installed in test/agents. Run the tests with `npm test`.');
  const [program, ...resumeArgs] = resume;
  if (program !== 'claude') throw new Error(`The resume command starts with ${program}.`);
  const model = await startModel(script);
  const env = {
    ...project.machine.env,
    ...Object.fromEntries(QUIET.map((name) => [name, '1'])),
    SHELL: '/bin/bash',
    ANTHROPIC_API_KEY: 'dummy',
    ANTHROPIC_BASE_URL: model.url,
  };
  const args = [
    ...resumeArgs,
    '-p',
    prompt,
    '--output-format',
    'json',
    '--permission-mode',
    mode,
    '--allowedTools',
    'Bash,Read,Write,Edit,Agent,TaskCreate,TaskList',
  ];
  const { error, stdout, stderr } = await new Promise((done) => {
    execFile(CLAUDE, args, { cwd: project.path, env, timeout: 90_000 }, (error, stdout, stderr) =>
      done({ error, stdout, stderr }),
    ).stdin.end();
  });
  model.stop();
  const { requests, rejections } = model;
  return {
    ok: !error,
    output: stdout + stderr,
    sessionId: error ? null : JSON.parse(stdout).session_id,
    requests,
    rejections,
    /** All that the model was sent in its first request, and in its last. */
    firstSent: JSON.stringify(requests[0] ?? null),
    lastSent: JSON.stringify(requests.at(-1) ?? null),
  };
}
