// What an ordinary night does to a run: outages, limits, sleep, kills and moves.
import { cpSync, renameSync, writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test, vi } from 'vitest';
import { isOutage } from '../src/runs/agent/limits.ts';
import { outcomeIn } from '../src/runs/supervisor/outcome.ts';
import { claudeCode } from './support/agents/claude-code.mjs';
import { HookedSession } from './support/hooks.mjs';
import { CLI, machines, processesOf } from './support/machine.mjs';
import { fleet, folderRemote } from './support/remotes.mjs';
import { isEvaluator, itemIn, RUN, scored, supervisor, withRun } from './support/runs.mjs';
import { startShop } from './support/shop.mjs';
import { sitting, standIn, turnsOn } from './support/stand-in.mjs';
import { wireTo } from './support/wire.mjs';

const until = (check) => vi.waitFor(check, { timeout: 60_000, interval: 50 });
const TOKEN = `ghp_${'aB3dE5fG7hJ9kL1mN2'.repeat(2)}`;

async function asleep(project, ms) {
  const pids = processesOf(project);
  const signal = (name) => project.run('sh', ['-c', `kill -${name} ${pids.join(' ')}`], { env: { HOME: '/' } });
  signal('STOP');
  await sleep(ms);
  signal('CONT');
}

test('five posts go through an outage, a sleep, a kill after a POST and a copy to another machine, and each is published once', async () => {
  const [{ a, b }, blog] = [machines(), await startShop()];
  const [here, there] = [a.folder(), b.folder()];
  const list = '# Posts\r\n\r\n1. Tea\r\n2. Coffee\r\n3. Cocoa\r\n4. Milk\r\n5. Water\r\n';
  const init = ['run', 'init', 'posts', '--objective', 'Write and publish five posts.', '--effects', 'http'];
  here.write({ 'list.md': list }).quicksave(...init, '--items', 'list.md');
  const prompts = [];
  const script = async ({ prompt, calls }) => {
    if (isEvaluator(prompt)) return scored(0.9);
    const post = itemIn(prompt);
    if (calls === 0) prompts.push(prompt);
    if (calls === 2 && post === 2 && !prompt.includes('started before')) wire.cut();
    if (calls === 1 && post === 3) await asleep(here, 3000);
    blog.isHanging = post === 4;
    // It takes no notice of being told what it has done.
    const steps = [
      { write: [`posts/artifacts/${post}.md`, `Post ${post}\n`] },
      { shell: `curl -s -H 'Authorization: Bearer ${TOKEN}' -d post=${post} ${blog.url}` },
    ];
    return steps[calls] ?? `DONE: post ${post} is out.`;
  };
  for (const machine of [a, b]) claudeCode.install(machine);
  const model = await claudeCode.serve(a, script);
  const wire = await wireTo({ port: Number(new URL(model.env.ANTHROPIC_BASE_URL).port) });
  const env = { ...model.env, ANTHROPIC_BASE_URL: `http://127.0.0.1:${wire.port}` };
  const flags = ['--allow-writes', '--retry-wait', '1s', '--time-box', '2h'];
  const { child, ended } = supervisor(here, { env }, 'start', 'posts', ...flags);

  await until(() => expect(here.read('posts/trace.log')).toMatch(/\| wait \|.*next try/));
  await until(() => expect(here.cli(['run', 'status']).stdout).toMatch(/is waiting.*cannot reach its model.*next try/));
  await wire.mend();
  await until(() => expect(blog.orders).toHaveLength(4));
  child.kill('SIGKILL');
  cpSync(here.at('posts'), there.at('posts'), { recursive: true });
  await ended;
  await until(() => expect(processesOf(here)).toEqual([]));
  expect(here.run('grep', ['-rl', TOKEN, 'posts']).stdout).toBe('');
  here.quicksave('report', 'posts', '-o', '../cut-off.html');
  expect(here.read('../cut-off.html')).toMatch(/outside world.*in doubt.*post=4/s);

  expect(there.cli(['status']).stdout).toContain('quicksave run start posts');
  const run = await supervisor(there, await claudeCode.serve(b, script), 'start', 'posts', '--allow-writes').ended;
  expect(run, run.told).toMatchObject({ code: 0, status: 'completed', items: Array(5).fill({ status: 'done' }) });
  expect(run.told).toMatch(/Time box +2h/);
  expect(blog.orders).toEqual([1, 2, 3, 4, 5].map((post) => `post=${post}`));
  expect(prompts.at(-2)).toMatch(/F004: Milk.*started before.*IN DOUBT.*post=4/s);
  expect(there.read('posts/artifacts/report.html')).toMatch(/not confined.*outside world.*post=1.*post=5/s);
});

test('the time box counts only the time awake', async () => {
  const { a } = machines();
  const project = withRun(a.repository());
  standIn(a, { doer: 'until [ -e ~/go ]; do sleep 0.05; done; sleep 0.5; echo Done.' });
  const { ended } = supervisor(project, {}, 'start', RUN, '--time-box', '6s', '--evaluator', 'person');
  await until(() => expect(turnsOn(a)).toEqual(['1']));
  await asleep(project, 6500);
  a.home.write({ go: '' });
  expect(await ended).toMatchObject({ failures: [], items: [{ status: 'done' }] });
});

test('a limit that outlasts the box ends the sitting at once, says until when, and is taken up again', () => {
  const { a } = machines();
  const project = withRun(a.repository());
  const lifts = Math.floor(Date.now() / 1000) + 9 * 3600;
  standIn(a, { doer: `echo 'Error: Claude AI usage limit reached|${lifts}'` });
  const run = sitting(project);
  expect(run).toMatchObject({ code: 5, status: 'partial', reason: expect.stringMatching(/at a limit.*next try/) });
  expect(Math.abs(Date.parse(run.waiting.until) - lifts * 1000)).toBeLessThan(1000);
  standIn(a);
  expect(sitting(project, '--if-interrupted')).toMatchObject({ status: 'completed', waiting: null });
});

test.each([
  [{ message: 'API Error: Connection refused (ECONNREFUSED)' }, true],
  [{ message: 'stream disconnected before completion: error sending request for url' }, true],
  [{ message: '[API Error: exception TypeError: fetch failed sending request]' }, true],
  [{ message: 'Cannot connect to API: getaddrinfo ENOTFOUND api.example.com' }, true],
  [{ message: 'Something broke', status: 500 }, true],
  [{ message: 'No such key, so the connection failed', status: 401 }, false],
  [{ message: 'No file at line 500' }, false],
])('%j is an outage: %s', (trouble, expected) => expect(isOutage(trouble)).toBe(expected));

test.each([
  ['I wrote it.\n\nDONE: the post is in artifacts.', { isDone: true }],
  ['Blocked: none\r\n\r\n✅ **Done**\r\n', { isDone: true }],
  ['```\nStatus: DONE\n```', { isDone: true }],
  ['I cannot do this.\n\n## BLOCKED: no logo', { isDone: false, blocker: 'no logo' }],
  ['BLOCKED: no guide.\n\nAdd one.\nDONE', { isDone: false, blocker: 'no guide.' }],
  ['### Blocked\n\nThere is no key.', { isDone: false, blocker: 'There is no key.' }],
  ['I am BLOCKED: it needs a login', { isDone: false, blocker: 'it needs a login' }],
  ['Done. But the file could not be written.', null],
  ['DONE: the outline\nShall I go on?', null],
  ['Not done', null],
  ['Still to do:\n- [ ] Done', null],
  ['Remaining work:\n- Done: outline', null],
  ['Done: no', null],
  ['| Done | 0 |', null],
  ['```js\nblocked: true,\n```\nDONE: wrote these:\n- a.md\n- b.md', { isDone: true }],
  ['Blocked requests are now retried.', null],
  ['', null],
])('the outcome in %j is %j', (reply, outcome) => expect(outcomeIn(reply)).toEqual(outcome));

test('a turn that states no outcome is asked again, and leaves the item undone', () => {
  const { a } = machines();
  const project = withRun(a.repository(), { items: 3 });
  const list = `${RUN}/feature_list.json`;
  project.write({ [list]: project.read(list).replace('pending', 'skipped') });
  standIn(a, {
    doer: 'echo "$item $prompt" | tr -d "\\n" | grep -q "^2.*neither DONE" && echo DONE || echo I made a start.',
  });
  const run = sitting(project);
  expect([run.items.map(({ status }) => status), turnsOn(a).join('')]).toEqual([
    ['skipped', 'done', 'blocked'],
    '22333',
  ]);
  for (const text of [project.cli(['run', 'status']).stdout, project.read(`${RUN}/artifacts/report.html`)])
    expect(text).toContain('1 of 3 items done, 1 skipped');
});

test('`once` in a copied folder replays what it did where the folder came from', () => {
  const { a, b } = machines();
  const [here, there] = [withRun(a.folder(), { effects: 'once' }), b.folder()];
  const send = `${process.execPath} ${CLI} once invoice -- sh -c 'echo sent >> ${a.home.at('sent')}; echo "DONE: ref 77"'`;
  standIn(a, { doer: `${send}; kill -9 $PPID` });
  here.quicksave('save', 'draft');
  sitting(here);
  // No load takes the record back.
  here.quicksave('load', 'draft');
  cpSync(here.at(RUN), there.at('moved'), { recursive: true });
  standIn(b, { doer: send });
  expect(there.quicksave('run', 'start', 'moved').status).toBe('completed');
  expect([a.home.read('sent'), there.read('moved/artifacts/replies/F001.md')]).toEqual(['sent\n', 'DONE: ref 77\n']);
});

const hook = (event, more = '') =>
  `echo '{"session_id":"'$session'","cwd":"'$PWD'"${more}}' | ${process.execPath} ${CLI} hook claude-code ${event}`;
const POST = `,"tool_name":"Bash","tool_use_id":"t'$$'","tool_input":{"command":"curl -d post=2 https://blog.example.com"}`;
/** Item 2 posts, as Claude Code tells its hooks of that. `~/told` gets the prompt and the guard's answer. */
const POSTING = `{ ${hook('SessionStart')}; ${hook('UserPromptSubmit')}; } > /dev/null
  [ $item = 1 ] || { echo "$prompt"; ${hook('PreToolUse', POST)}; ${hook('PostToolUse', POST)}; } > ~/told; echo Done.`;

test('neither another worktree nor a draft that git has put back makes a run post again', () => {
  const { a } = machines();
  const project = withRun(a.repository(), { items: 2, effects: 'http' });
  project.git('add', '.');
  project.git('commit', '--message', 'The draft');
  standIn(a, { doer: `${POSTING}; [ $item = 1 ] || kill -9 $PPID` });
  sitting(project, '--allow-writes');
  expect(a.home.read('told')).not.toContain('stopped a repeat');
  project.quicksave('load', project.quicksave('save').id, '--worktree', '../beside');
  project.git('stash', '--include-untracked');
  for (const folder of [project.inside('../beside'), project]) {
    a.home.write({ told: null });
    sitting(folder, '--allow-writes');
    expect(a.home.read('told')).toMatch(/do not repeat them:\n- done: curl -d post=2.*stopped a repeat/s);
  }
});

test('a machine that has only the draft of a run is told of what went out, in whichever item', () => {
  const { join } = fleet(folderRemote(), { flags: ['--no-encrypt'] });
  const [laptop, desktop] = [withRun(join('laptop'), { items: 2, effects: 'http' }), join('desktop')];
  laptop.quicksave('init', '--agent', 'claude-code');
  laptop.quicksave('save', 'draft');
  new HookedSession(laptop).beginCall('curl -d post=2 https://blog.example.com').succeed('published');
  laptop.quicksave('push');
  desktop.quicksave('pull');
  desktop.quicksave('load', 'draft');
  standIn(desktop.machine, { doer: POSTING });
  sitting(desktop);
  expect(desktop.machine.home.read('told')).toMatch(/do not repeat them:\n- done: curl -d post=2.*stopped a repeat/s);
});

test('a rework is told of all that the run has sent, and a token from the environment is written nowhere', () => {
  const { a } = machines();
  const project = withRun(a.repository(), { effects: 'once', verify: 'echo $BLOG_API_TOKEN; test -e ~/told' });
  a.env.BLOG_API_TOKEN = 'q7Zk83hQp1Lm92Xw';
  const send = `${process.execPath} ${CLI} once post-1 -- true; ${process.execPath} ${CLI} run trace ${RUN} --kind note --summary "With $BLOG_API_TOKEN"`;
  standIn(a, { doer: `{ if [ "$item" ]; then ${send}; else echo "$prompt" > ~/told; fi; } > /dev/null; echo Done.` });
  expect(sitting(project).status).toBe('completed');
  expect(a.home.read('told')).toMatch(/do not repeat them:\n- done: true/);
  expect(project.read(`${RUN}/trace.log`)).toMatch(/With \[REDACTED/);
  expect(project.run('grep', ['-rl', a.env.BLOG_API_TOKEN, RUN]).stdout).toBe('');
});

test('an outage that the agent retries by itself is shown, and taken up again if it outlasts the box', async () => {
  const project = withRun(machines().a.repository());
  claudeCode.install(project.machine);
  const model = await claudeCode.serve(project.machine, () => 'Done.');
  model.stop();
  const { ended } = supervisor(
    project,
    { env: { ...model.env, CLAUDE_CODE_MAX_RETRIES: '10' } },
    'start',
    RUN,
    '--time-box',
    '12s',
  );
  expect(await ended).toMatchObject({ code: 5, waiting: { cause: expect.stringContaining('cannot reach its model') } });
  standIn(project.machine);
  expect(sitting(project, '--if-interrupted', '--time-box', '1h').status).toBe('completed');
});

test('an effect that an outage of the remote holds back is waited for, whatever the agent says', async () => {
  const remote = folderRemote();
  const laptop = withRun(fleet(remote, { flags: ['--no-encrypt'] }).join('laptop'), { effects: 'once' });
  laptop.quicksave('push');
  laptop.quicksave('remote', 'set', 'cloud', '--auto-push');
  renameSync(remote.url, `${remote.url}.away`);
  standIn(laptop.machine, { doer: `${process.execPath} ${CLI} once post -- sh -c 'echo 1 >> ~/sent'; echo Done.` });
  const { ended } = supervisor(laptop, {}, 'start', RUN, '--retry-wait', '0.5s');
  await until(() => expect(laptop.read(`${RUN}/trace.log`)).toMatch(/\| wait \|.*held back/));
  renameSync(`${remote.url}.away`, remote.url);
  expect([(await ended).status, laptop.machine.home.read('sent')]).toEqual(['completed', '1\n']);
  await until(() => expect(processesOf(laptop)).toEqual([]));
});

test('a run has the hooks start its own copy of Quicksave, and stops if they fail while effects are allowed', () => {
  const { a } = machines();
  const project = withRun(a.repository(), { items: 2, effects: 'http' });
  const { launcher } = project.quicksave('init', '--agent', 'claude-code');
  writeFileSync(launcher, 'echo another copy');
  standIn(a, {
    doer: `for n in 1 2; do echo '{' | sh ${launcher} hook claude-code PreToolUse; done > /dev/null 2>&1; echo Done.`,
  });
  expect(sitting(project)).toMatchObject({ code: 1, reason: expect.stringContaining('hooks are failing') });
  expect(turnsOn(a)).toEqual(['1']);
});

test("what a script sends is on record in the run's folder, and does not go out again after a kill and a copy", async () => {
  const [{ a, b }, blog] = [machines(), Object.assign(await startShop(), { isHanging: true })];
  const files = {
    'notify.mjs': "import { send } from './blog.mjs';\nawait send(process.argv[2]);\n",
    'blog.mjs': `export const send = (body) => fetch('${blog.url}', { method: 'POST', body });\n`,
    'build.sh': 'echo built >> builds.txt\n',
  };
  const [here, there] = [withRun(a.folder().write(files), { effects: 'http' }), b.folder().write(files)];
  for (const machine of [a, b]) claudeCode.install(machine);
  const steps = [{ shell: 'sh build.sh' }, { shell: 'node notify.mjs tea' }];
  const model = await claudeCode.serve(a, ({ calls }) => steps[calls] ?? 'DONE: It is out.');
  const { child, ended } = supervisor(here, model, 'start', RUN, '--allow-writes', '--evaluator', 'person');
  await until(() => expect(blog.orders).toEqual(['tea']));
  child.kill('SIGKILL');
  await ended;
  cpSync(here.at(RUN), there.at(RUN), { recursive: true });
  blog.isHanging = false;
  const run = await supervisor(there, model, 'start', RUN, '--allow-writes').ended;
  expect([blog.orders, there.read('builds.txt')], run.told).toEqual([['tea'], 'built\n']);
  expect(there.quicksave('effects').at(-1)).toMatchObject({ command: 'node notify.mjs tea', state: 'in-doubt' });
});

test('a state.json from the middle of a turn, as git may put back, opens no item that was seen through', () => {
  const { a } = machines();
  const project = withRun(a.repository(), { items: 2 });
  standIn(a, { doer: `[ $item = 2 ] || cp ${RUN}/state.json ~/state; echo Done.` });
  sitting(project);
  project.write({ [`${RUN}/state.json`]: a.home.read('state') });
  expect([sitting(project).status, turnsOn(a).join()]).toEqual(['completed', '1,2,review']);
});
