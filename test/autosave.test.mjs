import { appendFileSync, readFileSync, truncateSync, utimesSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { HookedSession, useWarmHooks } from './support/hooks.mjs';
import { CLI, machines } from './support/machine.mjs';
import { sql } from './support/store.mjs';
import { sessionPath } from './support/transcript.mjs';

useWarmHooks();

function started(files, options) {
  const project = machines().a.repository(files);
  project.quicksave('init');
  const session = new HookedSession(project, options);
  session.start();
  return { project, session };
}

/** Oldest first, after the save that `init` made. */
const triggers = (project) =>
  project
    .quicksave('list')
    .map(({ trigger }) => trigger)
    .reverse()
    .slice(1);

describe('an autosave is made', () => {
  test("for the user's edits, the end of a turn, a compaction and the end of a session, and never for no change", () => {
    const { project, session } = started();
    session.turn('One', { 'a.txt': 'agent\n' });
    session.transcript.raw('{"type":"last-prompt","lastPrompt":"One"}\n');
    session.fire('UserPromptSubmit', { prompt: 'Never sent' });
    session.fire('Stop', { last_assistant_message: 'Done.' });
    expect(triggers(project)).toEqual(['turn-end']);

    project.write({ 'a.txt': 'by hand\n' });
    session.prompt('Two');
    session.transcript.call('Read', { file_path: project.at('a.txt') }, 'by hand');
    session.fire('PreCompact', { trigger: 'auto' });
    session.start('compact');
    session.transcript.user('[Request interrupted by user]');
    session.end();
    session.transcript.user('<command-name>/exit</command-name>');
    session.end();
    expect(triggers(project)).toEqual(['turn-end', 'prompt', 'before-compaction', 'session-end']);
    const [, , edits, turnEnd] = project.quicksave('list');
    expect(project.quicksave('diff', turnEnd.id, edits.id).files[0].patch).toContain('+by hand');
    expect(project.quicksave('sessions', 'show').turns[0].save).toBe(turnEnd.id);
  });

  test('every so often inside a long turn, but not around each call', () => {
    const { project, session } = started();
    session.prompt('Work for hours');
    session.beginCall('ls').succeed();
    expect(triggers(project)).toEqual([]);
    session.env.QUICKSAVE_AUTOSAVE_SECONDS = '0.001';
    const call = session.beginCall('make');
    project.write({ 'out.txt': 'built\n' });
    call.succeed('built');
    expect(project.quicksave('list')).toMatchObject([
      { trigger: 'mid-turn', marks: [], workspace: { changedFiles: 1 } },
      {},
    ]);
  });

  test('before a destructive command, however busy the folder is, with the large ignored files that it names', () => {
    const { project, session } = started({ '.gitignore': 'data/\ndist/\n' });
    project.write({
      'data/notes.txt': 'notes',
      'data/huge.bin': Buffer.alloc(6 << 20),
      'dist/app.js': 'built',
      '.git/index.lock': '',
    });
    session.prompt('Tidy');
    session.beginCall('echo "rm -rf data"');
    expect(triggers(project)).not.toContain('before-destructive');
    session.beginCall('cd data && sudo rm -rf ./*');
    const save = project.quicksave('show');
    expect(save.trigger).toBe('before-destructive');
    expect(save.files).toEqual(
      ['huge.bin', 'notes.txt'].map((name) => ({ path: `data/${name}`, change: 'ignored', staged: false })),
    );
    expect(project.quicksave('diff').files).toEqual([]);

    project.write({ 'data/notes.txt': 'newer', '.git/index.lock': null });
    expect(project.quicksave('load', save.id).warnings.join()).toContain('To restore it, name it with --path');
    expect(project.read('data/notes.txt')).toBe('newer');
    project.quicksave('load', save.id, '--path', 'data/notes.txt');
    expect(project.read('data/notes.txt')).toBe('notes');
    project.quicksave('undo');
    expect(project.read('data/notes.txt')).toBe('newer');
  });

  test('with only the large ignored files that a command can reach, and for a worktree that it removes', () => {
    const { project, session } = started({ '.gitignore': '*.bin\n.trees/\n' });
    project.write({ 'big.bin': Buffer.alloc(6 << 20) });
    const linked = project.machine.home.write({ code: { symlink: project.path } }).at('code');
    const heldBefore = (command) => {
      const call = session.beginCall(command);
      call.deny();
      return project.quicksave('show').files.length > 0
        ? 'held'
        : (call.toUser?.match(/could not save \S+/)?.[0] ?? 'safe');
    };
    expect(
      ['rm a.tmp', 'rm /elsewhere/a.tmp', 'rm -f "$OLD"', 'git clean -fdx', `rm ${linked}/big.bin`].map(heldBefore),
    ).toEqual(['safe', 'safe', 'could not save big.bin', 'could not save big.bin', 'held']);

    project.git('worktree', 'add', '--quiet', '.trees/side');
    project.write({ '.trees/side/work.txt': 'only here\n' });
    session.beginCall('git worktree remove --force .trees/side');
    project.git('worktree', 'remove', '--force', '.trees/side');
    project.quicksave('load', project.quicksave('list')[0].id, '--path', 'work.txt');
    expect(project.read('work.txt')).toBe('only here\n');
  });

  test('in several steps, where more large files have appeared than a hook should read', () => {
    const { project, session } = started();
    project.write({ 'a.bin': Buffer.alloc(60 << 20, 1), 'b.bin': Buffer.alloc(60 << 20, 2) });
    const skipped = () => project.quicksave('show').skipped.map(({ path }) => path);
    session.turn('One', { 'small.txt': 'saved at once\n' });
    expect([skipped(), project.quicksave('show').files.length]).toEqual([['b.bin'], 2]);
    // A file is known to be unchanged only once it is a few seconds old.
    for (let tries = 0; tries < 50 && skipped().length > 0; tries++) session.fire('Stop');
    expect(skipped()).toEqual([]);

    project.write({ 'a.bin': Buffer.alloc(60 << 20, 3), 'b.bin': Buffer.alloc(60 << 20, 4) });
    expect(session.beginCall('rm *.bin').toUser).toBeUndefined();
    expect(skipped()).toEqual([]);
    session.env.QUICKSAVE_MAX_FILE_MB = '1';
    expect(session.beginCall('rm *.bin').toUser).toMatch(/could not save a\.bin .*, nor 1 other path/);
  });

  test('that brings back commits and edits after git reset --hard and git gc', () => {
    const { project, session } = started();
    project.commit({ 'work.txt': 'committed\n' });
    const state = project.write({ 'work.txt': 'edited\n' }).state();
    const call = session.beginCall('git reset --hard HEAD~1');
    project.git('reset', '--hard', 'HEAD~1');
    project.git('reflog', 'expire', '--expire=now', '--all');
    project.git('gc', '--quiet', '--prune=now');
    call.succeed();
    project.quicksave('load');
    expect(project.state()).toEqual(state);
  });

  test('with the outcome of the check that ran on its files', () => {
    const { project, session } = started();
    const checkAfter = (work) => {
      session.prompt('Test it');
      work();
      session.stop();
      return project.quicksave('show').check;
    };
    const testThen = (command) => () =>
      session.transcript.call('Bash', { command: 'npm test' }, 'ok').call('Bash', { command }, '');
    expect(checkAfter(testThen('sed -i s/good/bad/ a'))).toBe(null);
    expect(checkAfter(testThen('git add -A && git commit -m "a > b" 2>&1 | tail'))).toMatchObject({ passed: true });
    expect(checkAfter(() => session.beginCall('npm test').succeed())).toEqual({ runner: 'npm test', passed: true });
    expect(checkAfter(() => session.beginCall('pytest | tail').succeed('1 failed, 3 passed'))).toEqual({
      runner: 'pytest',
      passed: false,
    });
    expect(
      checkAfter(() =>
        session.transcript.call('Bash', { command: 'npm test' }, 'ok').call('Edit', { file_path: 'a' }, 'ok'),
      ),
    ).toBe(null);
  });
});

describe('the gate', () => {
  test("holds a save back for a git lock or another session's call, and lets it through afterwards", () => {
    const { project, session } = started();
    project.write({ '.git/index.lock': '' });
    session.turn('One', { 'a.txt': 'a\n' });
    expect(triggers(project)).toEqual([]);
    // One that a dead git left does not count for ever.
    utimesSync(project.at('.git/index.lock'), 0, 0);
    session.prompt('Two');
    expect(triggers(project)).toEqual(['prompt']);

    const other = new HookedSession(project);
    other.prompt('Build');
    const call = other.beginCall('make');
    session.stop('Two is done.');
    expect(triggers(project)).toEqual(['prompt']);
    call.succeed();
    expect(project.quicksave('sessions', 'show', session.id).turns[1].save).toEqual(expect.any(String));
  });

  test('loses no turn to a call that stays open', () => {
    const { project, session } = started();
    const other = new HookedSession(project);
    other.beginCall('make');
    for (const number of [1, 2, 3]) session.turn(`Turn ${number}`, { 'a.txt': String(number) });
    session.end();
    const { turns } = project.quicksave('sessions', 'show', session.id);
    expect(turns.map(({ save }) => project.quicksave('show', save).marks)).toEqual([
      ['mid-call'],
      ['mid-call'],
      ['mid-call'],
    ]);
    project.quicksave('load', turns[1].save);
    expect(project.read('a.txt')).toBe('2');
  });

  test("is not held shut by a subagent's call once no subagent is left", () => {
    const { project, session } = started();
    session.fire('PreToolUse', {
      agent_id: 'a1',
      tool_name: 'Bash',
      tool_use_id: 'x',
      tool_input: { command: 'make' },
    });
    session.transcript.turn('One');
    session.fire('Stop', { background_tasks: [{ type: 'subagent' }] });
    expect(triggers(project)).toEqual([]);
    session.fire('Stop', { background_tasks: [] });
    expect(project.quicksave('show')).toMatchObject({ trigger: 'turn-end', marks: [] });
  });

  test('is not held shut by the call of an agent that has died, or that the user broke off', async () => {
    const { project, session } = started();
    const other = new HookedSession(project);
    other.beginCall('make');
    await other.crash();
    session.beginCall('sleep 100');
    session.turn('One', { 'a.txt': 'a\n' });
    expect(triggers(project)).toEqual(['prompt', 'turn-end']);
  });
});

describe('a transcript that lags behind its hook', () => {
  const restored = (project, id) =>
    readFileSync(sessionPath(project, project.quicksave('load', id).session.id), 'utf8');

  /** Takes back what `write` adds to the transcript, and gives the way to write it after all. */
  function heldBack({ transcript }, write) {
    const before = readFileSync(transcript.path).length;
    write();
    const late = readFileSync(transcript.path).subarray(before);
    truncateSync(transcript.path, before);
    return { late, land: (bytes = late) => appendFileSync(transcript.path, bytes) };
  }

  test.each([0, 30])('is completed with the last reply, of which %i bytes were there, and with no more', (bytes) => {
    const { project, session } = started();
    session.prompt('One');
    const { late, land } = heldBack(session, () => session.transcript.assistant('The late reply.'));
    land(late.subarray(0, bytes));
    session.fire('Stop', { last_assistant_message: 'The late reply.' });
    const [{ id }] = project.quicksave('list');
    land(late.subarray(bytes));
    session.transcript.turn('Two', 'The late reply.');

    const text = restored(project, id);
    expect(text).toContain('The late reply.');
    expect(text).not.toContain('"Two"');
    expect(project.quicksave('show', id).warnings).toEqual([]);
    expect(project.quicksave('verify').ok).toBe(true);
    expect(sql(project, 'SELECT * FROM shortfalls')).toEqual([]);
  });

  test('is completed with a turn that was not there at all, up to the destructive call', () => {
    const { project, session } = started();
    session.turn('One');
    const call = { tool_name: 'Bash', tool_input: { command: 'rm -rf work' }, tool_use_id: 'toolu_late' };
    project.write({ 'work/a.txt': 'a\n' });
    session.fire('PreToolUse', call);
    const [{ id, session: before }] = project.quicksave('list');
    session.transcript
      .user('Two')
      .assistant([{ type: 'tool_use', id: 'toolu_late', name: 'Bash', input: call.tool_input }]);
    session.transcript.user([{ type: 'tool_result', tool_use_id: 'toolu_late', content: 'all gone' }]);
    session.stop();

    expect(before.turns).toBe(1);
    expect(project.quicksave('show', id)).toMatchObject({ session: { turns: 2 }, prompt: 'Two', marks: ['mid-call'] });
    expect(restored(project, id)).not.toContain('all gone');
  });

  test('gains nothing from a later turn when its reply never comes', () => {
    const { project, session } = started();
    session.prompt('One');
    session.fire('Stop', { last_assistant_message: 'Done.' });
    const [{ id }] = project.quicksave('list');
    session.turn('Two');
    expect(project.quicksave('show', id).session.turns).toBe(1);
  });
});

describe('several sessions', () => {
  test('in parallel worktrees share the store, each on a line of its own', async () => {
    const { project, session } = started();
    project.git('worktree', 'add', '--quiet', project.machine.path.concat('/side'));
    const side = project.machine.folder('side');
    const other = new HookedSession(side, { wired: project });
    const open = session.beginCall('make');
    other.turn('Side one', { 'side.txt': '1\n' });
    open.succeed();
    session.turn('Main one', { 'main.txt': '1\n' });
    other.turn('Side two', { 'side.txt': '2\n' });

    const [sideTwo, mainOne, sideOne] = project.quicksave('list').filter(({ trigger }) => trigger === 'turn-end');
    expect(sideTwo).toMatchObject({ parents: [sideOne.id], session: { id: other.id } });
    expect(mainOne.session.id).toBe(session.id);
    expect(project.quicksave('show').files.map(({ path }) => path)).toEqual(['main.txt']);
    side.quicksave('load', sideOne.id);
    expect([side.read('side.txt'), project.read('side.txt')]).toEqual(['1\n', null]);
    expect(session.prompt('Anything new?').toModel).toBeUndefined();
  });

  test('follow the agent into a worktree, but not into a repository inside the project', () => {
    const { project, session } = started();
    project.git('worktree', 'add', '--quiet', '.claude/worktrees/side');
    const [side, nested] = [project.inside('.claude/worktrees/side'), project.inside('vendor/lib')];
    nested.git('init', '--quiet');
    for (const folder of [side, nested]) {
      folder.write({ 'new.txt': 'new\n' });
      session.fire('Stop', { cwd: folder.path });
    }
    expect(side.quicksave('show').files.map(({ path }) => path)).toEqual(['new.txt']);
    expect(project.quicksave('show').files.map(({ path }) => path)).toEqual(['vendor/lib/new.txt']);
  });

  test('that move to another worktree in a call leave nothing unsaved or open behind', () => {
    const { project, session } = started({ '.gitignore': '.trees/\n' });
    session.prompt('Branch off');
    const call = { tool_name: 'Bash', tool_use_id: 'x', tool_input: { command: 'git push; cd .trees/side' } };
    session.fire('PreToolUse', call);
    project.write({ 'main.txt': 'm\n' }).git('worktree', 'add', '--quiet', '.trees/side');
    const cwd = project.at('.trees/side');
    session.fire('PostToolUse', { ...call, cwd });
    session.fire('Stop', { cwd, background_tasks: [] });
    expect(project.quicksave('effects')).toMatchObject([{ state: 'done' }]);
    expect(project.quicksave('status')).toMatchObject({
      unsavedFiles: 0,
      openSessions: [],
      head: { workspace: { changedFiles: 1 } },
    });
  });

  test('that ran a load stay off the head, and hear of several loads as one', () => {
    const { project, session } = started();
    for (const number of [1, 2, 3]) session.turn(`Turn ${number}`, { [`${number}.txt`]: 'x' });
    const [first, second] = project.quicksave('sessions', 'show').turns.map(({ save }) => save);
    session.prompt('/quicksave load');
    const call = session.beginCall('quicksave load');
    project.quicksave('load', second);
    const { resume } = project.quicksave('load', first);
    const { toModel } = call.succeed();
    expect(toModel).toMatch(/3\.txt \(deleted\).*2\.txt \(deleted\)/s);
    expect(toModel.match(/claude --resume .*/g)).toEqual([resume.join(' ')]);
    session.stop();
    session.end();
    expect(project.quicksave('status')).toMatchObject({ head: { id: first }, recap: { resume } });
    expect(project.quicksave('sessions', 'show', resume[2]).turns).toMatchObject([{ save: first }]);
  });

  test('are told when a rewind has put them on another branch', () => {
    const { project, session } = started();
    session.turn('One');
    const [{ id }] = project.quicksave('list');
    project.commit({ 'abandoned.txt': 'x' });
    session.turn('Two');
    const loaded = project.quicksave('load', id);
    const told = `You are now on branch ${loaded.branch.to}, not branch main.`;
    expect(session.prompt('Three').toModel).toContain(told);
    expect(new HookedSession(project, { id: loaded.session.id }).start('resume').toModel).toContain(told);
  });

  test('in one folder make a load refuse without --path or --replace, until one ends', async () => {
    const { project, session } = started();
    const [{ id }] = project.quicksave('list');
    const other = new HookedSession(project);
    session.turn('Mine', { 'mine.txt': 'mine\n', 'also.txt': 'mine\n' });
    other.turn('Theirs', { 'theirs.txt': 'theirs\n' });
    const state = project.state();
    expect(project.failure('load', id)).toMatchObject({ exit: 3, code: 'live-sessions' });
    expect(project.quicksave('load', id, '--dry-run').warnings.join()).toContain('2 sessions are open');
    expect(project.state()).toEqual(state);

    project.quicksave('load', id, '--path', 'mine.txt');
    expect(project.git('status', '--porcelain')).toBe('?? also.txt\n?? theirs.txt');
    project.quicksave('load', id, '--replace');
    expect(other.beginCall('ls').toModel).toMatch(/mine.txt \(deleted\).*theirs.txt \(deleted\)/s);
    expect(project.failure('undo').exit).toBe(3);
    await other.crash();
    project.quicksave('undo');
    expect(project.read('theirs.txt')).toBe('theirs\n');
  });
});

describe('on a terminal', () => {
  const typing = (project, keys, command = 'load', awaited = 'Make one') => {
    const line = `stty cols 100 rows 30; '${process.execPath}' '${CLI}' ${command}`;
    // The keys wait until the question has been drawn.
    const script = `mkfifo keys; script -qefc "$1" seen < keys > /dev/null & exec 3> keys
      until grep -q '${awaited}' seen 2> /dev/null; do sleep 0.1; done; printf "$2" >&3; wait; cat seen`;
    const folder = project.machine.folder(`terminal-${keys.length}`);
    return folder.run('sh', ['-c', script, 'sh', `cd '${project.path}'; ${line}`, keys], { timeout: 60_000 }).stdout;
  };

  test('load with no argument offers a picker', () => {
    const { project, session } = started();
    session.turn('Make one', { 'a.txt': 'one\n' });
    session.turn('Make two \x1b[2J', { 'a.txt': 'two\n' });
    const declined = typing(project, '\\003');
    expect(declined).toContain('Make two \\x1b[2J');
    expect(declined).toContain('Nothing was loaded.');
    expect(typing(project, '\\033[B\\r')).toContain('Loaded');
    expect(project.read('a.txt')).toBe('one\n');
  });

  test('uninstall --purge asks first, and Enter means no', () => {
    const { project, session } = started();
    session.turn('Make one', { 'a.txt': 'one\n' });
    const saves = project.quicksave('list');
    const purge = (keys) => typing(project, keys, 'uninstall --purge', 'no undo');
    expect(purge('\\r')).toContain('Nothing was changed.');
    expect(project.quicksave('list')).toEqual(saves);
    expect(purge('y')).toContain('Deleted every save');
    expect(project.quicksave('list')).toEqual([]);
  });
});
