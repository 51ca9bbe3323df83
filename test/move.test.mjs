// The main job, with the real Claude Code.
import { readFileSync, statSync, utimesSync } from 'node:fs';
import { expect, test } from 'vitest';
import { runClaude } from './support/claude-code.mjs';
import { CLI, twoClones } from './support/machine.mjs';
import { blocksOf, thinking, toolCall } from './support/model.mjs';
import { textOfSaveFile } from './support/save-file.mjs';
import { sessionFolder, sessionPath, Transcript } from './support/transcript.mjs';

const bash = (command) => toolCall('Bash', { command });
const thoughtsIn = (request) => request.messages.flatMap(blocksOf).filter(({ type }) => type === 'thinking');

test('a session carries on at another path and home, over the same files', async () => {
  const { here, there } = twoClones({ 'app.js': 'one\ntwo\n', 'old.txt': 'old\n' });
  const thought = thinking(`The project is in ${here.path}.`);
  const first = await runClaude(here, 'Start the kumquat feature', {
    replies: [
      [thought, bash('git switch -qc kumquat && echo lib > lib.js && git add lib.js && git commit -qm lib')],
      toolCall('Read', { file_path: here.at('app.js') }),
      toolCall('Edit', { file_path: here.at('app.js'), old_string: 'one', new_string: 'staged' }),
      bash(
        'git add app.js && echo unstaged >> app.js && rm old.txt && printf "a\\r\\n\\0" > new.bin && chmod +x new.bin',
      ),
      'The feature is half done.',
    ],
  });
  const second = await runClaude(here, 'Write the notes', {
    resume: ['claude', '--resume', first.sessionId],
    replies: [toolCall('Write', { file_path: here.at('docs/notes.md'), content: 'notes\n' }), 'Notes written.'],
  });
  expect(second.ok, second.output).toBe(true);
  const state = here.state();
  expect(state.status).toMatch(/1 MM .* app\.js\n1 \.D .* old\.txt\n\? docs\/notes\.md\n\? new\.bin/);

  expect(here.quicksave('save').session).toEqual({ agent: 'claude-code', id: first.sessionId, turns: 2 });
  const file = here.export();
  here.machine.destroy();
  const loaded = there.quicksave('load', file);
  expect(there.state()).toEqual(state);

  const resumed = await runClaude(there, 'Carry on', {
    resume: loaded.resume,
    replies: [bash('pwd > where.txt'), 'Finished.'],
  });
  expect(resumed.rejections).toEqual([]);
  for (const said of [
    'Start the kumquat feature',
    'The feature is half done.',
    'Write the notes',
    'Notes written.',
    there.at('docs/notes.md'),
  ]) {
    expect(resumed.firstSent).toContain(said);
  }
  expect(thoughtsIn(resumed.requests[0])).toEqual([thought]);
  expect(resumed.firstSent.replace(thought.thinking, '')).not.toContain(here.machine.path);
  expect(resumed.firstSent).not.toContain(here.path.replaceAll('/', '-'));
  expect(there.read('where.txt')).toBe(`${there.path}\n`);
});

test('subagents, spilled output, tasks and plans come along, with their secrets redacted', async () => {
  const { here, there } = twoClones({ '.gitignore': '.env\n' });
  const password = 'tr0ub4dor-and-3';
  here.write({ '.env': `DB_PASSWORD=${password}\nPORT=3000\n` });
  const harmless = thinking('Nothing to hide.');
  const first = await runClaude(here, 'Look around', {
    replies: [
      [harmless, bash('cat .env')],
      [thinking(`So the password is ${password}.`), bash('cat .env; seq 1 20000')],
      toolCall('TaskCreate', { subject: 'Ship the quince', description: `log in with ${password}` }),
      toolCall('Agent', {
        description: 'check',
        prompt: 'Check the settings',
        subagent_type: 'general-purpose',
        run_in_background: false,
      }),
    ],
    subagentReplies: [bash('cat .env'), 'Checked.'],
  });
  const planPath = (request) => /\/[^"\s]*\/plans\/[\w-]+\.md/.exec(JSON.stringify(request.messages))[0];
  await runClaude(here, 'Plan it', {
    resume: ['claude', '--resume', first.sessionId],
    mode: 'plan',
    replies: [(request) => toolCall('Write', { file_path: planPath(request), content: `Step one: ${password}` })],
  });

  const file = here.export();
  expect(textOfSaveFile(file)).not.toContain(password);
  here.machine.destroy();
  const loaded = there.quicksave('load', file);
  expect(loaded.missing.map(({ path }) => path)).toEqual(['.env']);
  const restored = Object.entries(there.machine.home.files()).filter(([, text]) =>
    text.includes('REDACTED by Quicksave: DB_PASSWORD'),
  );
  expect(restored.map(([path]) => path).sort()).toEqual(
    [
      /plans\/.*\.md$/,
      /[0-9a-f]\.jsonl$/,
      /subagents\/agent-.*\.jsonl$/,
      /tool-results\/.*\.txt$/,
      /tasks\/.*\/1\.json$/,
    ].map((name) => expect.stringMatching(name)),
  );

  const spilledPath = (request) => /saved to: (\S+\.txt)/.exec(JSON.stringify(request.messages))[1];
  const resumed = await runClaude(there, 'Carry on', {
    resume: loaded.resume,
    replies: [
      (request) => bash(`tail -n 1 ${spilledPath(request)} > last.txt; cat ${planPath(request)} > plan.txt`),
      toolCall('TaskList', {}),
    ],
  });
  expect(resumed.rejections).toEqual([]);
  expect(there.read('last.txt')).toBe('20000\n');
  expect(there.read('plan.txt')).toMatch(/^Step one: \[REDACTED/);
  expect(JSON.stringify(resumed.requests.at(-1).messages.findLast(({ role }) => role === 'user'))).toContain(
    'Ship the quince',
  );
  expect(thoughtsIn(resumed.requests[0])).toEqual([harmless]);
  expect(resumed.firstSent).toContain('PORT=3000');
  expect(resumed.firstSent).toContain('never write this to a file');
});

test('there and back again loses nothing, though both machines have moved on', async () => {
  const { here, there } = twoClones({ 'app.js': '1\n2\n3\n4\n5\n6\n7\n' });
  here.write({ '.env': 'API_TOKEN=abcd1234efgh5678\n' });
  const { sessionId } = await runClaude(here, 'First, on the laptop', {
    replies: [bash('sed -i.bak s/1/one/ app.js && rm app.js.bak'), 'Began.'],
  });
  const outbound = there.quicksave('load', here.export());
  await runClaude(there, 'Then, on the desktop', {
    resume: outbound.resume,
    replies: [bash('echo desktop >> app.js'), 'Went on.'],
  });
  await runClaude(here, 'Meanwhile, on the laptop', {
    resume: ['claude', '--resume', sessionId],
    replies: [bash('sed -i.bak s/3/three/ app.js && mv app.js.bak mine.txt')],
  });
  const [file, ownTranscript] = [there.export(), readFileSync(sessionPath(here, sessionId))];

  expect(here.failure('load', file)).toMatchObject({ exit: 3, paths: ['app.js', 'mine.txt'] });
  const back = here.quicksave('load', file, '--merge');
  expect(here.read('app.js')).toBe('one\n2\nthree\n4\n5\n6\n7\ndesktop\n');
  expect(Object.keys(here.files()).sort()).toEqual(['.env', 'app.js', 'mine.txt']);
  expect(back.save.parents).toHaveLength(2);
  expect(readFileSync(sessionPath(here, sessionId)).equals(ownTranscript)).toBe(true);

  const resumed = await runClaude(here, 'Carry on', { resume: back.resume });
  expect(resumed.firstSent).toMatch(/First, on the laptop.*Then, on the desktop/);
  expect(resumed.firstSent).not.toContain('Meanwhile');
});

test('a compacted session resumes from its summary', async () => {
  const { here, there } = twoClones();
  const { sessionId } = await runClaude(here, 'An early prompt', { replies: ['An early reply.'] });
  const resume = ['claude', '--resume', sessionId];
  await runClaude(here, 'A later prompt', { resume, replies: ['A later reply.'] });
  await runClaude(here, '/compact', { resume, replies: ['<summary>We were peeling medlars.</summary>'] });

  const loaded = there.quicksave('load', here.export());
  const { turns, boundaries } = there.quicksave('sessions', 'show');
  expect(turns.map(({ prompt }) => prompt)).toEqual(['An early prompt', 'A later prompt']);
  expect(boundaries).toMatchObject([{ afterTurn: 2, trigger: 'manual', summary: expect.stringContaining('medlars') }]);
  const { firstSent } = await runClaude(there, 'Carry on', { resume: loaded.resume });
  expect(firstSent).toMatch(/medlars.*A later reply/);
  expect(firstSent).not.toContain('An early prompt');
});

test('the agent can save from inside a turn, and the open call is not run again', async () => {
  const { here, there } = twoClones();
  const file = here.machine.folder('..').at('mid.qsave');
  const later = new Date('2100-01-01');
  utimesSync(new Transcript(here).turn('A session that looks more recent').path, later, later);
  // The agent writes its transcript in batches, so the call waits to appear in it.
  const written = `grep -qs runs.txt ${sessionFolder(here)}/*.jsonl`;
  here.machine.home.write({ 'save.sh': `until ${written}; do sleep 0.1; done; node ${CLI} export -o ${file}` });
  const command = `echo ran >> runs.txt; sh ${here.machine.home.at('save.sh')}`;
  const { sessionId } = await runClaude(here, 'Save yourself', { replies: [bash(command)] });

  const loaded = there.quicksave('load', file);
  expect(loaded.save).toMatchObject({ marks: ['mid-call'], session: { id: sessionId } });
  const resumed = await runClaude(there, 'Carry on', { resume: loaded.resume });
  expect(resumed).toMatchObject({ ok: true, rejections: [] });
  expect(resumed.firstSent).toContain('Save yourself');
  expect(there.read('runs.txt')).toBe('ran\n');
});

test.each([
  [
    'two parallel calls with one answered',
    (transcript) => {
      const [one, two] = [bash('touch one'), bash('touch two')];
      transcript.user('Remember the sloes').assistant([one], { id: 'msg_1' }).assistant([two], { id: 'msg_1' });
      transcript.user([{ type: 'tool_result', tool_use_id: one.id, content: '' }]);
    },
  ],
  [
    'a history that starts with a result',
    (transcript) =>
      transcript
        .user([{ type: 'tool_result', tool_use_id: 'toolu_gone', content: 'x' }])
        .assistant('So.')
        .turn('Remember the sloes'),
  ],
  [
    'reasoning as the last block',
    (transcript) =>
      transcript
        .turn('Remember the sloes')
        .user('Think')
        .assistant([thinking('Hm.')], { model: 'claude-opus-5-6' }),
  ],
  [
    'a torn line and a run of NUL bytes',
    (transcript) =>
      transcript.turn('Remember the sloes').raw('{"type":"user","mess\n\0\0\0\0\n').turn('More').raw('{"type":"assi'),
  ],
])('a transcript with %s is accepted by the model after a move', async (_, write) => {
  const { here, there } = twoClones();
  write(new Transcript(here));
  const resumed = await runClaude(there, 'Carry on', { resume: there.quicksave('load', here.export()).resume });
  expect(resumed).toMatchObject({ ok: true, rejections: [] });
  expect(resumed.firstSent).toContain('Remember the sloes');
  expect(Object.keys(there.files())).toEqual(['README.md']);
});

test('reasoning without a signature is kept, pointed out, and survived', async () => {
  const { here, there } = twoClones();
  new Transcript(here)
    .user('Remember the sloes')
    .assistant([thinking('Hm.', ''), { type: 'text', text: 'Yes.' }], { model: 'claude-opus-5-6' });
  const loaded = there.quicksave('load', here.export());
  expect(loaded.warnings).toEqual([expect.stringContaining('1 reasoning block with no signature')]);
  const resumed = await runClaude(there, 'Carry on', { resume: loaded.resume });
  expect(resumed.ok, resumed.output).toBe(true);
  expect(resumed.lastSent).toContain('Remember the sloes');
});

test('a session from a subfolder with a very long path is found by the agent after a move', async () => {
  const { here, there } = twoClones();
  const subfolder = `packages/${'long-name-'.repeat(20)}`;
  here.write({ [`${subfolder}/index.js`]: '' });
  const { sessionId } = await runClaude(here.inside(subfolder), 'Remember the sloes');
  const loaded = there.quicksave('load', here.export());
  expect(loaded.resumeIn).toBe(there.at(subfolder));
  const resumed = await runClaude(there.inside(subfolder), 'Carry on', { resume: ['claude', '--continue'] });
  expect(resumed.sessionId).toBe(sessionId);
});

test('an old transcript that the agent has deleted comes back, with a time that keeps it safe', async () => {
  const { here } = twoClones();
  const { sessionId } = await runClaude(here, 'Remember the sloes');
  const path = sessionPath(here, sessionId);
  const [original, longAgo] = [readFileSync(path), new Date(Date.now() - 35 * 24 * 3600_000)];
  utimesSync(path, longAgo, longAgo);
  here.quicksave('save');
  here.machine.home.write({ '.claude': null });

  const loaded = here.quicksave('load');
  expect(readFileSync(path).equals(original)).toBe(true);
  expect(statSync(path).mtimeMs).toBeGreaterThan(Date.now() - 24 * 3600_000);
  expect((await runClaude(here, 'Carry on', { resume: loaded.resume })).firstSent).toContain('Remember the sloes');
});

test('the conversation goes on where the model ties its reasoning to the old paths', async () => {
  const { here, there } = twoClones();
  await runClaude(here, 'Remember the sloes', {
    replies: [
      [thinking('Sloes.'), bash('pwd')],
      [thinking('Done.'), 'Noted.'],
    ],
  });
  const { resume } = there.quicksave('load', here.export());
  const refusal =
    'messages.1.content.0: Invalid `signature` in `thinking` block. The block is bound to a different conversation.';
  const reject = (request) => (thoughtsIn(request).length > 0 ? refusal : null);

  const first = await runClaude(there, 'Carry on', { resume, reject, replies: [bash('touch went-on')] });
  expect([first.ok, first.rejections, there.read('went-on')]).toEqual([true, [refusal], '']);
  const second = await runClaude(there, 'And on', { resume, reject });
  expect([second.ok, second.rejections]).toEqual([true, []]);
  expect(second.firstSent).toMatch(/Remember the sloes.*Noted.*Carry on/);
});
