import { describe, expect, test } from 'vitest';
import { HookedSession, useWarmHooks } from './support/hooks.mjs';
import { machines, twoClones } from './support/machine.mjs';
import { textOfSaveFile } from './support/save-file.mjs';
import { sessionPath, Transcript } from './support/transcript.mjs';

useWarmHooks();

// Unless they are given to `run`, commands are announced to the hooks, and never run.
const POST = 'curl -d item=tea https://shop.example/orders';

function started(project = machines().a.repository()) {
  project.quicksave('init');
  const session = new HookedSession(project);
  session.start();
  session.turn('Get ready');
  return { project, session, before: project.quicksave('list')[0].id };
}

/** Loads a save, and opens the session that it gives. */
function resumed(project, ...args) {
  const { session, effectsSince } = project.quicksave('load', ...args);
  const opened = new HookedSession(project, { id: session.id });
  expect(opened.transcript.path).toBe(sessionPath(project, session.id));
  return Object.assign(opened, {
    brief: opened.start('resume').toModel,
    since: effectsSince.map(({ command }) => command),
  });
}

function isStopped(session, ...call) {
  const { ask, deny, succeed } = session.beginCall(...call);
  (ask ? deny : succeed)();
  return ask !== undefined;
}

/** Really runs a command, unless the guard stops it. Gives the state that is recorded. */
function run(session, command) {
  const { ask, deny, succeed, fail } = session.beginCall(command);
  if (ask) return deny() && 'stopped';
  const { code, stdout, stderr } = session.project.run('bash', ['-c', command]);
  if (code === 0) succeed(stdout + stderr);
  else fail(`Exit code ${code}\n${stdout}${stderr}`);
  return session.project.quicksave('effects')[0].state;
}

function sendAndLeave(session, ...commands) {
  session.prompt('Send it');
  for (const command of commands) session.beginCall(command).succeed('sent');
  session.stop();
  session.end();
  return session.project.quicksave('list')[0].id;
}

describe('the ledger', () => {
  test('has a cmdlet of the PowerShell tool, which after a load is not sent again by curl', () => {
    const { project, session, before } = started();
    session.prompt('Send it');
    session.beginCall('irm https://shop.example/orders -Method Post -Body item=tea', 'PowerShell').succeed('sent');
    session.stop();
    session.end();
    expect(project.quicksave('effects')).toMatchObject([{ kind: 'http', state: 'done', result: 'sent' }]);
    expect(isStopped(resumed(project, before), POST)).toBe(true);
  });

  test('has the intent before the call, and the outcome after it', () => {
    const { project, session } = started();
    const stateAfter = (command, end) => {
      const call = session.beginCall(command);
      end(call);
      return project.quicksave('effects')[0].state;
    };
    expect(stateAfter(`${POST}/0`, () => undefined)).toBe('in-doubt');
    expect(stateAfter(`${POST}/1`, (call) => call.succeed())).toBe('done');
    expect(stateAfter(`${POST}/2`, (call) => call.fail('Exit code 7'))).toBe('failed');
    expect(stateAfter(`${POST}/3`, (call) => call.deny())).toBe('failed');
    expect(stateAfter(`${POST}/4`, (call) => call.fail('Exit code 28'))).toBe('in-doubt');
    expect(stateAfter(`${POST}/5 && make`, (call) => call.fail('Exit code 2'))).toBe('in-doubt');
    expect(stateAfter(`${POST}/6 | jq .`, (call) => call.fail('Exit code 5'))).toBe('done');
    expect(stateAfter('git push 2>&1 | tail', (call) => call.succeed('error: failed to push some refs'))).toBe(
      'failed',
    );
    expect(stateAfter('git push origin v2 --tags | tail', (call) => call.succeed('error: failed to push'))).toBe(
      'in-doubt',
    );
    const withHealthCheck = `${POST}/7; curl https://shop.example/health | head`;
    expect(stateAfter(withHealthCheck, (call) => call.succeed('order-1\ncurl: (35) no TLS'))).toBe('done');
    session.beginCall(`echo '${POST}'`).succeed();
    expect(project.quicksave('effects')).toHaveLength(10);
    expect([0, 1, 2, 3].map((number) => isStopped(session, `${POST}/${number}`))).toEqual([true, false, false, false]);
    expect(project.cli(['status']).stdout).toContain(`Find out whether \`${POST}/4\` took effect`);
  });

  test('does not claim an action that may not have run, and stops its repeat only after a rewind', () => {
    const { project, session, before } = started();
    const commands = [`make && ${POST}/1; echo ok`, `if make; then ${POST}/2; fi`, `${POST}/3 &`];
    for (const command of commands)
      expect([isStopped(session, command), isStopped(session, command)]).toEqual([false, false]);
    expect(project.quicksave('effects').map(({ state }) => state)).toEqual(Array(6).fill('in-doubt'));
    session.end();
    const again = resumed(project, before);
    expect(commands.map((command) => isStopped(again, command))).toEqual([true, true, true]);
  });

  test('settles a push by its remote-tracking ref', () => {
    const { here, origin } = twoClones();
    const { session } = started(here);
    const expected = [
      ['false && git push origin HEAD:a; echo ok', 'failed'],
      ['if false; then git push origin HEAD:a; fi', 'failed'],
      ['test -d . && git push -q origin HEAD:a; echo ok', 'done'],
      ['git push origin HEAD:b && false', 'done'],
      ['git push origin HEAD:b && false', 'done'],
      ['false && git push origin HEAD:b; echo ok', 'failed'],
      ['git push -q origin :b && false', 'done'],
      ['git commit -q --amend -m other && git push origin HEAD:a 2> /dev/null | tail', 'failed'],
      ['git push -q origin HEAD:c && timeout 0.1 sleep 9', 'done'],
      ['timeout 0.1 sleep 9 && git push origin HEAD:d', 'in-doubt'],
      ['git tag v1 && git push -q origin v1 && false', 'in-doubt'],
    ];
    expect(expected.map(([command]) => [command, run(session, command)])).toEqual(expected);
    expect(origin.git('for-each-ref', '--format=%(refname:short)').split('\n')).toEqual(['a', 'c', 'main', 'v1']);
  });

  test('is matched by what the brief makes of calls from before init', () => {
    const project = machines().a.repository();
    new Transcript(project)
      .user('Send them')
      .call('Bash', { command: `${POST}/1` }, 'ok')
      .call('Bash', { command: `false && ${POST}/2; echo ok` }, 'ok')
      .call('Bash', { command: 'git push 2>&1 | tail' }, 'error: failed to push some refs')
      .assistant('Done.');
    const { text } = project.quicksave('brief').sections.find(({ id }) => id === 'effects');
    expect(text.match(/^- .*/gm)).toEqual([`- IN DOUBT: ${POST}/2`, `- done: ${POST}/1`]);
  });

  test('names the host of a long address, and the start of an unspaced result, and cuts no word', () => {
    const { session } = started();
    session.prompt('Send them');
    const long = (length) => 'x'.repeat(length);
    session.beginCall(`curl -d a https://me:pw@one.example/${long(200)}`).succeed(long(200));
    const json = `{"id":"ord_1","token":"${long(2000)}"}`;
    const huge = `curl -X PUT https://two.example:8443/?key=${long(5000)}`;
    session.beginCall(huge).fail('Exit code 28');
    session.beginCall(`curl -d '${long(200)}' https://three.example/a`).succeed(json);
    expect(session.beginCall(huge).ask).toContain('curl -X PUT… (PUT two.example:8443)');
    const brief = session.start('compact').toModel;
    expect(brief).toContain('done: curl -d a… (POST one.example) -> (200 characters)');
    expect(brief).toContain('curl -X PUT… (PUT two.example:8443)');
    expect(brief).toContain('done: curl -d… (POST three.example) -> {"id":"ord_1",…');
  });

  test('keeps the recorded result of an effect that is resolved', () => {
    const { project, session } = started();
    session.beginCall(POST).fail('Exit code 28\norder-17 accepted, then timed out');
    const [{ id, result }] = project.quicksave('effects');
    expect(result).toContain('order-17');
    expect(project.quicksave('effects', 'resolve', id, 'done')).toMatchObject([{ state: 'done', result }]);
  });

  test('names its cause when it cannot resolve an effect', () => {
    const { project, session } = started();
    session.beginCall(POST).succeed();
    expect(project.failure('effects', 'resolve', project.quicksave('effects')[0].id, 'failed')).toMatchObject({
      exit: 2,
    });
    expect(project.failure('effects', 'allow', 'ffffffff')).toMatchObject({ exit: 1, code: 'not-found' });
  });

  test('travels redacted, merges by id, and guards a save that is older than its effects', () => {
    const { here, there } = twoClones({ '.gitignore': '.env\n' });
    const { session, before } = started(here.write({ '.env': 'SHOP_PASSWORD=hunter2hunter2\n' }));
    const secretly = `${POST}?pass=hunter2hunter2 -u me:opensesame7 -H 'X-Api-Key: k9d8s7f6g5h4j3'`;
    session.beginCall(`${POST}/doubt`);
    sendAndLeave(session, secretly);
    const file = here.export(before);
    expect(textOfSaveFile(file)).not.toMatch(/hunter2|opensesame|k9d8/);
    expect(textOfSaveFile(here.export(before, '--layers', 'workspace,continuity'))).not.toContain('shop.example');

    there.quicksave('init');
    const moved = resumed(there, file);
    expect(moved.since).toHaveLength(2);
    expect(isStopped(moved, secretly)).toBe(true);
    const doubt = here.quicksave('effects').find(({ state }) => state === 'in-doubt');
    there.quicksave('effects', 'resolve', doubt.id, 'done');
    sendAndLeave(moved, `${POST}/there`);

    here.quicksave('load', there.export());
    const merged = here.quicksave('effects');
    expect(merged.map(({ command, state }) => [command.replace(POST, ''), state])).toEqual([
      ['/there', 'done'],
      [expect.stringContaining('REDACTED'), 'failed'],
      [secretly.replace(POST, ''), 'done'],
      ['/doubt', 'done'],
    ]);
    here.quicksave('load', file, '--replace');
    expect(here.quicksave('effects')).toEqual(merged);
  });
});

describe('the guard', () => {
  test('follows the timeline sideways, forward again, and through /clear', () => {
    const { project, session, before } = started();
    const afterTea = sendAndLeave(session, POST);
    const second = resumed(project, before);
    const afterCoffee = sendAndLeave(second, `${POST}/coffee`);

    const first = resumed(project, afterTea);
    expect(first.since).toEqual([`${POST}/coffee`]);
    expect([isStopped(first, `${POST}/coffee`), isStopped(first, POST)]).toEqual([true, false]);
    first.end();
    const again = resumed(project, afterCoffee);
    expect(again.since).toEqual([POST, POST]);
    again.end('clear');
    const cleared = Object.assign(new HookedSession(project), { agent: again.agent });
    expect(cleared.start('clear').toModel).toContain('NOT undone');
    expect([isStopped(cleared, POST), isStopped(cleared, `${POST}/coffee`)]).toEqual([true, false]);
  });

  test('covers a session left open, a fresh one, and a new one started on the loaded files', () => {
    const { project, session, before } = started();
    session.prompt('Send it');
    session.beginCall(POST).succeed('sent');
    project.write({ 'a.txt': 'a\n' });
    const fresh = resumed(project, before, '--fresh');
    expect(fresh.brief).toBeUndefined();
    expect([isStopped(session, POST), isStopped(fresh, POST)]).toEqual([true, true]);
    session.end();
    fresh.end();

    // The oldest save has no conversation.
    for (const save of [project.quicksave('list').at(-1).id, before]) {
      project.quicksave('load', save);
      const [next, later] = [new HookedSession(project), new HookedSession(project)];
      expect(next.start().toModel).toContain('NOT undone');
      next.prompt('Send it');
      later.start();
      expect([isStopped(next, POST), isStopped(later, POST)]).toEqual([true, false]);
      for (const one of [next, later]) one.end();
    }
  });

  test("lets another machine's migration run on this one's own database, but not on a shared one", () => {
    const { here, there } = twoClones({ '.gitignore': '.env\n' });
    const { session, before } = started(here);
    sendAndLeave(session, 'npm run migrate');
    there.quicksave('init');
    const moved = resumed(there, here.export(before));
    there.write({ '.env': 'DATABASE_URL=postgres://db.shop.example/shop\n' });
    expect(isStopped(moved, 'npm run migrate')).toBe(true);
    there.write({ '.env': 'DATABASE_URL=postgres://localhost/shop\n' });
    expect(isStopped(moved, 'npm run migrate')).toBe(false);
    there.write({ '.env.local/pyvenv.cfg': '', '.env': 'DB_HOST=db.shop.example\n' });
    expect(isStopped(moved, 'npm run migrate')).toBe(true);
    expect(isStopped(resumed(here, before), 'npm run migrate')).toBe(true);
  });

  test('knows a push by its remote, ref and commit', () => {
    const { project, session, before } = started(twoClones().here);
    sendAndLeave(session, 'git push');
    const again = resumed(project, before);
    const stopped = (...commands) => commands.map((command) => isStopped(again, command));
    expect(stopped('git push origin main', 'git -C . push -u origin HEAD:refs/heads/main')).toEqual([true, true]);
    expect(stopped('git push fork main', 'git push origin main:other', 'git commit -am more && git push')).toEqual([
      false,
      false,
      false,
    ]);
    project.commit({ 'tomorrow.txt': 'more\n' });
    expect(stopped('git push')).toEqual([false]);
  });

  test('knows a payload in a file, and MCP tools that write', () => {
    const { project, session } = started();
    const upload = 'curl --data-binary @order.json https://shop.example/orders';
    const message = ['', 'mcp__slack__post_message', { channel: 'ops', text: 'Shipped' }];
    session.turn('Draft', { 'order.json': '{"item":"tea"}' });
    const [{ id }] = project.quicksave('list');
    session.beginCall(...message).succeed();
    session.beginCall('', 'mcp__slack__list_channels', {}).succeed();
    sendAndLeave(session, upload);

    const again = resumed(project, id);
    expect(again.since).toHaveLength(2);
    expect([isStopped(again, ...message), isStopped(again, upload)]).toEqual([true, true]);
    project.write({ 'order.json': '{"item":"coffee"}' });
    expect(isStopped(again, upload)).toBe(false);
    expect(isStopped(again, '', message[1], { channel: 'ops', text: 'Rolled back' })).toBe(false);
  });

  test('knows a commit that the call makes by the files that go into it', () => {
    const { project, session, before } = started(twoClones().here);
    const ship = 'git add -A && git commit -qm wip && git push -qf origin HEAD:feature';
    const shipOwn = (text) => `echo ${text} > b.txt && ${ship}-b`;
    session.prompt('Ship it');
    project.write({ 'a.txt': 'first\n' });
    expect(run(session, ship)).toBe('done');
    session.stop();
    session.end();

    const again = resumed(project, before);
    project.write({ 'a.txt': 'first\n' });
    expect(run(again, ship)).toBe('stopped');
    project.write({ 'a.txt': 'other\n' });
    expect(run(again, ship)).toBe('done');
    again.beginCall(shipOwn('one'));
    expect([isStopped(again, shipOwn('one')), isStopped(again, shipOwn('two'))]).toEqual([true, false]);
  });

  test('knows a body that the same command writes', () => {
    const { project, session, before } = started(machines().a.repository({ '.gitignore': '*.json\n' }));
    const send = (name) => `curl -d @${name}.json https://shop.example/${name}`;
    const echoed = (body) => `echo '${body}' > a.json; ${send('a')}`;
    const heredoc = (body) => `cat > b.json <<EOF\n${body}\nEOF\n${send('b')}; rm b.json`;
    const unseen = `./make-order && ${send('c')}`;
    session.prompt('Send them');
    for (const [command, files] of [
      [echoed('{"a":1}'), { 'a.json': '{"a":1}\n' }],
      [heredoc('{"b":1}'), {}],
      [unseen, { 'c.json': 'made\n' }],
    ]) {
      const call = session.beginCall(command);
      project.write(files);
      call.succeed();
    }
    sendAndLeave(session);

    const again = resumed(project, before);
    const same = [echoed('{"a":1}'), send('a'), heredoc('{"b":1}'), `echo '{"b":1}' > b.json && ${send('b')}`, unseen];
    const others = [echoed('{"a":2}'), heredoc('{"b":2}'), `echo more >> a.json; ${send('a')}`];
    expect([...same, ...others].filter((command) => isStopped(again, command))).toEqual(same);
  });

  test('takes localhost, 127.0.0.1 and [::1] for one host', () => {
    const { project, session, before } = started();
    const curl = (host) => `curl -d a=1 'http://${host}/orders'`;
    const inline = (host) => `node -e "fetch('http://${host}/orders', { method: 'POST' })"`;
    sendAndLeave(session, curl('127.0.0.1:3000'), inline('[::1]:3000'));
    const again = resumed(project, before);
    const same = [curl('localhost:3000'), curl('[::1]:3000'), inline('localhost:3000')];
    const others = [curl('localhost:3001'), curl('127.0.0.10:3000')];
    expect([...same, ...others].filter((command) => isStopped(again, command))).toEqual(same);
  });

  test("leaves out another worktree's effects, and is not armed by restoring one path or by a dry run", () => {
    const { project, session, before } = started();
    project.git('worktree', 'add', '--quiet', `${project.machine.path}/side`);
    sendAndLeave(new HookedSession(project.machine.folder('side'), { wired: project }), `${POST}/side`);
    session.beginCall(POST).succeed();
    project.write({ 'a.txt': 'a\n' });
    expect(project.quicksave('load', before, '--dry-run').effectsSince.map(({ command }) => command)).toEqual([POST]);
    project.quicksave('load', before, '--path', 'a.txt');
    expect(isStopped(session, POST)).toBe(false);
  });
});

test('the doubt from a call that succeeded does not outlast the next session', () => {
  const { project, session } = started();
  session.prompt('Order');
  session.beginCall(`make && ${POST}; echo ok`).succeed('ok');
  session.stop();
  expect(session.start('compact').toModel).toContain('IN DOUBT');
  expect(project.quicksave('status').inDoubt).toEqual([]);
  session.end();
  const next = new HookedSession(project);
  expect(next.start().toModel).toContain('IN DOUBT');
  next.turn('Something else');
  next.end();
  expect(new HookedSession(project).start().toModel ?? '').not.toContain('IN DOUBT');
});
