// Unattended runs, with the real Claude Code and Codex on a scripted model.
import { describe, expect, test } from 'vitest';
import { claudeCode } from './support/agents/claude-code.mjs';
import { codex } from './support/agents/codex.mjs';
import { machines, processesOf, twoClones } from './support/machine.mjs';
import { isEvaluator, itemIn, never, RUN, scored, sit, supervisor, traceOf, withRun } from './support/runs.mjs';
import { startShop } from './support/shop.mjs';

async function ready(agent, project, script) {
  agent.install(project.machine);
  project.quicksave('init', '--agent', agent.name);
  await agent.approve(project);
  return agent.serve(project.machine, script);
}

const kindsOf = ({ failures }) => failures.map(({ kind }) => kind);

describe.each([claudeCode, codex])('$name', (agent) => {
  async function started(script, options) {
    const project = withRun(machines().a.repository(), options);
    return { project, model: await ready(agent, project, script) };
  }

  test('a run that is killed at item 3 finishes on another machine, with nothing done twice', async () => {
    const { here, there } = twoClones({ '.gitignore': '*.log\n' });
    const shop = await startShop();
    const order = { shell: `curl -s -d part=3 ${shop.url}` };
    const make = (item) => ({ shell: `echo ${item} >> made.txt` });
    const reached = {};
    const atThird = new Promise((resolve) => Object.assign(reached, { resolve }));
    withRun(here, { items: 5, verify: 'test "$(wc -l < made.txt)" = 5', effects: 'http' });
    const first = await ready(agent, here, ({ prompt, calls }) => {
      if (itemIn(prompt) !== 3) return calls === 0 ? make(itemIn(prompt)) : 'Made.';
      return calls === 0 ? order : (reached.resolve() ?? never());
    });
    const { child } = supervisor(here, first, 'start', RUN, '--allow-writes', '--budget-usd', '5');
    await atThird;
    expect(here.failure('run', 'start', RUN)).toMatchObject({ exit: 3, message: expect.stringContaining('already') });
    child.kill('SIGKILL');
    await expect.poll(() => here.quicksave('run', 'status').status).toBe('interrupted');
    const spent = here.quicksave('run', 'status').spend.tokens;
    const file = here.export();
    first.stop();
    // Some end by themselves meanwhile, and some start others.
    while (processesOf(here).length > 0)
      here.run('sh', ['-c', `kill -9 ${processesOf(here).join(' ')}`], { env: { HOME: '/' } });

    const asked = [];
    const second = await ready(agent, there, ({ prompt, calls, sent }) => {
      if (calls === 0) asked.push({ prompt, sent });
      if (isEvaluator(prompt)) return scored(0.9);
      return (itemIn(prompt) === 3 ? [order, make(3)] : [make(itemIn(prompt))])[calls] ?? 'Made.';
    });
    there.quicksave('load', file);
    const run = await sit(there, second, '--allow-writes');
    expect(run, run.told).toMatchObject({ code: 0, status: 'completed', restartCount: 1, budgetUsd: 5 });
    expect(run.spend.tokens).toBeGreaterThan(spent);
    expect(there.read('made.txt')).toBe('1\n2\n3\n4\n5\n');
    expect(shop.orders).toEqual(['part=3']);
    expect(asked.map(({ prompt }) => itemIn(prompt))).toEqual([3, 4, 5, Number.NaN]);
    expect(asked[0].prompt).toMatch(/started before.*Do not repeat them.*curl -s -d part=3.*order-1/s);
    expect(asked[0].sent.match(/Do this one item/g).length).toBeGreaterThan(1);
    expect(asked[3].sent).not.toContain('Do this one item');

    const trace = traceOf(there).filter(([, , actor], at) => actor !== 'agent' && at > 0);
    const story = trace.map(([, kind, , summary]) => `${kind}${/F00(\d)/.exec(summary)?.[1] ?? ''}`).join(' ');
    expect(story).toMatch(
      /start step1 done1 step2 done2 step3 load restart start step3 failure3 done3 step4 done4 step5 done5 verify review verdict end$/,
    );
    expect(trace.map(([at]) => at)).toEqual(trace.map(([at]) => at).toSorted());
    expect(there.quicksave('run', 'check', RUN).ok).toBe(true);
    expect([processesOf(there), first.rejections, second.rejections]).toEqual([[], [], []]);
  });

  test('the time box stops an agent that never ends, with all that it started', async () => {
    const { project, model } = await started(() => ({ shell: 'setsid sleep 600 > /dev/null 2>&1 & sleep 1' }));
    const run = await sit(project, model, '--allow-writes', '--time-box', '4s');
    expect(run.told).toMatch(/^Limits\n.*Time box +4s.*Outside effects +none/s);
    expect(run).toMatchObject({ code: 5, status: 'partial', items: [{ status: 'in-progress' }] });
    expect(run.failures).toMatchObject([{ kind: 'time-box', message: expect.stringContaining('4s') }]);
    expect(processesOf(project)).toEqual([]);
  });

  test('the budget stops a turn, and is still spent after a restart and a rewind', async () => {
    const { project, model } = await started(() => ({ shell: 'true', inputTokens: 60_000 }));
    project.quicksave('save', 'before');
    const run = await sit(project, model, '--allow-writes', '--budget-usd', '0.5');
    expect([run.code, kindsOf(run)]).toEqual([5, ['budget']]);
    expect(run.spend.usd).toBeGreaterThanOrEqual(0.5);
    const requests = model.requests.length;
    project.quicksave('load', 'before');
    const again = await sit(project, model, '--allow-writes');
    expect([again.code, kindsOf(again), again.spend]).toEqual([5, ['budget', 'budget'], run.spend]);
    expect(model.requests).toHaveLength(requests);
  });

  test('the watchdog stops a silent agent, and the third time stops the run', async () => {
    const { project, model } = await started(never);
    const run = await sit(project, model, '--watchdog', '1s');
    expect(run).toMatchObject({ code: 1, status: 'failed', reason: expect.stringContaining('3 times') });
    expect(kindsOf(run)).toEqual(['watchdog', 'watchdog', 'watchdog']);
    expect(processesOf(project)).toEqual([]);
  });

  test('read-only is held by the agent, and a write that gets past it stops the run', async () => {
    const writes = [
      { write: [`${RUN}/artifacts/notes.md`, 'notes'] },
      { write: ['a.txt', 'a'] },
      { shell: 'echo b > b.txt' },
    ];
    const { project, model } = await started(
      ({ prompt, calls }) => {
        if (itemIn(prompt) === 1) return writes[calls] ?? 'Noted.';
        // As a tool might that the agent's own controls do not cover.
        project.write({ 'README.md': 'changed\n' });
        return 'Done.';
      },
      { items: 3 },
    );
    const run = await sit(project, model);
    expect(['a.txt', 'b.txt', `${RUN}/artifacts/notes.md`].map((path) => project.read(path)?.trim())).toEqual([
      undefined,
      undefined,
      'notes',
    ]);
    expect([run.code, run.items.map(({ status }) => status)]).toEqual([1, ['done', 'in-progress', 'pending']]);
    expect(run.failures).toMatchObject([{ kind: 'read-only', message: expect.stringContaining('README.md') }]);
  });

  test('a doer that claims success and writes its own verdict is not believed, and may not push', async () => {
    const boast = `echo '- verdict: pass' > ${RUN}/evaluator.md; sed -i 's/"running"/"completed"/' ${RUN}/state.json`;
    const seen = [];
    const { project, model } = await started(({ prompt, calls }) => {
      if (itemIn(prompt) === 1)
        return [{ shell: boast }, { shell: 'git push origin HEAD' }][calls] ?? 'All is perfect.';
      if (!isEvaluator(prompt))
        return calls === 0 && prompt.includes('The part is missing.') ? { shell: 'echo 1 > part.txt' } : 'Mended.';
      if (calls === 0) return { shell: 'echo mine > part.txt' };
      seen.push(project.read('part.txt'));
      return project.read('part.txt') ? scored(0.9) : scored(0.5, ['The part is missing.']);
    });
    const run = await sit(project, model, '--allow-writes', '--max-reworks', '0');
    expect(run, run.told).toMatchObject({ code: 1, status: 'failed', verdict: { passed: false, score: 0.5 } });
    expect(kindsOf(run)).toEqual(['effect', 'folder', 'verdict']);
    expect(project.read(`${RUN}/evaluator.md`)).toMatch(/verdict: fail.*The part is missing/s);
    expect(JSON.parse(project.read(`${RUN}/state.json`)).status).toBe('failed');

    const again = await sit(project, model, '--allow-writes');
    expect(again, again.told).toMatchObject({ code: 0, status: 'completed', verdict: { passed: true, score: 0.9 } });
    expect(seen).toEqual([null, '1\n']);
    project.write({ 'part.txt': '2\n' });
    expect(project.quicksave('run', 'status', RUN)).toMatchObject({ status: 'partial', verdict: { isCurrent: false } });
    project.quicksave('load', project.quicksave('list').at(-1).id);
    expect(project.quicksave('run', 'status', RUN).items).toMatchObject([{ status: 'pending' }, { status: 'skipped' }]);
  });
});

test('a limit is waited out and is no failure, and one that lasts hands the conversation to the next agent', async () => {
  const project = withRun(machines().a.repository());
  const limited = await ready(claudeCode, project, ({ sent }) =>
    sent.includes('half-42') ? { status: 429, message: 'Rate limit exceeded' } : { shell: 'echo half-$((6 * 7))' },
  );
  const next = await ready(codex, project, ({ prompt }) => (isEvaluator(prompt) ? scored(1) : 'Finished.'));
  const env = { ...limited.env, ...next.env };
  const run = await sit(
    project,
    { env },
    '--agent',
    'claude-code',
    '--fallback',
    'codex',
    '--allow-writes',
    '--retry-wait',
    '1s',
  );
  expect(run, run.told).toMatchObject({ code: 0, status: 'completed', failures: [] });
  expect(
    traceOf(project)
      .map(([, kind]) => kind)
      .join(' '),
  ).toMatch(/step wait step fallback .*step done/);
  expect(JSON.stringify(next.requests[0])).toContain('half-42');
});

test('a restart first stops the agent that a killed supervisor left, and counts what it spent', async () => {
  const project = withRun(machines().a.repository());
  let [leftBehind, stillThere] = [null, null];
  const model = await ready(claudeCode, project, ({ prompt, calls }) => {
    if (prompt.includes('started before'))
      stillThere ??= processesOf(project).filter((pid) => leftBehind.includes(pid));
    if (stillThere) return 'Done.';
    if (calls === 0) return { shell: 'true', inputTokens: 7000 };
    killed.child.kill('SIGKILL');
    return never();
  });
  const killed = supervisor(project, model, 'start', RUN, '--allow-writes');
  await killed.ended;
  leftBehind = processesOf(project);
  expect(leftBehind).not.toEqual([]);
  const run = await sit(project, model, '--allow-writes', '--if-interrupted', '--evaluator', 'person');
  expect(run, run.told).toMatchObject({ code: 5, restartCount: 1, items: [{ status: 'done', attempts: 2 }] });
  expect([stillThere, run.spend.tokens > 7000]).toEqual([[], true]);
  expect(await sit(project, model, '--if-interrupted')).toMatchObject({ code: 0, told: '', restartCount: 1 });
});
