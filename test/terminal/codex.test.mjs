// Codex's daemon, goals and worktrees, in its terminal UI.
import { expect, test } from 'vitest';
import { claudeCode } from '../support/agents/claude-code.mjs';
import { codex, withAppServer } from '../support/agents/codex.mjs';
import { twoClones } from '../support/machine.mjs';
import { openTerminal, projectWith } from '../support/terminal.mjs';

test('a session is open until /quit, and its goal is in the brief, a move and a switch', async () => {
  const { here, there } = twoClones();
  await Promise.all([here, there].map((project) => projectWith(codex, project)));
  const terminal = await openTerminal(codex, here, { 'Start work': [{ shell: 'echo 1 > one.txt' }] });
  await terminal.turn('Start work');
  await terminal.turn('/goal Make the shelf hold forty books');
  await terminal.type('/goal pause');
  await terminal.until(/paused/i);
  await terminal.until(() => !codex.ui.busy.test(terminal.screen));
  expect(here.quicksave('status').openSessions).toHaveLength(1);
  await terminal.quit();
  expect(here.quicksave('status').openSessions).toEqual([]);

  const file = here.export();
  expect(here.quicksave('brief').text).toMatch(/goal, not yet met.*forty books/);
  const { session } = there.quicksave('load', file);
  const { goal } = await withAppServer(there, ({ call }) => call('thread/goal/get', { threadId: session.id }));
  expect(goal).toMatchObject({ objective: 'Make the shelf hold forty books', status: 'paused' });

  claudeCode.install(there.machine);
  const { resume } = there.quicksave('load', file, '--agent', 'claude-code');
  expect((await claudeCode.run(there, 'Go on', { resume })).lastSent).toMatch(/goal, not yet met.*forty books/);
});

test("a sender's goal stays paused in the receiver's own saves, until they ask for it", async () => {
  const { here, there } = twoClones();
  await Promise.all([here, there].map((project) => projectWith(codex, project)));
  const terminal = await openTerminal(codex, here);
  await terminal.turn('Start work');
  await terminal.turn('/goal Make the shelf hold forty books');
  const file = here.export();
  await terminal.type('/goal pause');
  const statusAfterLoad = async (...words) => {
    const { session } = there.quicksave('load', ...words);
    return (await withAppServer(there, ({ call }) => call('thread/goal/get', { threadId: session.id }))).goal.status;
  };
  const { resume } = there.quicksave('load', file);
  const own = there.quicksave('save');
  await codex.run(there, 'More', { resume });
  expect(await statusAfterLoad(own.id)).toBe('paused');
  expect(await statusAfterLoad(file, '--as-sent')).toBe('active');
});

test('each of two terminals has its own session open, wherever it was started', async () => {
  const project = await projectWith(codex);
  const open = () => project.quicksave('status').openSessions.map(({ id }) => id);
  const first = await openTerminal(codex, project);
  await first.turn('The first talk');
  const older = open();
  const second = await first.another(['cd ~ && codex -C', project.path]);
  await second.turn('The second talk');
  expect([older.length, open().length]).toEqual([1, 2]);
  await second.quit();
  expect(open()).toEqual(older);
});

test('it autosaves in a worktree of its own and in one that a load made, and status and doctor say when it will not', async () => {
  const { here: project } = twoClones();
  codex.install(project.machine);
  project.quicksave('init');
  const verdicts = (folder) => [folder.quicksave('status').autosave, folder.warm(['doctor']).code === 0];
  expect(verdicts(project)).toEqual([[], false]);
  await codex.approve(project);
  expect(verdicts(project)).toEqual([['codex'], true]);

  const steps = { 'Write one': [{ shell: 'echo 1 > one.txt' }], 'Write two': [{ shell: 'echo 2 > two.txt' }] };
  const terminal = await openTerminal(codex, project, steps, { command: ['codex', '--worktree'] });
  await terminal.turn('Write one');
  const [, path] = [...project.git('worktree', 'list', '--porcelain').matchAll(/^worktree (.*)/gm)].map(([, at]) => at);
  const own = new project.constructor(project.machine, path);
  await terminal.until(() => own.quicksave('status').head?.trigger === 'turn-end');
  expect([own.read('one.txt'), own.quicksave('status').unsavedFiles]).toEqual(['1\n', 0]);
  expect(verdicts(own)).toEqual([['codex'], true]);
  await terminal.quit();

  const { resume } = own.quicksave('load', own.quicksave('status').head.id, '--worktree', project.at('../beside'));
  const beside = project.inside('../beside');
  await terminal.start(['cd', beside.path, '&&', ...resume]);
  await terminal.turn('Write two');
  await terminal.until(() => beside.quicksave('status').head?.trigger === 'turn-end');
  expect([beside.read('two.txt'), beside.quicksave('status').unsavedFiles]).toEqual(['2\n', 0]);
  expect(verdicts(beside)).toEqual([['codex'], true]);
});
