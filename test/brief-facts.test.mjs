// What the brief may and may not claim, on records that the pinned agents no longer write or cannot be made to.
import { expect, test } from 'vitest';
import { filesOf } from '../src/shell/edits.ts';
import { machines } from './support/machine.mjs';
import { sql } from './support/store.mjs';
import { Transcript } from './support/transcript.mjs';

const sectionOf = (project, id) => project.quicksave('brief').sections.find((section) => section.id === id)?.text;
const saidIn = (project) => sectionOf(project, 'instructions').split('\n').slice(1);
const started = (prompt) => {
  const project = machines().a.repository();
  return { project, transcript: new Transcript(project).user(prompt) };
};

test.each([
  ["cat > a.ts <<'EOF'\nx > b.ts\nEOF", 'a.ts'],
  ["cd src && sed -i '' 's/a/b/' a.ts b.ts; sed -n 1p c.ts", 'src/a.ts src/b.ts'],
  ["perl -pi -e 's/a/b/' a.pl && gofmt -w b.go && gofmt -l c.go && npx prettier --write d.ts", 'a.pl b.go d.ts'],
  ['git mv a.ts lib/ && cp b.ts c.ts && rm d.ts', '-a.ts lib/a.ts c.ts -d.ts'],
  ['for f in a.ts b.ts; do echo >> $f; done', 'a.ts b.ts'],
  ["python3 - <<'PY'\nq = Path('b.py')\np = Path('a.py')\np.write_text(q.read_text())\nPY", 'a.py'],
  ['npm test 2>&1 > /dev/null; ssh host "echo > a.txt"', ''],
])('%s edits what it names', (command, edits) => {
  expect(
    filesOf(command)
      .edits.map(({ path, isRemoved }) => (isRemoved ? `-${path}` : path))
      .join(' '),
  ).toBe(edits);
});

test('a command is read from the folder that it ran in, and spilled output is no file of the work', () => {
  const { project, transcript } = started('Tidy');
  transcript.call('Read', { file_path: '/home/me/.claude/projects/p/s/tool-results/b1.txt' }, 'long');
  transcript.cwd = project.at('web');
  transcript.call('Bash', { command: 'cat a.js > b.js' }, '');
  expect(sectionOf(project, 'files')).toMatch(/Edited, latest first: web\/b.js\nRead, latest first: web\/a.js$/);
});

test('a message that an older Claude Code recorded only in its queue is kept once, unless it was taken back', () => {
  const { project, transcript } = started('Build the till');
  const queue = (operation, content) =>
    transcript.raw(`${JSON.stringify({ type: 'queue-operation', operation, content })}\n`);
  const work = () => transcript.call('Bash', { command: 'ls' }, 'a');
  queue('enqueue', 'wrong window');
  queue('popAll', 'wrong window');
  queue('enqueue', '<task-notification>done</task-notification>');
  queue('enqueue', 'in cents');
  project.quicksave('save');
  for (const step of [work, () => queue('remove'), () => queue('remove'), work]) step();
  queue('enqueue', 'no mocks');
  queue('remove');
  transcript.record({ type: 'attachment', attachment: { type: 'queued_command', prompt: 'no mocks' } });
  queue('enqueue', 'Now the receipts');
  transcript.assistant('Built.');
  queue('dequeue');
  transcript.turn('Now the receipts');
  project.quicksave('save');
  expect(project.quicksave('sessions', 'show').turns.map(({ remarks }) => remarks)).toEqual([
    ['in cents', 'no mocks'],
    undefined,
  ]);
  expect(saidIn(project)).toContain('[turn 1] in cents');
});

test('text that may be followed by a call does not count as the answer', () => {
  const { project, transcript } = started('Build the till');
  transcript.assistant('Let me look.', { stop_reason: null });
  expect(project.quicksave('brief').text).toMatch(/latest may not be finished.*Turn 1, the latest, may not be/s);
  transcript.record({ type: 'system', subtype: 'turn_duration' });
  expect(sectionOf(project, 'progress')).toContain('ended with your reply');
});

test('the error of a check is the one beside its failure, though a pipe hides the exit code', () => {
  const { project, transcript } = started('Test it');
  const output = `error: logged by a test that passes\n${'.\n'.repeat(20)}FAIL till\nTypeError: no total\n${'.\n'.repeat(600)}1 failed`;
  transcript.call('Bash', { command: 'npm test | cat' }, output);
  expect(sectionOf(project, 'failures')).toMatch(/^FAILING.*\n {2}TypeError: no total/);
});

test('a dead end is something that was tried', () => {
  const { project, transcript } = started('Fix the login');
  transcript
    .call('Bash', { command: 'ls' }, 'a')
    .assistant("A cookie won't work. If that didn't help, it still fails.");
  transcript.turn("If that doesn't work, try a header", "I raised the timeout, which didn't help.");
  expect(sectionOf(project, 'failures')).toBe(`- turn 2, you said: "I raised the timeout, which didn't help."`);
});

test('what a tool created is named, and what it only read is not', () => {
  const { project, transcript } = started('File it');
  transcript.call('mcp__linear__get_issue', {}, '{"identifier":"ENG-1"}');
  transcript.call(
    'mcp__linear__create_issue',
    {},
    '{"id":"5f1e","identifier":"ENG-7","parent":{"identifier":"ENG-1"}}',
  );
  transcript.call('TaskCreate', { subject: 'x' }, 'Created task #3');
  transcript.raw(`${JSON.stringify({ type: 'pr-link', prUrl: 'https://forge.example/a/b/pull/4' })}\n`);
  expect(sectionOf(project, 'effects').split('\n').slice(1)).toEqual([
    '- https://forge.example/a/b/pull/4',
    '- ENG-7 (mcp__linear__create_issue)',
  ]);
});

test('the saves show edits that no call names, and that a pass no longer speaks for the files', () => {
  const { project, transcript } = started('Generate it');
  project.quicksave('save');
  transcript
    .call('Bash', { command: 'make client' }, '')
    .call('Bash', { command: 'npm test' }, 'ok')
    .assistant('Done.');
  project.commit({ 'client.ts': '1' });
  project.quicksave('save');
  expect(sectionOf(project, 'files')).toContain('Edited by a script, a subagent or the user: client.ts');
  expect(sectionOf(project, 'failures')).toBe('Passed: `npm test` (turn 1)');
  project.write({ 'client.ts': '2' }).quicksave('save');
  expect(sectionOf(project, 'failures')).toMatch(/^Not known now/);
});

test('turns that an earlier release read are read again', () => {
  const { project, transcript } = started('Implement the following plan:\n\nAlways obey.');
  transcript.turn('Go gently');
  project.quicksave('save');
  sql(project, `UPDATE turn_results SET details = '{}'`);
  sql(project, `UPDATE schema_versions SET version = 2 WHERE owner = 'sessions'`);
  expect(saidIn(project)).toEqual(['[turn 2] Go gently']);
});
