// A person's first minutes with each agent, in its terminal UI.
import { expect, test } from 'vitest';
import { AGENTS } from '../support/agents/all.mjs';
import { openTerminal, projectWith } from '../support/terminal.mjs';

test.each(AGENTS.map((agent) => [agent.name, agent]))(
  '%s autosaves its turns, and resumes a save once it has quit',
  async (_, agent) => {
    const project = await projectWith(agent);
    const steps = { 'Write one': [{ shell: 'echo 1 > one.txt' }], 'Write two': [{ shell: 'echo 2 > two.txt' }] };
    const terminal = await openTerminal(agent, project, steps);
    await terminal.turn('Write one');
    await terminal.turn('Write two');
    await terminal.until(() => project.quicksave('list')[0]?.session?.turns === 2);
    await terminal.quit();

    const { resume } = project.quicksave('load', project.quicksave('sessions', 'show').turns[0].save);
    expect([project.read('one.txt'), project.read('two.txt')]).toEqual(['1\n', null]);
    await terminal.start(resume);
    await terminal.turn('Where were we');
    const sent = terminal.sent;
    expect(['echo 1 > one.txt', 'echo 2 > two.txt'].map((command) => sent.includes(command))).toEqual([true, false]);
    expect(terminal.model.rejections).toEqual([]);
  },
);
