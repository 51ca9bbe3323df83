// Claude Code's worktrees, rewinds, permission modes, scheduled prompts and sandbox, in its terminal UI.
import { cpSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { context } from '../../src/agents/claude-code/context.ts';
import { claudeCode } from '../support/agents/claude-code.mjs';
import { CLI, machines, twoClones } from '../support/machine.mjs';
import { program } from '../support/servers.mjs';
import { openTerminal, projectWith } from '../support/terminal.mjs';

const deferred = (tool, input) => [{ call: ['ToolSearch', { query: `select:${tool}` }] }, { call: [tool, input] }];

test('a session from a worktree resumes in an ordinary checkout, and removing the worktree loses nothing', async () => {
  const { here, there } = twoClones();
  await Promise.all([here, there].map((project) => projectWith(claudeCode, project)));
  const steps = {
    'Start apart': [...deferred('EnterWorktree', { name: 'side' }), { shell: 'echo 1 > one.txt' }],
    'Throw it away': [
      { shell: 'echo 2 > two.txt' },
      ...deferred('ExitWorktree', { action: 'remove', discard_changes: true }),
    ],
  };
  const command = ['claude', '--allowedTools', 'EnterWorktree,ExitWorktree'];
  const terminal = await openTerminal(claudeCode, here, steps, { command });
  await terminal.turn('Start apart');
  const file = here.inside('.claude/worktrees/side').export();

  await terminal.turn('Throw it away');
  expect(existsSync(here.at('.claude/worktrees/side'))).toBe(false);
  await terminal.quit();
  const last = here.quicksave('list', '--all').find(({ trigger }) => trigger === 'before-destructive');
  here.quicksave('load', last.id, '--worktree', '../back');
  expect(here.read('../back/two.txt')).toBe('2\n');

  const { resume } = there.quicksave('load', file);
  const resumed = await openTerminal(
    claudeCode,
    there,
    { 'Go on': [{ shell: 'pwd > where.txt' }] },
    { command: resume },
  );
  await resumed.turn('Go on');
  expect([resumed.sent.includes('echo 1 > one.txt'), there.read('where.txt')]).toEqual([true, `${there.path}\n`]);
});

test("a sender's permission mode and scheduled prompts come along only when asked for", async () => {
  const { here, there } = twoClones();
  await Promise.all([here, there].map((project) => projectWith(claudeCode, project)));
  there.machine.home.write({ '.claude/settings.json': JSON.stringify({ permissions: { defaultMode: 'default' } }) });
  const steps = {
    'Keep at it': deferred('CronCreate', { cron: '0 0 1 6 *', prompt: 'Tidy the shelf' }),
    'Keep watch': deferred('CronCreate', { cron: '0 0 2 6 *', prompt: 'Dust the shelf' }),
    'What is planned': deferred('CronList', {}),
  };
  const sender = await openTerminal(claudeCode, here, steps);
  await sender.turn('Keep at it');
  await sender.type('/compact');
  await sender.until(/Compacted/);
  await sender.turn('Keep watch');
  const file = here.export();
  const resumed = async ({ resume }) => {
    const terminal = await openTerminal(claudeCode, there, steps, { command: resume });
    await terminal.turn('What is planned');
    const planned = JSON.stringify(terminal.model.requests.at(-1).messages.findLast(({ role }) => role === 'user'));
    const found = {
      acceptsEdits: /accept edits on/.test(terminal.screen),
      scheduled: planned.match(/\w+(?= the shelf)/g)?.sort(),
    };
    await terminal.quit();
    return found;
  };

  const loaded = there.quicksave('load', file);
  expect(loaded.warnings.join('\n')).toMatch(
    /mode "acceptEdits"; the scheduled prompt "Tidy the shelf"; .*"Dust.*--as-sent/,
  );
  expect(await resumed(loaded)).toEqual({ acceptsEdits: false, scheduled: undefined });
  expect(await resumed(there.quicksave('load', file, '--as-sent'))).toEqual({
    acceptsEdits: true,
    scheduled: ['Dust', 'Tidy'],
  });
});

test('the turns that a rewind to the first prompt left behind stay behind, after a load here or elsewhere', async () => {
  const { here, there } = twoClones();
  await Promise.all([here, there].map((project) => projectWith(claudeCode, project)));
  const terminal = await openTerminal(claudeCode, here);
  await terminal.turn('Brew oolong');
  await terminal.rewind();
  await terminal.press('C-u');
  await terminal.turn('Bake scones');
  await terminal.quit();
  const [{ id }, file] = [here.quicksave('save'), here.export()];
  const prompts = (sent) => [...new Set(JSON.stringify(sent).match(/Brew oolong|Bake scones/g))];

  const folder = here.machine.home.at('.claude/projects');
  const original = `${folder}/${readdirSync(folder, { recursive: true }).find((name) => name.endsWith('.jsonl'))}`;
  expect(prompts([...context(() => [readFileSync(original)])]), 'a handover').toEqual(['Bake scones']);
  for (const [project, save] of [
    [here, id],
    [there, file],
  ]) {
    const { resume } = project.quicksave('load', save);
    expect(project.quicksave('load', save).resume).toEqual(resume);
    const { requests } = await claudeCode.run(project, 'Go on', { resume, replies: ['Done.'] });
    expect(prompts(requests.at(-1).messages)).toEqual(['Bake scones']);
  }
});

test.skipIf(!program('bwrap') || !program('socat'))("the sandbox's placeholders are in no save", async () => {
  const project = await projectWith(claudeCode);
  const sandbox = { enabled: true, failIfUnavailable: true, enableWeakerNestedSandbox: true };
  project.machine.home.write({ '.claude/settings.json': JSON.stringify({ sandbox }) });
  const terminal = await openTerminal(claudeCode, project, {
    'Work slowly': [{ shell: 'echo 1 > begun.txt; until [ -e end.txt ]; do sleep 0.1; done' }],
  });
  await terminal.turn(async () => {
    await terminal.prompt('Work slowly');
    await terminal.until(() => project.read('begun.txt'));
    expect(project.read('.gitmodules')).toBe('');
    const { files } = project.quicksave('show', project.quicksave('save').id);
    expect(files.map(({ path }) => path)).toEqual(['begun.txt']);
    project.write({ 'end.txt': '' });
  });
  project.write({ '.nojekyll': { text: '', mode: 0o444 } });
  const { files } = project.quicksave('show', project.quicksave('save').id);
  expect(files.map(({ path }) => path)).toEqual(['.nojekyll', 'begun.txt', 'end.txt']);
});

test.each([
  ['the plugin', 'Restore code and conversation', []],
  ['a linked worktree', 'Restore code', ['Down', 'Down']],
])('with %s, hand edits are saved before "%s" overwrites them', async (setUp, _, keys) => {
  const main = machines().a.repository();
  const isPlugin = setUp === 'the plugin';
  // A copy, since Claude Code writes into the folder of a mod.
  const plugin = main.machine.home.at('plugin');
  cpSync('plugin', plugin, { recursive: true });
  claudeCode.install(main.machine);
  if (isPlugin) main.machine.bin.write({ quicksave: { symlink: CLI } });
  else (await projectWith(claudeCode, main)).git('worktree', 'add', '-q', '../side');
  const project = isPlugin ? main : main.inside('../side');
  claudeCode.ui.prepare(main);
  const command = isPlugin ? ['claude', '--plugin-dir', plugin] : undefined;
  const write = { call: ['Write', { file_path: project.at('poem.txt'), content: 'by the agent\n' }] };
  const terminal = await openTerminal(claudeCode, project, { 'Write it': [write] }, { command });
  await terminal.turn('Write it');
  project.write({ 'poem.txt': 'by hand\n' });
  await terminal.press('Escape', 'Escape');
  await terminal.answer(/Rewind/, 'Up', 'Enter');
  await terminal.until(/Restore code/);
  project.write({ 'poem.txt': 'by hand, with the dialog open\n' });
  await terminal.press(...keys, 'Enter');
  await terminal.until(() => project.read('poem.txt') === null);
  const held = project.quicksave('list', '--all').map(({ id }) => {
    project.write({ 'poem.txt': '' }).quicksave('load', id, '--path', 'poem.txt');
    return project.read('poem.txt');
  });
  expect(held).toEqual(expect.arrayContaining(['by hand\n', 'by hand, with the dialog open\n']));
});
