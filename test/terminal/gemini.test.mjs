// What is particular to Gemini CLI's terminal UI.
import { expect, test } from 'vitest';
import { gemini } from '../support/agents/gemini.mjs';
import { openTerminal, projectWith } from '../support/terminal.mjs';

test('/resume closes the session that it leaves, so a load goes ahead', async () => {
  const project = await projectWith(gemini);
  const { sessionId } = await gemini.run(project, 'The older talk');
  const terminal = await openTerminal(gemini, project, { 'Go on': [{ shell: 'echo 1 > one.txt' }] });
  await terminal.turn('The newer talk');
  const { id } = project.quicksave('save');
  await terminal.type('/resume');
  await terminal.answer(/2 total/, 'Down', 'Enter');
  await terminal.until(gemini.ui.ready);
  await terminal.turn('Go on');

  expect(project.quicksave('status').openSessions).toMatchObject([{ id: sessionId }]);
  project.quicksave('load', id);
  expect(project.read('one.txt')).toBeNull();
});
