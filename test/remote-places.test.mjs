// That a push lands where it was meant to, and whole: drives, git's push addresses, and what origin has.
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, renameSync } from 'node:fs';
import { createServer } from 'node:http';
import { join as joinPath } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { scratch } from './support/machine.mjs';
import { fleet, folderRemote, launch, loadAs } from './support/remotes.mjs';

const PLAIN = { flags: ['--no-encrypt'] };
const savesIn = (repository) => repository.git('for-each-ref', 'refs/quicksave/remote/heads') !== '';

describe('a folder on a drive', () => {
  test.each([
    ['its mount point is missing', 'drives', 'drives/USB/saves'],
    ['it is the missing mount point', 'media', 'media/USB'],
    ['its mount point is empty', 'mnt/usb', 'mnt/usb/saves'],
    ['it is the empty mount point', 'Volumes/USB', 'Volumes/USB'],
  ])('is not made on the local disk where %s', (_, existing, path) => {
    const top = scratch();
    mkdirSync(joinPath(top, existing), { recursive: true });
    const project = fleet({ env: {} }).clone('laptop');
    const { warnings } = project.quicksave('remote', 'add', 'usb', joinPath(top, path), '--no-encrypt');
    const { code, hint } = project.failure('push');
    expect([warnings, code, readdirSync(joinPath(top, existing))]).toEqual([
      [expect.stringContaining('mount')],
      'not-found',
      [],
    ]);
    project.run('sh', ['-c', /`(.*)`/.exec(hint)[1]]);
    expect(project.quicksave('push').pushed).toHaveLength(1);
  });

  test.each(['drive', 'drive/saves'])(
    '%s takes no push while it is unmounted, before the first or after it',
    (path) => {
      const top = scratch();
      const [drive, away] = [joinPath(top, 'drive'), joinPath(top, 'away')];
      mkdirSync(drive);
      const project = fleet({ url: joinPath(top, path), env: {} }, PLAIN).join('laptop');
      for (const round of ['1', '2']) {
        renameSync(drive, away);
        mkdirSync(drive);
        expect([project.write({ round }).failure('push').hint, readdirSync(drive)]).toEqual([
          expect.stringContaining('mount'),
          [],
        ]);
        renameSync(away, drive);
        expect(project.quicksave('push').pushed).toHaveLength(1);
      }
    },
  );
});

describe('git', () => {
  function withFork() {
    const { origin, clone } = fleet({ env: {} });
    const [project, fork] = [clone('laptop'), origin.machine.clone(origin, 'fork')];
    const diversions = {
      pushurl: () => project.git('remote', 'set-url', '--push', 'origin', fork.path),
      pushInsteadOf: () => project.git('config', `url.file://${fork.path}.pushInsteadOf`, `file://${origin.path}`),
    };
    const add = (url = 'git+origin') => project.quicksave('remote', 'add', 'cloud', url, '--no-encrypt');
    return { origin, project, fork, diversions, add, clone };
  }

  test.each([
    ['pushurl', 'before'],
    ['pushurl', 'after'],
    ['pushInsteadOf', 'before'],
    ['pushInsteadOf', 'after'],
  ])('git+origin follows a %s that is set %s it is added', (setting, when) => {
    const { origin, project, fork, diversions, add } = withFork();
    for (const step of when === 'before' ? [diversions[setting], add] : [add, diversions[setting]]) step();
    for (const round of ['1', '2']) project.write({ round }).quicksave('push');
    expect([savesIn(origin), savesIn(fork)]).toEqual([false, true]);
    expect(project.quicksave('remote', 'list')[0].url).toContain(fork.path);
    expect(project.quicksave('remote', 'verify')).toMatchObject({ ok: true, saves: 1 });
  });

  test('one that has pushed upstream stops when a pushurl is set, unless its URL is spelt out', () => {
    const { origin, project, fork, diversions, add } = withFork();
    add();
    project.quicksave('push');
    diversions.pushurl();
    expect(project.write({ more: '' }).failure('push').message).toContain(`git pushes to git+${fork.path}`);
    project.quicksave('remote', 'set', 'cloud', '--url', `git+file://${origin.path}`);
    expect([project.quicksave('push').pushed.length, savesIn(fork)]).toEqual([1, false]);
  });

  test.each([true, false])('a push makes two connections, if the host has atomic pushes: %s', (isAtomic) => {
    const { origin, project, add, clone } = withFork();
    origin.git('config', 'receive.advertiseAtomic', `${isAtomic}`);
    const { bin } = project.machine;
    bin.write({
      ssh: { text: `#!/bin/sh\necho >> ${bin.at('log')}\nfor last; do :; done\nexec sh -c "$last"\n`, mode: 0o755 },
    });
    project.git('remote', 'set-url', 'origin', `ssh://localhost${origin.path}`);
    project.git('switch', '--quiet', '--create', 'topic');
    project.commit({ 'lib.js': 'lib' });
    project.git('push', '--quiet', 'origin', 'topic');
    add();
    const connections = ['1', '2', '3'].map((round) => {
      bin.write({ log: '' });
      project.write({ round }).quicksave('push');
      return bin.read('log').length;
    });
    if (isAtomic) expect(connections).toEqual([3, 2, 2]);
    const other = clone('desktop');
    other.quicksave('remote', 'add', 'cloud', 'git+origin', '--no-encrypt');
    loadAs(other, other.quicksave('pull').saves[0].load);
    expect(other.read('round')).toBe('3');
  });

  test.each(['GIT_ASKPASS', 'SSH_ASKPASS', 'core.askPass', 'a credential manager', 'ssh'])(
    'an automatic push does not ask through %s, and one by hand does',
    async (way) => {
      const server = createServer((_request, response) =>
        response.writeHead(401, { 'www-authenticate': 'Basic' }).end(),
      );
      await once(server.listen(0, '127.0.0.1'), 'listening');
      onTestFinished(() => void server.close());
      const project = fleet({ env: {} }).clone('laptop');
      const { bin } = project.machine;
      const script = (text) => ({ text: `#!/bin/sh\n${text}\n`, mode: 0o755 });
      bin.write({
        ask: script(`touch ${bin.at('asked')}; echo x`),
        manager: script('[ "$GCM_INTERACTIVE" = never ] || ask > /dev/null'),
        ssh: script('"$SSH_ASKPASS" > /dev/null; echo "Permission denied" >&2; exit 255'),
      });
      project.quicksave('save');
      const url = way === 'ssh' ? 'ssh://localhost/saves.git' : `http://127.0.0.1:${server.address().port}/saves.git`;
      await launch(project, ['remote', 'add', 'cloud', `git+${url}`, '--no-encrypt', '--auto-push']);
      if (way === 'core.askPass') project.git('config', way, bin.at('ask'));
      if (way === 'a credential manager') project.git('config', 'credential.helper', bin.at('manager'));
      const env = {
        GIT_ASKPASS: { [way]: bin.at('ask') },
        SSH_ASKPASS: { [way]: bin.at('ask') },
        ssh: { SSH_ASKPASS: bin.at('ask') },
      }[way];
      await launch(project, ['push', '--automatic'], env);
      expect([bin.read('asked'), project.quicksave('remote', 'list')[0].pushError]).toEqual([
        null,
        expect.stringContaining('refused'),
      ]);
      await launch(project, ['push'], env);
      expect(bin.read('asked')).toBe('');
    },
  );

  test.each([
    ['GIT_CONFIG_COUNT', { GIT_CONFIG_COUNT: '1', GIT_CONFIG_KEY_0: 'safe.directory', GIT_CONFIG_VALUE_0: '*' }],
    ['GIT_CONFIG_PARAMETERS', { GIT_CONFIG_PARAMETERS: "'safe.directory'='*'" }],
  ])("another user's repository works with safe.directory in %s", (_, env) => {
    const project = fleet(folderRemote(), PLAIN).join('laptop');
    // Git's own switch for its tests, since only root could give the folder away.
    project.machine.bin.write({
      git: { text: '#!/bin/sh\nGIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec /usr/bin/git "$@"\n', mode: 0o755 },
    });
    expect(project.cli(['save']).stderr).toContain('dubious ownership');
    for (const args of [['save', 'one'], ['push'], ['load', 'one'], ['gc'], ['verify']])
      expect(project.write({ 'work.txt': args[0] }).cli(args, { env }).code).toBe(0);
  });
});

describe("a base commit that has gone from git's origin", () => {
  const deleted = (origin) => origin.git('branch', '-D', 'topic');
  const forced = (origin) => origin.git('branch', '--force', 'topic', 'main');
  test.each([
    ['deleted, and pruned here', deleted, true, []],
    ['deleted, unknown to this clone', deleted, false, []],
    ['forced, unknown to this clone, with only the head pushed', forced, false, ['later']],
  ])('goes with the next push: %s', (_, drop, isFetched, named) => {
    const { origin, join } = fleet(folderRemote(), PLAIN);
    const a = join('laptop');
    a.git('switch', '--quiet', '--create', 'topic');
    const commit = a.commit({ 'lib.js': 'lib' });
    a.git('push', '--quiet', 'origin', 'topic');
    a.quicksave('save', 'task');
    a.quicksave('push');
    a.git('switch', '--quiet', 'main');
    a.git('branch', '-D', 'topic');
    drop(origin);
    if (isFetched) a.git('fetch', '--quiet', '--prune');
    a.quicksave('save', 'later');
    expect(a.quicksave('push', ...named).pushed.map(({ name }) => name)).toEqual(
      expect.arrayContaining(['task@laptop', 'laptop/topic']),
    );
    expect(a.quicksave('push', ...named).pushed).toEqual([]);
    const b = join('desktop');
    b.quicksave('pull');
    b.quicksave('load', 'task');
    expect(b.git('rev-parse', 'HEAD')).toBe(commit);
  });
});

describe('what a push builds on', () => {
  const removeAll = async (remote, prefix) => {
    for (const key of (await remote.objects()).keys()) if (key.startsWith(prefix)) await remote.remove(key);
  };
  const expectWhole = (project, from) => {
    loadAs(project, JSON.parse(project.cli(['pull', '--json']).stdout).saves.find(({ name }) => name === from).load);
    expect(existsSync(project.at('work.txt'))).toBe(true);
  };

  test.each(['base/', 'packs/base-'])("is sent again where a prune's %s is lost", async (prefix) => {
    const remote = folderRemote();
    const { join } = fleet(remote, PLAIN);
    const a = join('laptop').write({ 'work.txt': 'work' });
    a.quicksave('push');
    a.quicksave('remote', 'prune');
    expect(a.write({ more: '' }).quicksave('push').warnings).toEqual([]);
    await removeAll(remote, prefix);
    expect([a.quicksave('push').warnings.length, a.quicksave('push').warnings.length]).toEqual([1, 0]);
    expectWhole(join('desktop'), 'laptop/main');
  });

  test.each(['before', 'after'])(
    "is sent where another machine's packs were lost %s it was first counted on",
    async (when) => {
      const remote = folderRemote();
      const { join } = fleet(remote, PLAIN);
      const [a, b] = [join('laptop').write({ 'work.txt': 'work' }), join('desktop')];
      a.quicksave('push');
      const [pack] = [...(await remote.objects()).keys()].filter((key) => key.startsWith('packs/'));
      loadAs(b, b.quicksave('pull').saves[0].load);
      if (when === 'after') b.write({ first: '' }).quicksave('push');
      await remote.remove(pack);
      b.write({ more: '' }).quicksave('push');
      expectWhole(join('spare'), 'desktop/main');
    },
  );
});
