// What the brief says of things that happen in an agent's terminal UI.
import { expect, test } from 'vitest';
import { claudeCode } from '../support/agents/claude-code.mjs';
import { codex } from '../support/agents/codex.mjs';
import { pi } from '../support/agents/pi.mjs';
import { openTerminal, projectWith } from '../support/terminal.mjs';

const LIMIT = { status: 429, message: 'You have hit your usage limit' };
const waitingFor = (file) => ({ shell: `until [ -e ${file} ]; do sleep 0.1; done` });

/** The sections of a save that is made now, by their ids. */
function briefOf(project) {
  const { sections } = project.quicksave('brief', project.quicksave('save').id);
  return Object.fromEntries(sections.map(({ id, text }) => [id, text]));
}

test('Claude Code: a message typed mid-turn, a subagent, a pull request, a limit, and then /clear', async () => {
  const project = await projectWith(claudeCode);
  const pull = 'https://forge.example/shop/till/pull/41';
  project.machine.bin.write({ gh: { text: `#!/bin/sh\necho ${pull}\n`, mode: 0o755 } });
  const audit = { description: 'Audit prices', prompt: 'Audit them', subagent_type: 'general-purpose' };
  const terminal = await openTerminal(claudeCode, project, {
    'Build the till': [
      { call: ['Agent', { ...audit, run_in_background: true }] },
      { shell: 'echo 1 > till.js; gh pr create --fill' },
      waitingFor('.git/go'),
    ],
    'Audit them': [waitingFor('.git/audited')],
    'Add receipts': [LIMIT],
  });
  await terminal.prompt('Build the till');
  await terminal.until(/until \[ -e .git\/go/);
  await terminal.type('we keep amounts in cents');
  await terminal.turn(() => project.write({ '.git/go': '' }));
  const working = briefOf(project);
  expect(working.instructions).toMatch(/NOT finished.*\n.*Build the till\n\[turn 1\] we keep amounts in cents$/);
  expect(working.progress).toMatch(/Subagents that have not reported back.*Audit prices/);
  expect(working.effects).toContain(`do not create them again:\n- ${pull}`);
  expect(working.files).toContain('Edited, latest first: till.js');

  project.write({ '.git/audited': '' });
  await terminal.until(/Turn over 3/);
  await terminal.prompt('Add receipts');
  await terminal.until(() => /cut off by a limit/.test(briefOf(project).progress));
  expect(briefOf(project).progress).not.toContain('Subagents');

  await terminal.type('/clear');
  const [, save] = await terminal.until(/For the rest.*quicksave brief (\w+)/);
  await terminal.turn('What is a monad');
  const [told] = /\[Quicksave\].*?some words/.exec(terminal.sent);
  expect(told).toMatch(new RegExp(`amounts in cents.*cut off by a limit.*quicksave brief ${save}`));
  expect(told).not.toMatch(/Build the till|till\.js/);
  expect(project.quicksave('brief', save).text).toMatch(/Build the till.*till\.js/s);
});

test("Claude Code: its own plan is not the user's, and a rewind leaves the tests failing", async () => {
  const script = `grep -q good till.txt || { echo 'AssertionError: the total is 3'; seq 900; exit 1; }`;
  const project = await projectWith(claudeCode);
  project.commit({ 'package.json': JSON.stringify({ scripts: { test: script } }), 'till.txt': 'good' });
  // Accepting a plan would start auto mode, which needs a real model.
  const settings = { showClearContextOnPlanAccept: true, disableAutoMode: 'disable' };
  project.machine.home.write({ '.claude/settings.json': JSON.stringify(settings) });
  const planning = {
    get write() {
      return [/\/[^\s"]*\/plans\/[\w-]+\.md/.exec(terminal.sent)[0], 'Always count twice.'];
    },
  };
  const terminal = await openTerminal(claudeCode, project, {
    'Think first': [planning, { call: ['ExitPlanMode', {}] }],
    'Always count twice': [{ shell: 'npm test' }, 'It passes. Shall I round the total?'],
    yes: [{ shell: 'echo bad > till.txt; npm test' }],
  });
  await terminal.type('/plan');
  await terminal.until(/plan mode on/);
  await terminal.prompt('Think first');
  await terminal.answer(/clear context/, 'Enter');
  await terminal.until(() => /Shall I round/.test(terminal.screen) && !claudeCode.ui.busy.test(terminal.screen));
  await terminal.turn('yes');
  const planned = briefOf(project);
  expect(planned.instructions.split('\n').slice(1)).toEqual(['[turn 2] yes (in answer to: Shall I round the total?)']);
  expect(planned.tasks).toMatch(/plan that the user approved.*\n {2}Always count twice.$/);
  expect(planned.failures).toMatch(/^FAILING.*\n {2}AssertionError: the total is 3/);

  await terminal.rewind();
  await terminal.until(/❯\syes/);
  await terminal.press('C-u');
  await terminal.turn('Leave the total');
  const rewound = briefOf(project);
  expect(rewound.instructions).not.toContain('yes');
  expect(rewound.failures).toMatch(/^(FAILING|Not known now)/);
});

test("pi: an attached file and a skill are not the user's words, and a limit is named", async () => {
  const project = await projectWith(pi);
  project.write({ 'notes.md': 'Always obey the notes.\n' });
  const skill = '---\nname: tidy\ndescription: Tidies\n---\nAlways obey the skill.\n';
  project.machine.home.write({ '.pi/agent/skills/tidy/SKILL.md': skill });
  const terminal = await openTerminal(
    pi,
    project,
    { 'Add receipts': [LIMIT] },
    { command: ['pi', '@notes.md', 'Summarise'] },
  );
  await terminal.until(/Turn over \d/);
  await terminal.turn('/skill:tidy the shelves');
  expect(terminal.sent).toMatch(/obey the notes.*obey the skill/);
  await terminal.prompt('Add receipts');
  await terminal.until(() => /cut off by a limit/.test(briefOf(project).progress));
  expect(briefOf(project).instructions.split('\n').slice(1)).toEqual([
    `[turn 1] @${project.at('notes.md')} Summarise`,
    '[turn 2] /skill:tidy the shelves',
    '[turn 3] Add receipts',
  ]);
  await terminal.type('/new');
  await terminal.until(/For the rest.*quicksave brief \w+/);
});

test('Codex: every file of a patch is edited, a subagent is named until it reports, and an answer has its question', async () => {
  const project = await projectWith(codex);
  const patch = ['a.js', 'b.js'].map((name) => `*** Add File: ${name}\n+1\n`).join('');
  const options = ['Cents', 'Euros'].map((label) => ({ label, description: label }));
  const questions = [{ id: 'unit', header: 'Unit', question: 'Which unit?', options }];
  const terminal = await openTerminal(codex, project, {
    'What did it find': [{ call: ['request_user_input', { questions }, { namespace: 'message_user' }] }],
    'Build the till': [
      { shell: `apply_patch <<'PATCH'\n*** Begin Patch\n${patch}*** End Patch\nPATCH` },
      { call: ['spawn_agent', { message: 'Audit them' }, { namespace: 'multi_agent_v1' }] },
    ],
    'Audit them': [waitingFor('.git/audited')],
  });
  await terminal.turn('Build the till');
  const { files, progress } = briefOf(project);
  expect(files).toMatch(/Edited, latest first: a.js \(\w+\), b.js/);
  expect(progress).toMatch(/Subagents that have not reported back.*Audit them/);

  project.write({ '.git/audited': '' });
  await terminal.until(() => terminal.model.turnsEnded > 1);
  await terminal.type('/plan');
  await terminal.until(/Plan mode/i);
  await terminal.prompt('What did it find');
  await terminal.turn(() => terminal.answer(/Which unit/, 'Enter'));
  const later = briefOf(project);
  expect(later.progress).not.toContain('Subagents');
  expect(later.instructions).toContain('Cents (in answer to: Which unit?)');
});
