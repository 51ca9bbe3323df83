// What a remote knows of effects that no save has followed, and an authority of the keys that it has lost.
import { renameSync } from 'node:fs';
import { describe, expect, test, vi } from 'vitest';
import { HookedSession, useWarmHooks } from './support/hooks.mjs';
import { runProgram, TOKEN } from './support/library.mjs';
import { processesOf } from './support/machine.mjs';
import { fleet, libraryOn, RECIPIENT, remoteKinds } from './support/remotes.mjs';

useWarmHooks();

const kinds = remoteKinds(['postgres']);
const POST = `curl -X POST https://blog.example.com/publish -H 'Authorization: Bearer ${TOKEN}' -d post=2`;
const IN_RUN = { QUICKSAVE_RUN: 'posts', QUICKSAVE_RUN_EFFECTS: 'all' };
const never = () => expect.unreachable('The function was called again.');
const patiently = (check) => vi.waitFor(check, { timeout: 30_000, interval: 100 });
const keysOn = async (remote, prefix) => [...(await remote.objects()).keys()].filter((key) => key.startsWith(prefix));

/** The laptop has pushed, and only then been given the flag, so no automatic push of a save is under way. */
function pair(remote, flag, flags = ['--no-encrypt']) {
  const { join } = fleet(remote, { flags });
  const [laptop, desktop] = [join('laptop'), join('desktop')];
  laptop.quicksave('init', '--agent', 'claude-code');
  laptop.quicksave('push');
  for (const one of [laptop, desktop]) one.quicksave('remote', 'set', 'cloud', flag);
  const takeOver = () => {
    desktop.quicksave('pull');
    return desktop.quicksave('load', 'laptop/main');
  };
  return { laptop, desktop, takeOver };
}

/** Waits for the automatic push to end. */
const settled = (project) => patiently(() => expect(processesOf(project)).toEqual([]));

describe('an effect reaches the remote without a save', () => {
  test.each([
    [kinds.folder, '--auto-push'],
    [kinds.git, '--auto-push'],
    ...(kinds.postgres.isMissing ? [] : [[kinds.postgres, '--authority']]),
  ])('before and after a hooked call, with its item (%#)', async ({ make }, flag) => {
    const remote = make();
    const { laptop, desktop, takeOver } = pair(remote, flag);
    // The save on the remote knows nothing of this item.
    const queue = (await libraryOn(laptop)).queue;
    await queue.add('Publish post 2');
    await (await queue.claim()).start();
    const session = new HookedSession(laptop, { env: IN_RUN });
    const call = session.beginCall(POST);
    expect(call.ask).toBeUndefined();
    expect(takeOver().effectsSince).toMatchObject([{ kind: 'http', state: 'in-doubt' }]);

    call.succeed('published');
    expect(takeOver().effectsSince).toMatchObject([{ state: 'done', result: 'published' }]);
    const claim = await (await libraryOn(desktop)).queue.claim();
    expect(claim).toMatchObject({ item: { prompt: 'Publish post 2' }, effects: [{ state: 'done' }] });
    expect(Buffer.concat([...(await remote.objects()).values()]).includes(TOKEN)).toBe(false);

    await session.crash();
    await settled(laptop);
    laptop.quicksave('push');
    expect(await keysOn(remote, 'effects/')).toEqual([]);
  });

  test('before and after `once`, and an altered record is refused', async () => {
    const remote = kinds.folder.make();
    const { laptop, desktop, takeOver } = pair(remote, '--auto-push', ['--recipient', RECIPIENT]);
    const program = `await project.once('sent', () => ({ id: 7 })); await project.once('cut', () => process.kill(process.pid, 9))`;
    expect(runProgram(laptop, program).signal).toBe('SIGKILL');
    takeOver();
    const project = await libraryOn(desktop);
    expect(await project.once('sent', never)).toEqual({ id: 7 });
    await expect(project.once('cut', never)).rejects.toMatchObject({ code: 'in-doubt' });
    await remote.write((await keysOn(remote, 'effects/'))[0], 'altered');
    expect(await project.remotes.verify()).toMatchObject({ ok: false, problems: [{ code: 'damaged' }] });
  });

  test("a pull says which load brings it, and a push clears away a removed worktree's", async () => {
    const remote = kinds.folder.make();
    const { laptop, desktop, takeOver } = pair(remote, '--auto-push');
    takeOver();
    laptop.git('worktree', 'add', '--quiet', '../side');
    expect(runProgram(laptop.machine.folder('side'), `await project.once('sent', () => 1)`).code).toBe(0);
    const [warning] = desktop.quicksave('pull').warnings;
    desktop.quicksave(.../lacks 1 outside effect.*`quicksave (.+)`/.exec(warning)[1].split(' '));
    expect([desktop.quicksave('pull').warnings, desktop.quicksave('effects', 'list').length]).toEqual([[], 1]);
    laptop.git('worktree', 'remove', '--force', '../side');
    laptop.quicksave('push');
    expect(await keysOn(remote, 'effects/')).toEqual([]);
    await settled(laptop);
  });

  test("without a secret that only the application's own data names", async () => {
    const { laptop, desktop, takeOver } = pair(kinds.folder.make(), '--auto-push');
    const [project, password] = [await libraryOn(laptop), 'q7Zk83hQp1Lm92Xw'];
    await (
      await project.bucket({ name: 'accounts', version: 1, rewinds: false, travels: true, merge: (ours) => ours })
    ).set('shop', {
      password,
    });
    await project.once('welcome', () => ({ sent: `Use ${password}`, order: 'Hn4Rt7Vb2Kq9Zx1P' }));
    takeOver();
    expect(await (await libraryOn(desktop)).once('welcome', never)).toEqual({
      sent: expect.stringMatching(/^Use \[REDACTED/),
      order: 'Hn4Rt7Vb2Kq9Zx1P',
    });
  });

  test('with the remote away, a run sends nothing, a person is told, and the remote catches up', async () => {
    const remote = kinds.folder.make();
    const { laptop, desktop, takeOver } = pair(remote, '--auto-push');
    renameSync(remote.url, `${remote.url}.away`);
    expect(new HookedSession(laptop, { env: IN_RUN }).beginCall(POST).ask).toMatch(/nothing was sent.*cloud/);
    const refused = laptop.cli(['once', 'mail', '--', 'touch', 'sent'], { env: IN_RUN });
    expect([refused.stderr, laptop.read('sent')]).toEqual([expect.stringContaining('nothing was sent'), null]);
    const heldBack = { state: 'failed', result: 'The remote could not be told, so it never ran.' };
    expect(laptop.quicksave('effects')).toMatchObject([heldBack, heldBack]);

    const session = new HookedSession(laptop);
    const call = session.beginCall(POST);
    expect(call).toMatchObject({ ask: undefined, toUser: expect.stringContaining('recorded only here') });
    expect(laptop.cli(['once', 'mail', '--', 'touch', 'sent']).stderr).toContain('recorded only here');
    expect(laptop.quicksave('status').remotes[0].pushError).toContain('not been told');
    await settled(laptop);

    renameSync(`${remote.url}.away`, remote.url);
    call.succeed();
    await settled(laptop);
    takeOver();
    expect(desktop.quicksave('effects').map(({ state }) => state)).toEqual(['done', 'done', 'failed', 'failed']);
    expect(laptop.quicksave('status').remotes[0].pushError).toBeNull();
  });
});

describe.skipIf(kinds.postgres.isMissing)('an authority', () => {
  test('gets at the next push the keys that it never had, has lost, or has an older record of', async () => {
    const remote = kinds.postgres.make();
    const { laptop, desktop } = pair(remote, '--no-authority');
    const project = await libraryOn(laptop);
    const { query } = kinds.postgres.server;
    const expectMended = async (keys, options) => {
      expect((await project.remotes.verify()).problems).toMatchObject([{ message: expect.stringContaining(keys) }]);
      expect((await project.push(options)).warnings).toContainEqual(expect.stringContaining('has been told'));
      expect([(await project.remotes.verify()).problems, (await project.push()).warnings]).toEqual([[], []]);
    };
    await project.once('early', () => 1);
    await project.remotes.set('cloud', { authority: true });
    await expectMended('"early"');

    const harmless = { isHarmless: () => true };
    await expect(project.once('retried', () => Promise.reject(new Error('no')), harmless)).rejects.toThrow('no');
    await query(`CREATE TABLE backup AS SELECT * FROM quicksave_objects WHERE key LIKE '%/once/%'`);
    for (const key of ['retried', 'late']) await project.once(key, () => key);
    await project.push();
    await query(`DELETE FROM quicksave_objects WHERE key LIKE '%/once/%'`);
    await query('INSERT INTO quicksave_objects SELECT * FROM backup');
    await expectMended('"late", "retried"');
    await query(`UPDATE quicksave_objects SET data = 'x' WHERE key LIKE '%/once/%'`);
    await expectMended('3 `once` keys', { resend: true });

    desktop.quicksave('remote', 'set', 'cloud', '--authority');
    const other = await libraryOn(desktop);
    const results = await Promise.all(['early', 'retried', 'late'].map((key) => other.once(key, never)));
    expect(results).toEqual([1, 'retried', 'late']);
  });

  test('is asked by many calls at a time over a few connections', () => {
    const { laptop } = pair(kinds.postgres.make(), '--authority');
    const program = `const keys = Array.from({ length: 120 }, (_, n) => 'k' + n);
      console.log((await Promise.all(keys.map((key) => project.once(key, () => key)))).length); project.close()`;
    expect(runProgram(laptop, program, { mostFiles: 256 })).toMatchObject({ stdout: '120\n', stderr: '' });
  });
});
