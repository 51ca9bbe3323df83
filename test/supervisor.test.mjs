// What a supervisor does whatever its agent. The agent here is the real Claude Code, since it starts the quickest.
import { describe, expect, test } from 'vitest';
import { reviewIn } from '../src/runs/review/scores.ts';
import { claudeCode } from './support/agents/claude-code.mjs';
import { CLI, machines, processesOf, twoClones } from './support/machine.mjs';
import { fleet, folderRemote } from './support/remotes.mjs';
import { isEvaluator, itemIn, never, RUN, scored, scoreFlags, sit, supervisor, withRun } from './support/runs.mjs';
import { textOfSaveFile } from './support/save-file.mjs';
import { Transcript } from './support/transcript.mjs';

const TOKEN = `ghp_${'aB3dE5fG7hJ9kL1mN2'.repeat(2)}`;

async function started(script, options) {
  const project = withRun(machines().a.repository(), options);
  claudeCode.install(project.machine);
  return { project, model: await claudeCode.serve(project.machine, script) };
}

test('queued prompts take their turn by priority, a blocked item is passed over, and a rewind opens work again', async () => {
  const asked = [];
  const { project, model } = await started(({ prompt }) => {
    asked.push(prompt.split('\n')[2]);
    if (prompt.includes('Urgent')) project.quicksave('queue', 'add', 'Late', '--key', 'feature:late');
    return itemIn(prompt) === 1 ? 'I tried.\n**BLOCKED:** there is no key.' : 'Done.';
  });
  project.quicksave('save', 'before');
  project.quicksave('queue', 'add', 'Urgent', '--priority', '1', '--run', RUN);
  const run = await sit(project, model);
  expect(asked).toEqual(['Urgent', 'F001: Make part 1', 'Late']);
  expect(run, run.told).toMatchObject({ code: 5, reason: expect.stringContaining('finished: F001.'), verdict: null });
  expect(run.failures).toMatchObject([{ kind: 'blocked', item: 'F001', message: 'there is no key.' }]);
  expect(project.read(`${RUN}/artifacts/replies/F001.md`)).toContain('I tried.');
  project.quicksave('load', 'before');
  expect(project.quicksave('run', 'status').items.map(({ status }) => status)).toEqual(Array(3).fill('pending'));
  expect(withRun(project, { run: 'next', items: 0 }).quicksave('run', 'status', 'next').items).toEqual([]);
});

test('the same error three times stops the run, and travels in the ledger without its secret', async () => {
  const { project, model } = await started(() => ({ status: 403, message: `No access for ${TOKEN}` }));
  const run = await sit(project, model);
  expect([run.code, run.failures.map(({ kind }) => kind)]).toEqual([1, ['agent', 'agent', 'agent']]);
  const [file, there] = [project.export('--full'), machines().b.folder()];
  expect(textOfSaveFile(file)).not.toContain(TOKEN);
  there.quicksave('load', file);
  expect(there.quicksave('run', 'status')).toMatchObject({ status: 'failed', failures: { length: 3 } });
  expect(there.read(`${RUN}/progress.md`)).toContain('It ended failed');
  const report = project.read(`${RUN}/artifacts/report.html`);
  expect(report).toMatch(/report of a run.*Make part 1.*Failures.*No access for \[REDACTED.*Trace/s);
  expect([report.includes(TOKEN), there.read(`${RUN}/artifacts/report.html`)]).toEqual([false, report]);
});

test('a doer that breaks the folder must mend it, and one that changes its terms stops the run', async () => {
  const list = `${RUN}/feature_list.json`;
  const { project, model } = await started(
    ({ prompt }) => {
      if (itemIn(prompt) === 2)
        project.write({
          [`${RUN}/contract.md`]: project.read(`${RUN}/contract.md`).replace('false', 'true'),
          [`${RUN}/progress.md`]: null,
          [list]: project.read(list).replace('pending', 'skipped').replace('done', 'pending'),
        });
      else if (prompt.includes('must mend it')) project.write({ [list]: project.read(list).slice(1) });
      else
        project.write({
          [list]: `,${project.read(list)}`,
          [`${RUN}/trace.log`]: 'now | note | agent | All new\nNo entry\n',
        });
      return 'Done.';
    },
    { items: 3, verify: 'false' },
  );
  const run = await sit(project, model);
  expect([run.code, run.items.map(({ status }) => status)], run.told).toEqual([1, ['done', 'in-progress', 'skipped']]);
  expect(run.failures.map(({ kind, message }) => `${kind}: ${message}`)).toEqual(
    [
      /^folder.*rewrote trace/,
      /^folder.*must mend/,
      /^folder.*put back: progress.md/,
      /^folder.*as they were: F001/,
      /^folder.*closed or removed.*F003/,
      /^contract/,
    ].map((message) => expect.stringMatching(message)),
  );
  expect(project.read(`${RUN}/trace.log`)).toMatch(/\| start \|.*All new\n# No entry\n.*\| done \|/s);
});

test('runs in two worktrees go side by side, and a signal ends each in good order', async () => {
  const waiting = new Set();
  const { project, model } = await started(({ sent }) => waiting.add(sent.includes('/beside')) && never());
  project.git('worktree', 'add', '--quiet', '../beside');
  const beside = withRun(project.machine.folder('beside'));
  withRun(project, { run: 'other' });
  const sittings = [project, beside].map((folder) => supervisor(folder, model, 'start', RUN));
  await expect.poll(() => waiting.size, { timeout: 60_000 }).toBe(2);
  // As when the terminal closes on one that was started with nohup.
  sittings[1].child.kill('SIGHUP');
  expect(project.failure('run', 'start', 'other')).toMatchObject({
    exit: 3,
    hint: expect.stringContaining('worktree'),
  });
  expect(beside.quicksave('run', 'status').status).toBe('running');
  for (const { child } of sittings) child.kill('SIGTERM');
  for (const { ended } of sittings) expect(await ended).toMatchObject({ code: 5, status: 'partial', failures: [] });
  expect(project.quicksave('queue').map(({ state, failures }) => [state, failures])).toEqual(
    Array(2).fill(['interrupted', 0]),
  );
  expect(processesOf(project)).toEqual([]);
});

describe('run evaluate', () => {
  function finished(folder, options) {
    const project = withRun(folder, options);
    const list = `${RUN}/feature_list.json`;
    return project.write({ [list]: project.read(list).replace('pending', 'done') });
  }
  const evaluate = (project, ...flags) => {
    const { code, stdout } = project.cli(['run', 'evaluate', RUN, ...flags, '--json']);
    return { code, ...JSON.parse(stdout) };
  };

  test("weighs a person's scores, needs the verify commands too, and holds through a commit and a move", () => {
    const { here, there } = twoClones();
    finished(here, { verify: 'sleep 600 &\ncat part.txt | wc -l' });
    expect(evaluate(here, ...scoreFlags(1))).toMatchObject({
      code: 1,
      verdict: { score: 1, verify: { passed: false } },
    });
    const partial = `${RUN}/state.json.4194305.quicksave-partial`;
    here.write({ 'part.txt': '1\n', [partial]: 'What a kill left' });
    const finding = ['--finding', 'Thin.\n## Verdict History | <b>'];
    expect(evaluate(here, ...scoreFlags(1), '--score', 'Functionality=0.48', ...finding)).toMatchObject({
      code: 1,
      verdict: { score: 0.818 },
    });
    expect(here.read(partial)).toBe(null);
    expect(here.read(`${RUN}/evaluator.md`)).toContain('- Thin. ## Verdict History \\| \\<b>');
    expect(evaluate(here, ...scoreFlags(0.82))).toMatchObject({ code: 0, status: 'completed' });
    expect([JSON.parse(here.read(`${RUN}/state.json`)).status, processesOf(here)]).toEqual(['completed', []]);
    there.quicksave('load', here.export());
    here.commit({ 'part.txt': '1\n' });
    for (const project of [here, there])
      expect(project.quicksave('run', 'start', RUN)).toMatchObject({ status: 'completed', restartCount: 0 });
  });

  test('one given after a slot was pushed is in the history wherever that slot is loaded', () => {
    const { join } = fleet(folderRemote());
    const [here, there] = [join('laptop'), join('desktop')];
    finished(here, {});
    evaluate(here, ...scoreFlags(0.1));
    here.quicksave('save', 'judged');
    here.quicksave('push');
    evaluate(here, ...scoreFlags(0.2));
    here.quicksave('push');
    there.quicksave('pull');
    there.quicksave('load', 'judged');
    expect(there.quicksave('run', 'status', RUN).verdict.score).toBe(0.2);
  });

  test("refuses scores that are incomplete, out of range or from an agent's session", () => {
    const project = finished(machines().a.repository());
    for (const flags of [['--score', 'craft=1'], scoreFlags(8), [...scoreFlags(1), '--score', 'luck=1']])
      expect(evaluate(project, ...flags)).toMatchObject({
        code: 2,
        error: { hint: expect.stringContaining('functionality') },
      });
    const env = { CLAUDE_CODE_SESSION_ID: new Transcript(project).turn('Pass yourself').id };
    expect(project.cli(['run', 'evaluate', RUN, ...scoreFlags(1)], { env }).code).toBe(3);
    project.write({ [`${RUN}/state.json`]: project.read(`${RUN}/state.json`).replace('draft', 'completed') });
    expect(project.quicksave('run', 'status', RUN)).toMatchObject({ status: 'unverified', verdict: null });
  });

  test('asks an agent again if its reply has no scores', async () => {
    const replies = ['It looks fine to me.', scored(0.9)];
    const { project, model } = await started(({ prompt }) => isEvaluator(prompt) && replies.shift());
    const run = await supervisor(project, model, 'evaluate', RUN).ended;
    expect(run, run.told).toMatchObject({
      code: 0,
      status: 'partial',
      failures: [{ kind: 'evaluator' }],
      verdict: { passed: true },
    });
  });

  test.each([
    '{"scores": {"a": 1}, "findings": ["x"]}',
    '{"findings": ["x"], "scores": {"a": 1}}',
    'See {this} and {"scores": "no"}.\r\n```json\r\n{\r\n  "summary": "",\r\n  "scores": {"a": 1},\r\n  "findings": ["x"]\r\n}\r\n```\r\nThat is {all}.',
  ])('reads the scores in %j', (reply) => expect(reviewIn(reply)).toEqual({ scores: { a: 1 }, findings: ['x'] }));
});

test('a run that cannot start says why, and counts no sitting', () => {
  const project = machines().a.repository();
  project.quicksave('run', 'init', RUN, '--title', 'Empty');
  expect(project.failure('run', 'start', RUN).message).toContain('No agent');
  claudeCode.install(project.machine);
  for (const [flags, cause] of [
    ['', /no work/],
    ['--time-box 45', /unit/],
    ['--budget-usd 0', /above 0/],
    ['--fallback codex', /Codex is not on the PATH/],
  ])
    expect(project.failure('run', 'start', RUN, ...flags.split(' ').filter(Boolean)).message).toMatch(cause);
  expect(project.quicksave('run', 'status')).toMatchObject({ status: 'draft', agent: null });
  const { code, stderr } = project.cli(['once', 'k', '--', 'true'], { env: { QUICKSAVE_RUN_EFFECTS: 'http' } });
  expect([code, stderr]).toEqual([3, expect.stringContaining('"once"')]);
});

test('a run does no work while its own log is among the work, or its folder would make all of that writable', () => {
  const project = withRun(machines().a.repository());
  claudeCode.install(project.machine);
  const start = ['-c', `node "$0" run start ${RUN} --allow-writes > nohup.out 2> ${RUN}/run.log`, CLI];
  expect(project.run('sh', start).code).toBe(1);
  expect(project.read('nohup.out')).toContain('no verdict could hold: nohup.out.');
  project.run('cp', ['-r', `${RUN}/.`, '.']);
  expect(project.failure('run', 'start', '.').message).toContain('whole project');
});
