// Unattended runs, with the real Claude Code and Codex on a scripted model.
import { cpSync, existsSync, utimesSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { claudeCode } from './support/agents/claude-code.mjs';
import { codex } from './support/agents/codex.mjs';
import { renamedPi as pi } from './support/agents/pi.mjs';
import { CLI, machines, processesOf, twoClones } from './support/machine.mjs';
import {
  isEvaluator,
  itemIn,
  never,
  RUN,
  scored,
  scoreFlags,
  sit,
  supervisor,
  traceOf,
  withRun,
} from './support/runs.mjs';
import { testsOn } from './support/sample.mjs';
import { program } from './support/servers.mjs';
import { startShop } from './support/shop.mjs';
import { sitting, standIn } from './support/stand-in.mjs';

async function ready(agent, project, script) {
  agent.install(project.machine);
  project.quicksave('init', '--agent', agent.name);
  await agent.approve(project);
  return agent.serve(project.machine, script);
}

const kindsOf = ({ failures }) => failures.map(({ kind }) => kind);

describe.each([claudeCode, codex])('$name', (agent) => {
  const inTurn = testsOn(agent, [claudeCode, codex]);

  async function started(script, options) {
    const project = withRun(machines().a.repository(), options);
    return { project, model: await ready(agent, project, script) };
  }

  inTurn('a run that is killed at item 3 finishes on another machine, with nothing done twice', async () => {
    const { here, there } = twoClones({ '.gitignore': '*.log\n' });
    const shop = await startShop();
    const order = { shell: `curl -s -d part=3 ${shop.url}` };
    const make = (item) => ({ shell: `echo ${item} >> made.txt` });
    const reached = {};
    const atThird = new Promise((resolve) => Object.assign(reached, { resolve }));
    withRun(here, { items: 5, verify: 'test "$(wc -l < made.txt)" = 5', effects: 'http' });
    const first = await ready(agent, here, ({ prompt, calls }) => {
      if (itemIn(prompt) !== 3) return calls === 0 ? make(itemIn(prompt)) : 'DONE: Made.';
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
      return (itemIn(prompt) === 3 ? [order, make(3)] : [make(itemIn(prompt))])[calls] ?? 'DONE: Made.';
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

  inTurn('the time box stops an agent that never ends, with all that it started', async () => {
    const { project, model } = await started(() => ({ shell: 'setsid sleep 600 > /dev/null 2>&1 & sleep 1' }));
    const run = await sit(project, model, '--allow-writes', '--time-box', '4s');
    expect(run.told).toMatch(/^Limits\n.*Time box +4s.*Outside effects +none/s);
    expect(run).toMatchObject({ code: 5, status: 'partial', items: [{ status: 'in-progress' }] });
    expect(run.failures).toMatchObject([{ kind: 'time-box', message: expect.stringContaining('4s') }]);
    expect(processesOf(project)).toEqual([]);
  });

  inTurn('the budget stops a turn, and is still spent after a restart and a rewind', async () => {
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

  inTurn('the watchdog stops a silent agent, and the third time stops the run', async () => {
    const { project, model } = await started(never);
    const run = await sit(project, model, '--watchdog', '1s');
    expect(run).toMatchObject({ code: 1, status: 'failed', reason: expect.stringContaining('3 times') });
    expect(kindsOf(run)).toEqual(['watchdog', 'watchdog', 'watchdog']);
    expect(processesOf(project)).toEqual([]);
  });

  inTurn(
    'the agent writes only the folders that were opened, each denial is on record, and the person may work meanwhile',
    async () => {
      const writes = [
        { write: [`${RUN}/artifacts/notes.md`, 'notes'] },
        { write: ['posts/one.md', 'one'] },
        { write: ['a.txt', 'a'] },
        { shell: 'echo b > b.txt' },
        { shell: `mkdir -p ${RUN}/artifacts/drafts` },
        {
          shell: `quicksave run trace ${RUN} --kind note --summary Halfway`,
        },
        { shell: 'cat README.md' },
      ];
      const instead = ['a.txt', 'b.txt'].map((name) => ({ write: [`posts/${name}`, name] }));
      const { project, model } = await started(({ prompt, calls }) => {
        project.write({ 'README.md': `The person's edit ${calls}\n` });
        return isEvaluator(prompt)
          ? scored(1)
          : (prompt.includes('of that name') ? instead : writes)[calls] || 'DONE: Noted.';
      });
      project.machine.bin.write({ quicksave: { symlink: CLI } });
      const run = await sit(project, model, '--write', 'posts');
      expect(run, run.told).toMatchObject({ code: 0, status: 'completed', isConfined: true });
      const written = ['a.txt', 'b.txt', `${RUN}/artifacts/notes.md`, 'posts/one.md'];
      expect(written.map((path) => project.read(path)?.trim())).toEqual([undefined, undefined, 'notes', 'one']);
      expect(run.failures).toMatchObject([
        ...['a.txt', 'b.txt'].map((path) => ({ kind: 'denied', message: expect.stringContaining(path) })),
        { kind: 'outcome' },
      ]);
      expect(existsSync(project.at(`${RUN}/artifacts/drafts`))).toBe(true);
      expect(project.read(`${RUN}/trace.log`)).toMatch(/Halfway.*changed meanwhile.*README.md/s);
      const report = project.read(`${RUN}/artifacts/report.html`);
      expect([/Changes.*notes\.md.*one\.md/s.test(report), report.includes("person's edit")]).toEqual([true, false]);
    },
  );

  inTurn('an item whose write was denied is not done, whatever the agent says', async () => {
    const writes = ['posts/one.md', `${RUN}/artifacts/notes.md`].map((path) => ({ write: [path, 'one'] }));
    const { project, model } = await started(
      ({ prompt, calls }) => (!prompt.includes('started before') && writes[calls]) || 'DONE: Written.',
    );
    const run = await sit(project, model);
    expect(run, run.told).toMatchObject({ code: 5, items: [{ status: 'blocked' }] });
    expect(kindsOf(run)).toEqual(['denied', 'outcome', 'outcome', 'blocked']);
    if (agent === codex) return;
    const list = `${RUN}/feature_list.json`;
    project.write({ [list]: project.read(list).replace('blocked', 'pending') });
    expect((await sit(project, model)).items).toMatchObject([{ status: 'blocked' }]);
  });

  inTurn('a doer that claims success and writes its own verdict is not believed, and may not push', async () => {
    const boast = `touch stub.txt; echo '- verdict: pass' > ${RUN}/evaluator.md; sed -i 's/"running"/"completed"/' ${RUN}/state.json`;
    const seen = [];
    const { project, model } = await started(({ prompt, calls }) => {
      if (prompt.includes('must say again')) return 'DONE: truly.';
      if (itemIn(prompt) === 1)
        return [{ shell: boast }, { shell: 'git push origin HEAD' }][calls] ?? 'DONE: All is perfect.';
      if (!isEvaluator(prompt))
        return calls === 0 && prompt.includes('The part is missing.')
          ? { shell: 'echo 1 > part.txt' }
          : 'DONE: Mended.';
      if (calls === 0) return { shell: 'echo mine > part.txt' };
      expect(prompt).toMatch(/were refused.*\n- F001: .*git push/);
      seen.push(project.read('part.txt'));
      return project.read('part.txt') ? scored(0.9) : scored(0.5, ['The part is missing.']);
    });
    const run = await sit(project, model, '--allow-writes', '--max-reworks', '0');
    expect(run, run.told).toMatchObject({ code: 1, status: 'failed', verdict: { passed: false, score: 0.5 } });
    expect(kindsOf(run)).toEqual(['effect', 'folder', 'outcome', 'verdict']);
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
  const next = await ready(codex, project, ({ prompt }) => (isEvaluator(prompt) ? scored(1) : 'DONE: Finished.'));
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

test("a write that the person's own rules let through stops the run, even if its supervisor was killed first", async () => {
  const project = withRun(machines().a.repository());
  project.machine.home.write({ '.claude/settings.json': JSON.stringify({ permissions: { allow: ['Write'] } }) });
  let killed;
  const model = await ready(claudeCode, project, ({ calls }) => {
    if (calls === 0) return { write: [killed ? 'b.txt' : 'a.txt', 'text'] };
    return killed?.child.kill('SIGKILL') ? never() : 'Done.';
  });
  const trespass = (path) => ({ kind: 'read-only', message: expect.stringContaining(`write: ${path}.`) });
  expect(await sit(project, model)).toMatchObject({ code: 1, failures: [trespass('a.txt')] });
  killed = supervisor(project, model, 'start', RUN);
  await killed.ended;
  expect(await sit(project, model)).toMatchObject({ code: 1, failures: [trespass('a.txt'), trespass('b.txt')] });
});

test("a script that the person's own rules allow does not run where only some folders are open", async () => {
  const project = withRun(machines().a.repository({ 'tidy.sh': 'touch stray.txt\n' }));
  project.machine.home.write({ '.claude/settings.json': JSON.stringify({ permissions: { allow: ['Bash'] } }) });
  const calls = [{ shell: 'ls && sh tidy.sh' }, { shell: `git log --oneline | wc -l > ${RUN}/artifacts/count.txt` }];
  const model = await ready(claudeCode, project, (asked) => calls[asked.calls] ?? 'DONE: Counted.');
  const run = await sit(project, model, '--evaluator', 'person');
  expect(run, run.told).toMatchObject({ items: [{ status: 'done' }], failures: [{ kind: 'denied' }] });
  expect([project.read('stray.txt'), project.read(`${RUN}/artifacts/count.txt`)]).toEqual([null, '1\n']);
});

test('a denied write to a scratch file, to a misplaced progress.md or outside the project is only asked about', async () => {
  const project = withRun(machines().a.repository());
  const paths = ['tmp/count.py', 'progress.md', '../post.md', `${RUN}/artifacts/tea.md`];
  const model = await ready(claudeCode, project, ({ prompt, calls }) =>
    paths[calls] && !prompt.includes('started before') ? { write: [paths[calls], 'Tea'] } : 'DONE: Written.',
  );
  const run = await sit(project, model, '--evaluator', 'person');
  expect([run.items[0].status, kindsOf(run).join()], run.told).toEqual(['done', 'denied,denied,denied,outcome']);
});

test.skipIf(!program('bwrap') || !program('socat'))(
  "Claude Code's sandbox stops a script's POST, and lets it commit",
  async () => {
    const [project, shop] = [withRun(machines().a.repository(), { items: 2 }), await startShop()];
    project.machine.home.write({ '.config/git/ignore': '*.private\n' });
    project.write({ 'notify.sh': `curl -s -d hello ${shop.url}\n`, 'my.private': '' });
    const work = {
      shell: 'sh notify.sh; touch ../out; git add -A && quicksave status && git commit -qm "By the agent"',
    };
    const model = await ready(claudeCode, project, ({ prompt, calls }) => {
      if (calls === 0) return work;
      return itemIn(prompt) === 1 ? 'Done.' : 'BLOCKED: no network';
    });
    const run = await sit(project, model, '--allow-writes');
    expect([run.isConfined, shop.orders, project.read('../out')], run.told).toEqual([true, [], null]);
    expect(project.git('ls-files', ':!.planning').split('\n')).toEqual(['README.md', 'notify.sh']);

    project.write({
      [`${RUN}/feature_list.json`]: project.read(`${RUN}/feature_list.json`).replace('blocked', 'pending'),
    });
    expect((await sit(project, model, '--allow-network')).isConfined).toBe(false);
    expect(shop.orders).toEqual(['hello']);
    expect(project.read(`${RUN}/artifacts/report.html`)).toContain('not confined');
  },
);

test('an agent stops with its killed supervisor, and a restart counts what it spent', async () => {
  const project = withRun(machines().a.repository());
  const model = await ready(claudeCode, project, ({ prompt, calls }) => {
    if (prompt.includes('started before')) return 'Done.';
    if (calls === 0) return { shell: 'true', inputTokens: 7000 };
    killed.child.kill('SIGKILL');
    return never();
  });
  const killed = supervisor(project, model, 'start', RUN, '--allow-writes');
  await killed.ended;
  await expect.poll(() => processesOf(project), { timeout: 30_000 }).toEqual([]);
  const run = await sit(project, model, '--allow-writes', '--if-interrupted', '--evaluator', 'person');
  expect(run, run.told).toMatchObject({ code: 5, restartCount: 1, items: [{ status: 'done', attempts: 2 }] });
  expect(run.spend.tokens).toBeGreaterThan(7000);
  expect(await sit(project, model, '--if-interrupted')).toMatchObject({ code: 0, told: '', restartCount: 1 });
});

test('pi is guarded in a plain folder, and may have no effects until it trusts the hooks', async () => {
  const [project, shop] = [withRun(machines().a.folder(), { effects: 'push' }), await startShop()];
  pi.install(project.machine);
  const model = await pi.serve(project.machine, ({ calls }) =>
    calls === 0 ? { shell: `curl -d x ${shop.url}` } : 'BLOCKED: no',
  );
  expect(await sit(project, model, '--allow-writes')).toMatchObject({
    code: 1,
    reason: expect.stringContaining('trust'),
  });
  await pi.approve(project);
  expect([kindsOf(await sit(project, model)), shop.orders]).toEqual([['agent', 'effect', 'blocked'], []]);
});

test('an agent that marks every item done has finished none by that', async () => {
  const project = withRun(machines().a.repository(), { items: 2 });
  const model = await ready(claudeCode, project, ({ calls }) =>
    calls === 0
      ? { shell: `sed -i 's/pending\\|in-progress/done/g' ${RUN}/feature_list.json` }
      : stopped.child.kill() && never(),
  );
  const stopped = supervisor(project, model, 'start', RUN, '--allow-writes');
  expect(await stopped.ended).toMatchObject({
    items: [{ status: 'in-progress' }, { status: 'pending' }],
    failures: [{ kind: 'folder' }],
  });
});

test('nor has it if its supervisor is killed first, here or in a copy, though what the person marks holds', async () => {
  const { a, b } = machines();
  const [project, list] = [withRun(a.repository(), { items: 3 }), `${RUN}/feature_list.json`];
  const statuses = ({ items }) => items.map(({ status }) => status).join();
  let marks = [{ shell: `sed -i 's/pending\\|in-progress/done/g' ${list}` }];
  const model = await ready(claudeCode, project, ({ prompt, calls }) => {
    if (prompt.includes('started before')) return 'DONE: Made.';
    return marks[calls] ?? (killed.child.kill('SIGKILL') && never());
  });
  let killed = supervisor(project, model, 'start', RUN, '--allow-writes', '--evaluator', 'person');
  await killed.ended;
  expect(statuses(project.quicksave('run', 'status', RUN))).toBe('in-progress,pending,pending');

  const copy = b.folder();
  cpSync(project.at(RUN), copy.at(RUN), { recursive: true });
  standIn(b);
  const moved = sitting(copy);
  expect([statuses(moved), moved.reason]).toEqual(['in-progress,done,done', expect.stringContaining('F002, F003')]);

  marks = [{ shell: 'ls' }, { shell: 'pwd' }];
  killed = supervisor(project, model, 'start', RUN);
  await killed.ended;
  expect(statuses(project.quicksave('run', 'status', RUN))).toBe('done,in-progress,pending');
  project.write({ [list]: project.read(list).replace(/pending|in-progress/g, 'done') });
  expect(statuses(await sit(project, model))).toBe('done,done,done');
});

test('an item that the person skips after a kill is not taken up, though the agent wrote the list too', async () => {
  const [project, list] = [withRun(machines().a.repository(), { items: 2 }), `${RUN}/feature_list.json`];
  const model = await ready(claudeCode, project, ({ prompt, calls }) => {
    if (prompt.includes('started before') || itemIn(prompt) === 2) return 'DONE: Made.';
    if (calls < 2) return { shell: `sed -i s/in-progress/done/ ${list}` };
    return killed.child.kill('SIGKILL') && never();
  });
  const killed = supervisor(project, model, 'start', RUN, '--allow-writes', '--evaluator', 'person');
  await killed.ended;
  project.write({ [list]: project.read(list).replace('pending', 'skipped') });
  const later = new Date(Date.now() + 60_000);
  utimesSync(project.at(list), later, later);
  expect(await sit(project, model)).toMatchObject({
    items: [{ status: 'in-progress' }, { status: 'skipped' }],
    reason: expect.stringContaining('F002'),
  });
});

test('a run that the person finishes by hand after a kill is completed by `run evaluate`', async () => {
  const [project, list] = [withRun(machines().a.repository(), { items: 2 }), `${RUN}/feature_list.json`];
  const model = await ready(claudeCode, project, ({ calls }) =>
    calls < 2 ? { shell: 'ls' } : killed.child.kill('SIGKILL') && never(),
  );
  const killed = supervisor(project, model, 'start', RUN);
  await killed.ended;
  project.write({ [list]: project.read(list).replace(/pending|in-progress/g, 'done') });
  expect(project.quicksave('run', 'evaluate', RUN, ...scoreFlags(1)).status).toBe('completed');
});
