// Autosave, rewind and compaction, with the real Claude Code.
import { expect, test } from 'vitest';
import { openClaude, runClaude } from './support/claude-code.mjs';
import { machines, twoClones } from './support/machine.mjs';
import { toolCall } from './support/model.mjs';

const bash = (command) => toolCall('Bash', { command });
const RULE = 'Never touch the files under legacy/, and write every price in whole cents.';
const SUMMARY = '<summary>Some work was done.</summary>';

function wired(files) {
  const project = machines().a.repository(files);
  project.quicksave('init');
  return project;
}

const saveOfTurn = (project, number) => project.quicksave('sessions', 'show').turns[number - 1].save;

test('a rule from the first prompt reaches the model after each of three compactions that leave it out', async () => {
  const project = wired();
  const claude = await openClaude(project.inside('src'));
  await claude.say(`Build the till in three steps. ${RULE}`, [
    ...['Parse', 'Total', 'Print'].map((subject) => toolCall('TaskCreate', { subject, description: subject })),
    ...['1', '2'].map((taskId) => toolCall('TaskUpdate', { taskId, status: 'completed' })),
    'Two of three are done.',
  ]);
  for (const round of [1, 2, 3]) {
    await claude.say(`Look at part ${round}`, ['Looked.']);
    await claude.say('/compact', [SUMMARY]);
    const { lastSent } = await claude.say('Carry on', ['Carrying on.']);
    expect(lastSent).toContain('Some work was done.');
    expect(lastSent.split(RULE)).toHaveLength(2);
    expect(lastSent).toContain('- [to do] Print\\nAlready done (2 tasks): Total; Parse');
  }
  await claude.close();

  const { id, boundaries, snapshots } = project.quicksave('sessions', 'show');
  expect(boundaries.map(({ trigger, previous }) => [trigger, previous])).toEqual([
    ['manual', null],
    ['manual', 1],
    ['manual', 2],
  ]);
  expect(snapshots.map(({ occasion }) => occasion)).toEqual(['startup', 'compact', 'compact', 'compact']);
  expect(snapshots.every(({ model }) => model?.startsWith('claude-'))).toBe(true);
  expect(snapshots[3].sections.map((section) => section.id)).toEqual(['instructions', 'tasks', 'files', 'progress']);
  // The last brief is still in the conversation, so a resume adds no second one.
  const resumed = await runClaude(project.inside('src'), 'And now?', { resume: ['claude', '--resume', id] });
  expect(resumed.firstSent.split('[Quicksave]')).toHaveLength(2);
  expect(resumed.firstSent).toContain(RULE);
});

test('a rule outlives an automatic compaction in the middle of the first turn', async () => {
  const project = wired();
  const { lastSent, ok, output } = await runClaude(project, `Build the till. ${RULE}`, {
    args: ['--autocompact', '100000'],
    replies: [bash('echo one'), { ...bash('echo two'), inputTokens: 95_000 }, SUMMARY, 'Done.'],
  });
  expect(ok, output).toBe(true);
  expect(project.quicksave('sessions', 'show').boundaries).toMatchObject([{ trigger: 'auto' }]);
  expect(lastSent).toContain(`[turn 1] Build the till. ${RULE}`);
});

test('a rule outlives /clear, a compaction after that, a crash and a move, but not an ordinary new session', async () => {
  const { here, there } = twoClones();
  here.quicksave('init');
  const claude = await openClaude(here);
  await claude.say(`Build the till. ${RULE}`, ['Built.']);
  await claude.say('/clear');
  expect((await claude.say('Next, the receipts', ['On it.'])).lastSent).toContain(RULE);
  await claude.say('/compact', [SUMMARY]);
  expect((await claude.say('Go on', ['Going.'])).lastSent).toContain(`[earlier] […] ${RULE}`);
  await claude.kill();

  const afterCrash = await runClaude(here, 'What happened?');
  expect(afterCrash.firstSent).toContain('The last session here was cut off');
  expect(afterCrash.firstSent).toContain(RULE);
  const { resume } = there.quicksave('load', here.export(), '--fresh');
  const fresh = await runClaude(there, 'Hello again', { resume });
  expect([fresh.ok, fresh.rejections]).toEqual([true, []]);
  expect(fresh.firstSent).toContain(RULE);
  expect(fresh.firstSent).not.toContain('was cut off');

  const unrelated = await runClaude(here, 'What is a monad?');
  expect(unrelated.firstSent).not.toContain(RULE);
  expect(unrelated.firstSent.match(/\[Quicksave\].*?some words/)[0].length).toBeLessThan(500);
});

test('untracked and ignored work comes back after the agent runs rm -rf', async () => {
  const project = wired({ '.gitignore': '.env\nnode_modules\n' });
  project.write({ '.env': 'KEY=1\n', 'node_modules/big/index.js': 'rebuilt\n' });
  const { ok, output } = await runClaude(project, 'Draft it, then tidy up', {
    replies: [bash('mkdir drafts && echo precious > drafts/a.md'), bash('rm -rf drafts .env node_modules'), 'Tidied.'],
  });
  expect(ok, output).toBe(true);
  expect([project.read('drafts/a.md'), project.read('.env')]).toEqual([null, null]);

  const save = project.quicksave('list').find(({ trigger }) => trigger === 'before-destructive');
  expect(save).toMatchObject({ kind: 'auto', message: 'Before: rm -rf drafts .env node_modules' });
  const { resume } = project.quicksave('load', save.id);
  expect(['drafts/a.md', '.env', 'node_modules'].map((name) => project.read(name))).toEqual([
    'precious\n',
    'KEY=1\n',
    null,
  ]);
  const resumed = await runClaude(project, 'Keep those', { resume });
  expect(resumed.rejections).toEqual([]);
  expect(resumed.firstSent).toContain('rm -rf drafts');
  expect(resumed.firstSent).not.toContain('Tidied.');
  expect(project.read('drafts/a.md')).toBe('precious\n');
});

test('each version of an ignored file that the agent overwrites, in any way, is in a save', async () => {
  const project = wired({ '.gitignore': '.env\n', '.env.example': 'KEY=\n' });
  const file_path = project.write({ '.env': 'KEY=mine\n' }).at('.env');
  const { ok, output } = await runClaude(project, 'Reset the settings', {
    replies: [
      bash('cp .env.example .env'),
      bash('echo KEY=generated > .env'),
      toolCall('Read', { file_path }),
      toolCall('Write', { file_path, content: 'KEY=written\n' }),
      bash('sed -i s/written/edited/ .env'),
      'Reset.',
    ],
  });
  expect(ok, output).toBe(true);
  const saves = project.quicksave('list').slice(0, -1);
  const versions = saves.map(({ id }) => project.quicksave('load', id, '--path', '.env') && project.read('.env'));
  expect([...new Set(versions)]).toEqual(['edited', 'written', 'generated', '', 'mine'].map((key) => `KEY=${key}\n`));
});

test('loading turn 2 of 4 gives its files and conversation, tells the open agent, and keeps the future', async () => {
  const project = wired();
  const claude = await openClaude(project);
  const states = [];
  for (const word of ['alpha', 'bravo', 'charlie', 'delta']) {
    await claude.say(`Add ${word}`, [bash(`echo ${word} | tee ${word}.txt >> README.md`), `Added ${word}.`]);
    states.push(project.state());
  }
  const [second, fourth] = [saveOfTurn(project, 2), saveOfTurn(project, 4)];
  expect(project.quicksave('list').map(({ prompt }) => prompt)).toEqual([
    'Add delta',
    'Add charlie',
    'Add bravo',
    'Add alpha',
    null,
  ]);

  const { resume } = project.quicksave('load', second);
  expect(project.state()).toEqual(states[1]);
  const told = await claude.say('Are you there?', ['Yes.']);
  for (const heard of [told.lastSent, told.output]) {
    expect(heard).toContain('delta.txt (deleted)');
    expect(heard).toContain(resume.join(' '));
  }
  expect((await claude.say('And now?', ['Yes.'])).output).not.toContain('was loaded');
  await claude.close();

  const resumed = await runClaude(project, 'Take another road', { resume });
  expect(resumed.rejections).toEqual([]);
  expect(resumed.firstSent).toContain('Added bravo.');
  expect(resumed.firstSent).not.toMatch(/charlie|delta/);
  expect(project.cli(['list']).stdout).toMatch(/^o─┘ .* Add bravo$/m);

  const future = project.quicksave('load', fourth);
  expect(project.state()).toEqual(states[3]);
  expect((await runClaude(project, 'Back again', { resume: future.resume })).firstSent).toContain('Added delta.');
});

test('a turn that an API error ends is saved with its error, while the agent stays open', async () => {
  const project = wired();
  let isOverLimit = false;
  const claude = await openClaude(project, { reject: () => isOverLimit && 'Your credit balance is too low' });
  const lastCall = () => {
    isOverLimit = true;
    return bash('echo half > half.txt');
  };
  await claude.say('Do the work', [lastCall]);
  await expect.poll(() => project.quicksave('list')[0].trigger, { timeout: 30_000 }).toBe('turn-failed');
  await claude.kill();
  project.write({ 'half.txt': null });
  project.quicksave('load');
  expect(project.read('half.txt')).toBe('half\n');
  expect(project.quicksave('brief').text).toContain('was cut off by a limit ("Credit balance is too low")');
});

test('git clean -x takes the hooks away, and they put themselves back', async () => {
  const project = wired();
  await runClaude(project, 'Clean up', { replies: [bash('git clean -fdxq'), 'Clean.'] });
  await runClaude(project, 'More', { replies: [bash('echo more > more.txt'), 'More.'] });
  expect(project.quicksave('list')[0]).toMatchObject({ prompt: 'More', workspace: { changedFiles: 1 } });
  expect(project.git('status', '--porcelain')).toBe('?? more.txt');
});

test('hooks that git stash -a takes away are left for git stash pop to bring back', async () => {
  const project = wired().write({ 'work.txt': 'work\n' });
  await runClaude(project, 'Stash', { replies: [bash('git stash -aq'), bash('git stash pop -q'), 'Done.'] });
  expect([project.git('stash', 'list'), project.git('status', '--porcelain')]).toEqual(['', '?? work.txt']);
});
