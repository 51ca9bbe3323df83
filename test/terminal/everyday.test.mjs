// A person's first minutes with each agent, in its terminal UI.
import { expect, test } from 'vitest';
import { AGENTS } from '../support/agents/all.mjs';
import { CLI } from '../support/machine.mjs';
import { sampleOf } from '../support/sample.mjs';
import { openTerminal, projectWith } from '../support/terminal.mjs';

test.each(sampleOf(AGENTS.map((agent) => [agent.name, agent])))(
  '%s autosaves its turns, only lists saves for a bare load, and resumes one once it has quit',
  async (_, agent) => {
    const project = await projectWith(agent);
    const steps = { 'Write one': [{ shell: 'echo 1 > one.txt' }], 'Write two': [{ shell: 'echo 2 > two.txt' }] };
    const terminal = await openTerminal(agent, project, steps);
    await terminal.turn('Write one');
    await terminal.turn('Write two');
    await terminal.until(() => project.quicksave('list')[0]?.session?.turns === 2);

    project.machine.home.write({ qs: `'${process.execPath}' '${CLI}' "$@"` });
    project.write({ 'two.txt': 'by hand\n' });
    await terminal.shell('sh ~/qs load');
    // Gemini CLI gives the command a terminal, and so it can ask.
    if (agent.name === 'gemini') await terminal.answer(/Load which save/, 'C-c', 'Escape');
    else await terminal.until(/Nothing was loaded/);
    await terminal.until(() => !agent.ui.busy.test(terminal.screen));
    expect(project.read('two.txt')).toBe('by hand\n');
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
