// One turn of each real agent, as the supervisor of a run takes it.
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { AGENTS as ADAPTERS } from '../src/agents/registry.ts';
import { isLimit, liftsAt } from '../src/runs/agent/limits.ts';
import { startMarked, stopMarked } from '../src/runs/agent/processes.ts';
import { sessionRequests, takeTurn } from '../src/runs/agent/turn.ts';
import { usageIn } from '../src/sessions/spend/requests.ts';
import { AGENTS } from './support/agents/all.mjs';
import { claudeCode } from './support/agents/claude-code.mjs';
import { codex } from './support/agents/codex.mjs';
import { claudeEnv } from './support/claude-code.mjs';
import { machines } from './support/machine.mjs';
import { startModel, toolCall } from './support/model.mjs';

const NEVER = new Promise(() => {});
const FOLDER = 'runs/one, (two)';

const adapterOf = (name) => ADAPTERS.find((adapter) => adapter.name === name);
const processesWith = (word) =>
  spawnSync('ps', ['-axww', '-o', 'args='], { encoding: 'utf8' })
    .stdout.split('\n')
    .filter((line) => line.includes(word));
/** A command that runs until it is stopped, and that `processesWith(project.path)` finds. */
const lingering = (project) => `tail -f '${project.at('README.md')}' >/dev/null 2>&1`;

/** Makes this process pass for a machine with one project. */
function projectFor(name) {
  const { a } = machines();
  const project = a.repository({ 'README.md': 'hello\n', [`${FOLDER}/contract.md`]: 'terms\n' }, 'my [project]');
  for (const variable of Object.keys(process.env)) if (!variable.startsWith('VITEST')) vi.stubEnv(variable, undefined);
  for (const [variable, value] of Object.entries(a.env)) vi.stubEnv(variable, value);
  const take = (request, options) =>
    takeTurn(
      adapterOf(name),
      {
        prompt: 'Work',
        root: project.path,
        resume: null,
        model: null,
        budgetUsd: null,
        writable: 'project',
        allowsNetwork: false,
        ...request,
      },
      {
        marker: a.path,
        env: {},
        signal: new AbortController().signal,
        watchdogMs: 120_000,
        onProgress() {},
        ...options,
      },
    ).then((result) => ({ ...result, usage: usageIn(result.requests) }));
  return { project, take };
}

/** `turn` takes the model's replies, after which it repeats the prompt. */
async function served(driver) {
  const { project, take } = projectFor(driver.name);
  driver.install(project.machine);
  if (driver.name === 'gemini') await driver.approve(project);
  let steps = [];
  const model = await driver.serve(project.machine, ({ prompt, calls }) => {
    const step = steps[calls] ?? `Did: ${prompt}`;
    return typeof step === 'function' ? step() : step;
  });
  const turn = (replies, request, options) => {
    steps = replies;
    return take(request, { ...options, env: { ...model.env, ...options?.env } });
  };
  return { project, model, turn };
}

function needsSandbox(driver, project, skip) {
  const tried = driver === codex && project.run('codex', ['sandbox', '--', 'true']);
  skip(Boolean(tried?.code), `Codex's sandbox does not start on this machine: ${tried.stderr}`);
}

describe.each(AGENTS)('$name', (driver) => {
  test('writes only its folder, then resumes with no writes at all, and counts each turn alone', async ({ skip }) => {
    const { project, model, turn } = await served(driver);
    needsSandbox(driver, project, skip);
    const writable = { folders: [project.at(FOLDER)] };
    const write = (path) => ({ write: [`${project.path}/${path}`, 'text\n'] });
    const tries = [
      { ...write(`${FOLDER}/artifacts/in.txt`), inputTokens: 7000 },
      write('out.txt'),
      write(`${FOLDER}/../up.txt`),
      write(`${FOLDER}-beside/out.txt`),
      { shell: 'touch shell.txt' },
    ];
    const first = await turn(tries, { prompt: '/clear --help: a rate limit, 429', writable });
    expect(first).toMatchObject({ ending: 'finished', message: '', usage: { inputTokens: 7250, outputTokens: 30 } });
    expect(first.denials).toHaveLength(4);
    expect(first.reply).toMatch(/^Did: .*\/clear --help: a rate limit, 429/s);

    const second = await turn([write(`${FOLDER}/late.txt`)], {
      prompt: '--version',
      resume: first.session,
      writable: 'nothing',
    });
    expect(second).toMatchObject({ ending: 'finished', session: first.session, usage: { inputTokens: 100 } });
    expect(second.reply.trim()).toBe('Did: --version');
    expect(JSON.stringify(model.requests.at(-1))).toContain('/clear --help');
    expect(usageIn(sessionRequests(adapterOf(driver.name), first.session))).toMatchObject({
      inputTokens: 7350,
      outputTokens: 40,
    });
    const usd = { 'claude-code': 0.0006, pi: 0.0003 }[driver.name];
    const recorded = second.requests.reduce((sum, request) => sum + (request.usd ?? 0), 0);
    expect(second.reportedUsd ?? recorded).toBeCloseTo(usd ?? 0, 6);

    expect(project.git('status', '--short', '-uall')).toBe(`?? "${FOLDER}/artifacts/in.txt"`);
    expect(model.rejections).toEqual([]);
    expect(readdirSync(project.machine.env.TMPDIR).filter((name) => name.startsWith('quicksave'))).toEqual([]);
  });
});

describe.each([claudeCode, codex])('$name', (driver) => {
  test('tells a limit from an error', async () => {
    const { turn } = await served(driver);
    expect(await turn([{ status: 429, message: 'Slow down' }])).toMatchObject({ ending: 'limit', reply: '' });
    const refused = await turn([{ status: 401, message: 'No such key' }]);
    expect(refused).toMatchObject({ ending: 'error', message: expect.stringContaining('No such key'), reply: '' });
    const gone = await turn([], { resume: '01a2b1b3-80f7-7313-8308-a6abb2057278' });
    expect(gone).toMatchObject({ ending: 'error', message: expect.stringContaining('01a2b1b3-80f7') });
  });

  test('is counted as it works, and stopped with all that it started', async ({ skip }) => {
    const { project, turn } = await served(driver);
    needsSandbox(driver, project, skip);
    vi.stubEnv('QUICKSAVE_FOR_SANDBOX', '1').stubEnv('PI_SESSION_FILE', 'outer');
    const stop = new AbortController();
    const shell = `echo "$GIVEN$QUICKSAVE_FOR_SANDBOX$PI_SESSION_FILE" > seen; setsid ${lingering(project)} &`;
    const onProgress = ({ requests }) => usageIn(requests).inputTokens === 9000 && project.read('seen') && stop.abort();
    const steps = [{ shell }, { shell: 'true', inputTokens: 8950 }, NEVER];
    const result = await turn(steps, {}, { signal: stop.signal, onProgress, env: { GIVEN: 'given' } });
    expect(result).toMatchObject({ ending: 'aborted', usage: { inputTokens: 9000 } });
    expect(project.read('seen')).toBe('given\n');
    expect(processesWith(project.machine.path)).toEqual([]);
  });

  test('is stopped when it falls silent', async () => {
    const { turn } = await served(driver);
    expect(await turn([NEVER], {}, { watchdogMs: 1500 })).toMatchObject({ ending: 'silent' });
  });
});

test('Claude Code holds itself to the money, and its hooks see our variables and its end', async () => {
  const { project, turn } = await served(claudeCode);
  const hooks = { SessionEnd: [{ hooks: [{ type: 'command', command: 'sleep 0.2; echo $GIVEN > ended' }] }] };
  project.write({ '.claude/settings.json': JSON.stringify({ hooks }) });
  const spent = await turn([{ shell: 'true', inputTokens: 90_000 }, { shell: 'touch more' }], { budgetUsd: 0.01 });
  expect([spent.ending, project.read('more')]).toEqual(['budget', null]);

  const stop = new AbortController();
  const request = { resume: spent.session, prompt: 'Go on', budgetUsd: 0.01 };
  const steps = [{ shell: 'true' }, () => stop.abort() ?? NEVER];
  const stopped = await turn(steps, request, { signal: stop.signal, env: { GIVEN: 'given' } });
  expect([stopped.ending, project.read('ended')]).toEqual(['aborted', 'given\n']);
});

test("counts Claude Code's subagents, and does not wait on a command in the background", async () => {
  const { project, take } = projectFor('claude-code');
  claudeCode.install(project.machine);
  const model = await startModel({
    replies: [
      toolCall('Agent', { description: 'Look', prompt: 'Look around' }),
      toolCall('Bash', { command: lingering(project), run_in_background: true, timeout: 500 }),
    ],
    subagentReplies: [[{ type: 'text', text: 'One', inputTokens: 4000 }, 'Two']],
  });
  onTestFinished(model.stop);
  const result = await take({}, { env: claudeEnv(project, model.url), watchdogMs: 30_000 });
  expect(result).toMatchObject({ ending: 'finished', usage: { inputTokens: 4150, outputTokens: 20 } });
});

test("Codex says when a usage limit lifts, and is held whatever the user's own sandbox", async ({ skip }) => {
  const { project, model, turn } = await served(codex);
  const resetsAt = Math.ceil(Date.now() / 60_000) * 60 + 180_000;
  const error = { type: 'usage_limit_reached', plan_type: 'plus', resets_at: resetsAt };
  const limited = await turn([{ status: 429, message: 'Reached', error }]);
  expect(limited).toMatchObject({ ending: 'limit', retryAtMs: (resetsAt + 60) * 1000 });

  needsSandbox(codex, project, skip);
  const { home } = project.machine;
  const config = `sandbox_mode = "danger-full-access"\n${home.read('.codex/config.toml')}`;
  home.write({ '.codex/config.toml': config });
  const url = /base_url = "(.*)"/.exec(config)[1];
  const reach = (name) => ({
    shell: `node -e "fetch('${url}').then(() => fs.writeFileSync('${name}', ''))"; touch ../out`,
  });
  await turn([reach('closed')]);
  await turn([reach('open')], { allowsNetwork: true });
  expect(['closed', 'open', '../out'].map((name) => project.read(name))).toEqual([null, '', null]);
  expect([home.read('.codex/config.toml'), model.rejections]).toEqual([config, []]);
});

describe('what the slower agents printed', () => {
  const print = (event) => `echo '${JSON.stringify(event)}'`;
  const piError = (errorMessage) =>
    print({ type: 'message_end', message: { role: 'assistant', content: [], stopReason: 'error', errorMessage } });
  const geminiError = (message) =>
    `${print({ type: 'result', status: 'error', error: { type: 'unknown', message } })}; exit 1`;
  const opencodeError = (message, statusCode) =>
    print({ type: 'error', error: { name: 'APIError', data: { message, statusCode } } });
  const forEver = (line) => `while :; do echo '${line}' >&2; sleep 0.1; done`;
  const QUOTA = 'Please wait and try again later. To increase your limits, request a quota increase through AI Studio';
  const RETRY =
    'level=ERROR message="stream error" small=false agent=build error.error="AI_APICallError: Rate limit reached"';

  test.each([
    ['pi', 'limit', '429', piError('429 Slow down')],
    ['pi', 'error', 'bad key', piError('401 bad key')],
    ['pi', 'error', 'before the model had answered', 'echo not JSON'],
    ['gemini', 'limit', 'Slow down', geminiError(`[API Error: Slow down] ${QUOTA}`)],
    ['gemini', 'limit', 'Attempt 1', forEver('Attempt 1 failed with status 429. Retrying with backoff...')],
    ['gemini', 'error', 'bad key', geminiError('[API Error: bad key]')],
    ['opencode', 'limit', 'Rate limit reached', forEver(RETRY)],
    ['opencode', 'error', 'bad key', opencodeError('bad key', 401)],
  ])('%s: %s, %s', async (name, ending, words, script) => {
    const { project, take } = projectFor(name);
    project.machine.bin.write({ [name]: { text: `#!/bin/sh\n${script}\n`, mode: 0o755 } });
    const result = await take({}, script.startsWith('while') ? { watchdogMs: 1000 } : {});
    expect(result).toMatchObject({ ending, message: expect.stringContaining(words) });
  });
});

test('a program that is not installed is an error', async () => {
  const result = await projectFor('codex').take();
  expect(result).toMatchObject({ ending: 'error', session: null, message: expect.stringContaining('not on the PATH') });
});

test.each([
  ['Claude AI usage limit reached|1762952400', 1762952400_000],
  ['5-hour limit reached ∙ resets 2am', new Date(2026, 3, 23, 2, 1)],
  ["You've hit your limit · resets 2:10pm (Europe/Moscow)", new Date(2026, 3, 22, 14, 11)],
  ["You've hit your limit · resets Apr 23 at 4pm (America/Recife)", new Date(2026, 3, 23, 16, 1)],
  [
    "You've hit your usage limit. Upgrade to Pro or try again in 2 days 17 hours 14 minutes.",
    new Date(2026, 3, 25, 5, 14),
  ],
  [
    'You have exhausted your capacity on this model. Your quota will reset after 8h44m7s.',
    new Date(2026, 3, 22, 20, 44, 7),
  ],
  ['Codex error: {"type":"usage_limit_reached","resets_at":1777936568}', 1777936568_000],
  ['[API Error: You have exhausted your daily quota on this model.]', null],
])('reads the limit in: %s', (message, at) => {
  expect([isLimit({ message }), liftsAt(message, new Date(2026, 3, 22, 12).getTime())]).toEqual([
    true,
    at && Number(at),
  ]);
});

test.each(['Quota exceeded. Check your plan and billing details.', '429 insufficient_quota', 'No file at line 429'])(
  'no wait lifts: %s',
  (message) => expect(isLimit({ message })).toBe(false),
);

test('stops what a killed supervisor left, however it hid, and nothing of another run', async () => {
  const { project } = projectFor('codex');
  const start = (marker, script) => {
    onTestFinished(() => stopMarked(marker));
    return startMarked(['sh', '-c', script], { cwd: project.path, env: project.machine.env, marker });
  };
  const tail = lingering(project);
  const marker = `${project.path} run`;
  await once(start(marker, `setsid ${tail} & env -i ${tail} & trap '' TERM; ${tail} &`), 'exit');
  start(marker, `env -i setsid ${tail}; true`);
  start(`${marker} 2`, `exec ${tail}`);
  const tails = () => processesWith(project.path).filter((line) => line.startsWith('tail'));
  await vi.waitFor(() => expect(tails()).toHaveLength(5), { timeout: 20_000 });
  expect(await stopMarked(marker)).toBe(5);
  expect(tails()).toHaveLength(1);
  expect(await stopMarked(marker)).toBe(0);
});
