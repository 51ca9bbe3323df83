// What is particular to opencode's terminal UI.
import { expect, test } from 'vitest';
import { opencode } from '../support/agents/opencode.mjs';
import { openTerminal, projectWith } from '../support/terminal.mjs';

test('hand edits that /undo and /redo overwrite are saved first, even in a session that was only just opened', async () => {
  const project = await projectWith(opencode);
  const steps = { 'Write one': [{ shell: 'echo 1 > notes.txt' }], 'Write two': [{ shell: 'echo 2 > notes.txt' }] };
  const terminal = await openTerminal(opencode, project, steps);
  await terminal.turn('Write one');
  await terminal.turn('Write two');
  await terminal.until(() => project.quicksave('list')[0]?.session?.turns === 2);
  const overwrite = async (text, command, left) => {
    project.write({ 'notes.txt': text });
    await terminal.press('C-u');
    await terminal.type(command);
    await terminal.until(() => project.read('notes.txt') === left);
    await terminal.until(/reverted/);
  };
  await overwrite('first edit\n', '/undo', '1\n');
  await terminal.press('C-u');
  await terminal.quit();
  await terminal.start(['opencode', '--continue']);
  await terminal.until(/reverted/);
  await overwrite('second edit\n', '/undo', null);
  await terminal.until(/2 messages? reverted/);
  await overwrite('third edit\n', '/redo', '1\n');

  const saves = project.quicksave('list').filter(({ trigger }) => trigger === 'own-undo');
  const held = saves.map(({ id }) => {
    project.quicksave('load', id, '--only', 'files');
    return project.read('notes.txt');
  });
  expect(held).toEqual(expect.arrayContaining(['first edit\n', 'second edit\n', 'third edit\n']));
});
