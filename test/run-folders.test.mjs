// The files of a run's folder, and the commands that the durable-state skill's tool has too.
import { existsSync, readFileSync, statSync } from 'node:fs';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { open } from '../dist/index.js';
import { RunFolder } from '../src/runs/folder/run-folder.ts';
import { CLI, machines } from './support/machine.mjs';

const PASS =
  'PASS: run folder is valid and resumable at loops/night (resume from: contract.md, progress.md, state.json)';
const CONTRACT = `# Run Contract: Night

- Allowed_Effects: \`push\`, Deploy

\`\`\`
## Objective
Not this.
\`\`\`

<!--
## Objective
-->

## OBJECTIVE:

Ship it.

### Why

Because.

## testable assertions

- [x] It builds
  and runs.
- [ ] Assertion 2 — names the bar.
- [ ] Assertion 3: the docs say so.

## How to verify

\`\`\`bash
# Stop Condition
npm test
\`\`\`

\`\`\`text
3 passed
\`\`\`
`;

function newRun(files = {}) {
  const here = machines().a.folder('night');
  const folder = new RunFolder(here.path);
  folder.fillGaps({ title: 'Night' });
  return { here: here.write(files), folder };
}

async function runsIn(here) {
  here.machine.enter();
  const project = await open(here.path);
  onTestFinished(() => project.close());
  return project.runs;
}

describe('the commands', () => {
  it("print the other tool's lines and exit codes, and leave no store in a plain folder", () => {
    const here = machines().a.folder();
    const run = (...args) => here.cli(['run', ...args]);
    const title = 'Say "hi" $& {{mode}}\n## Objective\nx';
    const made = run('init', 'loops/night/', '--title', title);
    expect([made.code, made.stdout]).toEqual([
      0,
      expect.stringMatching(/^initialized run folder: loops\/night\n(WARN: .*placeholder.*\n){4}PASS/),
    ]);
    expect([made.stdout.split('\n').at(-2), JSON.parse(here.read('loops/night/state.json')).title]).toEqual([
      PASS,
      title,
    ]);
    expect(run('init', 'loops/night', '--title', 'x')).toMatchObject({
      code: 2,
      stderr: expect.stringMatching(/^ERROR: loops\/night already exists; use --force to fill missing files\n/),
    });
    expect(run('trace', 'loops/night', '--kind', 'a|b', '--summary', ' one\r\ntwo\u2028| three ').stdout).toBe(
      'appended history entry: loops/night/trace.log\n',
    );
    expect(here.read('loops/night/trace.log')).toMatch(
      /\n\d{4}-\d\d-\d\dT[\d:]{8}Z \| a\/b \| agent \| one two \| three\n$/,
    );
    expect(run('resume', 'loops/night').stdout).toMatch(
      /^\n===== contract.md =====\n\n# Run.*\n\n===== state.json =====\n\n{.*}\n\n={17}\n[^\n]+\n$/s,
    );
    expect(run('check', 'gone')).toMatchObject({ code: 1, stdout: 'FAIL: missing run dir: gone\n' });
    expect(run('check', '.', '--quiet')).toMatchObject({ code: 1, stdout: '', stderr: '' });
    expect(run('self-check')).toMatchObject({
      code: 0,
      stdout: 'PASS: durable-state templates and validator self-check\n',
    });
    expect(here.quicksave('run', 'check', '.', '-C', 'loops/night').warnings.join()).not.toContain('run_id');
    expect(here.run('ls', ['-A']).stdout).toBe('loops\n');
  });

  it('fill gaps without overwriting, and take a folder whose making stopped halfway', async () => {
    const { here } = newRun({ 'trace.log': null, 'evaluator.md': null, 'contract.md': CONTRACT });
    const runs = await runsIn(here);
    expect(await runs.check('.')).toMatchObject({
      ok: true,
      warnings: expect.arrayContaining([expect.stringContaining('not there yet')]),
    });
    await runs.trace('.', { kind: 'step', summary: 'one' });
    const before = here.files();
    here.write({ 'rubric.yaml': ' \n', 'progress.md': null, artifacts: null });
    await expect(runs.resume('.')).rejects.toMatchObject({
      kind: 'usage',
      message: 'cannot resume; missing progress.md in .',
    });
    expect(await runs.init('.', { title: 'Other', force: true })).toMatchObject({
      ok: true,
      created: ['progress.md', 'rubric.yaml', 'artifacts/'],
    });
    expect(here.files()).toEqual({ ...before, 'progress.md': expect.stringContaining('Other') });
    here.write({ 'trace.log': null });
    await expect(runs.trace('.', { kind: 'a', summary: 'b' })).rejects.toMatchObject({
      kind: 'usage',
      message: 'missing trace.log in .',
    });
  });

  it('work in a sandbox that cannot write the store', () => {
    const here = machines().a.repository();
    here.quicksave('save');
    here.run('chmod', ['-R', 'a-w', '.git']);
    onTestFinished(() => here.run('chmod', ['-R', 'u+w', '.git']));
    // Root writes anywhere, unless it gives up that power.
    const [program, ...flags] = process.getuid() === 0 ? ['setpriv', '--bounding-set=-dac_override'] : ['env'];
    const inSandbox = (...args) =>
      here.run(program, [...flags, process.execPath, CLI, ...args], { env: { CODEX_THREAD_ID: 'one' } });
    expect(inSandbox('list').code).toBe(3);
    expect(inSandbox('run', 'init', 'job', '--title', 'x')).toMatchObject({ code: 0, stderr: '' });
  });
});

it.each([
  [{ 'evaluator.md': null }, ['missing required file: evaluator.md']],
  [{ 'trace.log': '', artifacts: null }, ['empty required file: trace.log', 'missing artifacts/ directory']],
  [{ 'state.json': '[]' }, ['state.json must be a JSON object']],
  [{ 'state.json': '{"title":1,' }, [expect.stringMatching(/^state.json is invalid JSON: /)]],
  [
    { 'state.json': '{"title":1}' },
    [expect.stringMatching(/^state.json missing keys: current_bottleneck, .*timestamps, verification$/)],
  ],
  [{ 'feature_list.json': '{"features":{}}' }, ['feature_list.json must contain a `features` list']],
  [{ 'rubric.yaml': 'axes: []' }, ['rubric.yaml has no axis weights', 'rubric.yaml missing pass_threshold']],
  [{ 'rubric.yaml': 'pass_threshold: 1\nweight: 0.5' }, ['rubric.yaml axis weights must sum to 1.0; got 0.500']],
  [{ 'rubric.yaml': 'pass_threshold: 1\nweight: 1' }, []],
  [{ 'rubric.yaml': 'pass_threshold: 80%\naxes: [{name: a, weight: 1}]' }, []],
  [{ 'trace.log': '# x\na | b\nc' }, ['trace.log line does not match append-only format: a | b']],
])('checks %j', (files, failures) => {
  expect(newRun(files).folder.check().failures).toEqual(failures);
});

describe.each([
  ['plain', (text) => text],
  ['with a byte-order mark and CRLF', (text) => `\ufeff${text.replaceAll('\n', '\r\n')}`],
  ['in UTF-16', (text) => Buffer.from(`\ufeff${text}`, 'utf16le')],
])('files saved %s', (_name, saved) => {
  it('are read and edited alike', () => {
    const { here, folder } = newRun({
      'contract.md': CONTRACT,
      'state.json': '{\n\t"big": 12345678901234567890,\n\t"status": 1,\n\t"status": 2\n}',
    });
    for (const name of Object.keys(here.files())) here.write({ [name]: saved(here.read(name).trimEnd()) });
    expect(folder.contract()).toEqual({
      title: 'Night',
      mode: null,
      objective: 'Ship it.\n\n### Why\n\nBecause.',
      stopCondition: null,
      assertions: ['It builds and runs.', 'Assertion 3: the docs say so.'],
      verify: '# Stop Condition\nnpm test',
      allowedEffects: ['push', 'deploy'],
    });
    expect([folder.rubric().threshold, folder.rubric().axes.length, folder.features()]).toEqual([0.82, 5, []]);
    folder.updateState({ status: 'running' });
    expect(folder.state()).toMatchObject({ status: 'running', timestamps: { updated_at: expect.any(String) } });
    expect(folder.read('state.json')).toContain('\t"big": 12345678901234567890,');
    folder.trace({ kind: 'step', actor: 'me', summary: 'é' });
    expect(folder.entries().map(({ summary }) => summary)).toEqual([expect.any(String), 'é']);

    const headings = () => folder.read('progress.md').match(/^(#|```).*/gm);
    const before = headings();
    folder.updateProgress({
      fields: { current_state: 'on\n## X' },
      sections: { 'current step': '## Blockers\n```', Spend: '1' },
    });
    folder.updateProgress({ sections: { 'Current Step': 'Two' } });
    expect(headings()).toEqual([...before, '## Spend']);
    expect(folder.read('progress.md')).toMatch(/- current_state: on ## X\s.*## Current Step\s+Two\s+## Next Action/s);
  });
});

it('takes no placeholder for a term of the contract, and names what it cannot use', () => {
  const { here, folder } = newRun();
  expect(folder.contract()).toMatchObject({ objective: null, assertions: [], verify: null, allowedEffects: [] });
  here.write({ 'contract.md': '- allowed_effects: push, teleport', 'rubric.yaml': 'pass_threshold: 82\naxes: {a: 1}' });
  expect(() => folder.contract()).toThrow('`teleport`');
  expect(() => folder.rubric()).toThrow('pass_threshold must be a number from 0 to 1');
});

it('gives every item an id and a status that last', () => {
  const items = [
    'Plain',
    'Plain',
    { description: 'Ticked', passes: true },
    { id: 7, title: 'Seven', Status: 'In Progress', files: ['a.js', 'b.js'] },
    { id: 7, title: 'Seven again', status: 'blocked: no key' },
    { id: 'x', title: 'Odd', status: 'simmering' },
    null,
  ];
  const { here, folder } = newRun({ 'feature_list.json': JSON.stringify({ features: items, mine: 1 }) });
  const before = folder.features();
  expect(before.map(({ status }) => status)).toEqual([
    'pending',
    'pending',
    'done',
    'in-progress',
    'blocked',
    'pending',
  ]);
  expect([new Set(before.map(({ id }) => id)).size, before[3].details]).toEqual([6, 'files: a.js; b.js']);
  expect(folder.check().warnings).toContainEqual(expect.stringContaining('`simmering`'));
  for (const { id } of [...before.toReversed(), { id: 'gone' }]) folder.setFeatureStatus(id, 'pending');
  expect(folder.features()).toEqual(before.map((feature) => ({ ...feature, status: 'pending' })));
  expect(JSON.parse(here.read('feature_list.json')).mine).toBe(1);
});

it('puts a rewritten history back before the new entries', () => {
  const { here, folder } = newRun({ 'trace.log': 'a|a|a|a\nb|b|b|b\nc|c|c|c\n' });
  expect(folder.keepHistory('trace.log', 'a|a|a|a\r\n')).toBe(false);
  expect([folder.keepHistory('trace.log', 'b|b|b|b\nx|x|x|x'), here.read('trace.log')]).toEqual([
    true,
    'b|b|b|b\nx|x|x|x\na|a|a|a\nc|c|c|c\n',
  ]);
});

it('keeps the mode of a file that it writes, and never writes outside the folder', () => {
  const { here, folder } = newRun({ 'progress.md': { text: 'x', mode: 0o660 } });
  const outside = here.machine.folder('outside').write({ mine: 'mine' });
  folder.write('progress.md', 'y');
  expect(statSync(here.at('progress.md')).mode & 0o777).toBe(0o660);
  here.write({
    artifacts: { symlink: outside.path },
    'trace.log': { symlink: outside.at('mine') },
    gone: { symlink: outside.at('new') },
  });
  for (const name of ['artifacts/deep/new', 'trace.log', 'gone', '../new'])
    expect(() => folder.write(name, 'x')).toThrow('leads out');
  expect(() => folder.trace({ kind: 'a', actor: 'b', summary: 'c' })).toThrow('leads out');
  expect(Object.keys(outside.files())).toEqual(['mine']);
});

it('has init add the skill out of sight of git and saves, and uninstall take it out', async () => {
  const here = machines().a.folder().write({ '.claude/skills/quicksave-run/SKILL.md': 'Mine.' });
  here.machine.enter();
  vi.stubEnv('PATH', here.machine.env.PATH);
  const project = await open(here.path);
  onTestFinished(() => project.close());
  const { warnings } = await project.init({ agents: ['claude-code', 'pi'] });
  expect(warnings).toContainEqual(expect.stringContaining('SKILL.md is your own'));
  expect(here.read('.agents/skills/quicksave-run/SKILL.md')).toBe(
    readFileSync('plugin/skills/quicksave-run/SKILL.md', 'utf8'),
  );
  expect((await project.show()).files).toEqual([]);
  here.git('init', '-q');
  expect(here.git('status', '--porcelain', '.agents')).toBe('');
  await project.uninstall();
  expect([existsSync(here.at('.agents')), here.read('.claude/skills/quicksave-run/SKILL.md')]).toEqual([
    false,
    'Mine.',
  ]);
});
