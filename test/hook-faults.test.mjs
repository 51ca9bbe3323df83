// A hook never harms the agent.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';
import { expect, test } from 'vitest';
import { runClaude } from './support/claude-code.mjs';
import { HookedSession, hookCommand } from './support/hooks.mjs';
import { machines, processesOf } from './support/machine.mjs';
import { toolCall } from './support/model.mjs';
import { sql, storeFolder } from './support/store.mjs';

function started() {
  const project = machines().a.repository();
  project.quicksave('init');
  const session = new HookedSession(project);
  session.start();
  return { project, session, database: join(storeFolder(project), 'runtime.db') };
}

/** Every kind of hook. None may fail or ask, and the user hears of the fault once. */
function expectOneWarning(session, cause) {
  const call = session.beginCall('rm -rf work && git push');
  const heard = [
    call,
    call.succeed(),
    session.prompt('Go'),
    session.stop(),
    session.fire('PreCompact'),
    session.start('compact'),
    session.end(),
  ];
  expect(heard.map(({ code, ask }) => [code, ask])).toEqual(heard.map(() => [0, undefined]));
  expect(heard.flatMap(({ toUser }) => toUser ?? [])).toEqual([expect.stringMatching(cause)]);
  expect(session.project.cli(['status']).stdout).toMatch(cause);
}

test('with a damaged store, the agent works on, and saving picks up once the store is moved aside', async () => {
  const { project, session, database } = started();
  writeFileSync(database, Buffer.alloc(8192, 'x'));
  expectOneWarning(session, /runtime\.db is damaged/);
  expect(session.start('compact').toModel).toContain('] Go');
  const { ok, output } = await runClaude(project, 'Work', {
    replies: [toolCall('Bash', { command: 'rm -f x; echo y > y' }), 'Done.'],
  });
  expect([ok, project.read('y')], output).toEqual([true, 'y\n']);

  rmSync(database);
  expect(session.turn('Again').toUser).toBeUndefined();
  expect(project.quicksave('status')).toMatchObject({
    head: { prompt: 'Again' },
    lastFailure: { recoveredAt: expect.any(String) },
  });
});

test("with the store's folder out of reach", () => {
  const { project, session } = started();
  project.write({ '.git/quicksave': null }).write({ '.git/quicksave': 'in the way' });
  expectOneWarning(session, /not a directory|ENOTDIR/);
});

test('with a disk that takes no more', () => {
  const { project, session } = started();
  project.write({ 'big.bin': Buffer.from(Array.from({ length: 1 << 20 }, (_, at) => (at * at * 2654435761) >>> 13)) });
  // Past this many blocks, each write fails as it would on a full disk.
  const limited = (event) => {
    const input = JSON.stringify({ session_id: session.id, hook_event_name: event, cwd: project.path });
    return project.run('sh', ['-c', `trap '' XFSZ; ulimit -f 16; ${hookCommand(project, event)}`], { input });
  };
  expect(limited('Stop')).toMatchObject({ code: 0, stdout: expect.stringContaining('cannot be used') });
  expect(limited('Stop')).toMatchObject({ code: 0, stdout: '' });
  expect(project.quicksave('status').lastFailure).toMatchObject({ code: 'store-unusable', count: 2 });
  expect(project.quicksave('verify').ok).toBe(true);
});

test('with input that is empty, torn or of the wrong shape, and with no transcript', () => {
  const { project, session } = started();
  const heard = ['', '{"session_id":', '[]', 'null', '{"session_id":7}'].map((input) =>
    session.fire('UserPromptSubmit', {}, { input }),
  );
  expect(heard.map(({ code }) => code)).toEqual([0, 0, 0, 0, 0]);
  expect(heard.flatMap(({ toUser }) => toUser ?? [])).toEqual([expect.stringContaining('input was empty')]);
  expect(project.quicksave('status').lastFailure.count).toBe(5);

  project.write({ 'a.txt': 'a\n' });
  expect(session.fire('Stop', { session_id: '../../x', transcript_path: '/no/such/file' })).toMatchObject({
    code: 0,
    toUser: undefined,
  });
  expect(session.fire('PreToolUse', { tool_name: 'Bash', tool_input: null }).code).toBe(0);
  expect(project.quicksave('show')).toMatchObject({ session: null, files: [{ path: 'a.txt' }] });
});

test('a hook gives up on a store that is locked, a git that hangs and input that never ends, and leaves no process', async () => {
  const [locked, hung, unfed] = [started(), started(), started()];
  const holder = new DatabaseSync(locked.database);
  holder.exec('BEGIN IMMEDIATE');
  const bin = hung.project.machine
    .folder('other-bin')
    .write({ git: { text: '#!/bin/sh\nsleep 600 &\nwait\n', mode: 0o755 } });
  const exits = [locked, hung, unfed].map(({ project, session }) => {
    const PATH = `${project === hung.project ? `${bin.path}:` : ''}${project.machine.env.PATH}`;
    const child = spawn('sh', ['-c', hookCommand(project.write({ 'a.txt': 'a\n' }), 'Stop')], {
      cwd: project.path,
      env: { ...project.machine.env, PATH },
    });
    if (project !== unfed.project) child.stdin.end(JSON.stringify({ session_id: session.id, hook_event_name: 'Stop' }));
    return once(child, 'exit');
  });
  expect((await Promise.all(exits)).map(([code]) => code)).toEqual([0, 0, 0]);
  holder.close();
  const all = [locked, hung, unfed].map(({ project }) => project);
  await expect.poll(() => all.flatMap(processesOf)).toEqual([]);
  expect(all.map((project) => project.quicksave('status').lastFailure.code)).toEqual([
    'busy',
    'out-of-time',
    'out-of-time',
  ]);
});

test('a hook neither finishes a killed load nor saves half of it', () => {
  const { project, session } = started();
  sql(project, `INSERT INTO pending_loads VALUES ('main', 'unknown')`);
  expect(session.prompt('One').toUser).toContain('A load was interrupted');
  project.write({ 'a.txt': 'a\n' });
  session.beginCall('rm a.txt');
  expect(sql(project, 'SELECT (SELECT count(*) FROM saves) AS saves, count(*) AS loads FROM pending_loads')).toEqual([
    { saves: 1, loads: 1 },
  ]);
});

test('twenty sessions leave no process, no marker and nothing in git status', () => {
  const project = machines().a.repository(undefined, "First Last's $HOME");
  project.quicksave('init');
  for (let number = 1; number <= 20; number++) {
    const session = new HookedSession(project);
    session.transcript.turn(`Question ${number}`);
    session.start();
    session.end();
  }
  // A log that no hook folds in would grow with every turn.
  expect(readdirSync(storeFolder(project))).not.toContain('runtime.db-wal');
  expect(project.quicksave('list')).toHaveLength(21);
  expect(processesOf(project)).toEqual([]);
  expect(readdirSync(join(storeFolder(project), 'live/main')).sort()).toEqual([
    'fault',
    'left-claude-code',
    'local-state.json',
  ]);
  expect(project.git('status', '--porcelain', '-uall')).toBe('');
  expect(readdirSync(project.machine.env.TMPDIR)).toEqual([]);
});

test('a hook loads the database and the shell parser only if it needs them', () => {
  const { project, session } = started();
  const listReads = `const fs = require('node:fs'), { readFileSync } = fs;
    fs.readFileSync = (path, ...rest) => (fs.writeSync(2, path + ' '), readFileSync(path, ...rest));`;
  const spy = project.machine.home.write({ 'spy.cjs': listReads }).at('spy.cjs');
  const loadedBy = (command, events = ['PreToolUse', 'PostToolUse']) => {
    const input = JSON.stringify({
      session_id: session.id,
      tool_name: 'Bash',
      tool_use_id: 'a',
      tool_input: { command },
    });
    const runs = events.map((event) =>
      project.cli(['hook', 'claude-code', event], { input, env: { NODE_OPTIONS: `--require "${spy}"` } }),
    );
    return runs.map(({ stderr }) => stderr).join();
  };
  expect(loadedBy('npm test && git status')).not.toMatch(/sqlite|shell\.cjs/);
  expect(loadedBy('', ['Stop'])).toMatch(/^(?!.*(shell|brief)\.cjs).*sqlite/s);
  expect(loadedBy('git push')).toMatch(/shell\.cjs.*sqlite/s);
});

test('a code cache that is missing or spoilt only costs time, and the next session makes a missing one', () => {
  const { project, session } = started();
  const folder = '.config/quicksave/code-cache';
  const cache = project.machine.home.write({ [folder]: null }).inside(folder);
  project.quicksave('init');
  const [missing, ...spoilt] = readdirSync(cache.path);
  cache.write({ [missing]: null, ...Object.fromEntries(spoilt.map((name) => [name, 'spoilt'])) });
  expect(session.turn('One')).toMatchObject({ code: 0, stderr: '' });
  expect(project.quicksave('show').prompt).toBe('One');
  session.start('resume');
  expect(readdirSync(cache.path)).toContain(missing);
});
