// The texts that `init` copies into a project, once a person has edited them.
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { stampFor } from '../src/agents/stamped-file.ts';
import { machines } from './support/machine.mjs';

const FILES = [
  ['.agents/skills/quicksave-run/SKILL.md', 'plugin/skills/quicksave-run/SKILL.md'],
  ['.claude/commands/quicksave.md', 'plugin/commands/quicksave.md'],
];
const init = (project) => project.quicksave('init', '--agent', 'claude-code', '--agent', 'pi', '--agent', 'gemini');

test.each(FILES)('%s keeps its edits through init and uninstall, which say so', (path) => {
  const project = machines().a.repository();
  init(project);
  const edited = `${project.read(path)}Our rule: keep it short.\n`;
  project.write({ [path]: edited });
  for (const run of [() => init(project), () => project.quicksave('uninstall', '--purge')]) {
    expect(run().warnings.filter((text) => text.startsWith(`${path} has your edits`))).toHaveLength(1);
    expect(project.read(path)).toBe(edited);
    expect(project.git('status', '--porcelain', '-uall')).toContain(path);
  }
});

test.each(FILES)("%s is replaced if it is another version's, unedited", (path, source) => {
  const shipped = readFileSync(source, 'utf8');
  expect(shipped, `Put the new checksum in ${source}`).toContain(`Written by Quicksave (${stampFor(shipped)})`);
  const older = `Written by Quicksave (${stampFor('Written by Quicksave.\n')}).\r\n`;
  const project = machines()
    .a.repository()
    .write({ [path]: older });
  init(project);
  expect(project.read(path)).toBe(shipped);
});
