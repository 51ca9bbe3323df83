// That a push lands where it was meant to, and whole: drives, git's push addresses, and what origin has.
import { once } from 'node:events';
import { existsSync, mkdirSync, readdirSync, renameSync } from 'node:fs';
import { createServer } from 'node:http';
import { join as joinPath } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { machines, scratch } from './support/machine.mjs';
import { fleet, folderRemote, launch, loadAs } from './support/remotes.mjs';
import { sampleOf } from './support/sample.mjs';

const PLAIN = { flags: ['--no-encrypt'] };
const savesIn = (repository) => repository.git('for-each-ref', 'refs/quicksave/remote/heads') !== '';

describe('a folder on a drive', () => {
  test.each(
    sampleOf([
      ['its mount point is missing', 'drives', 'drives/USB/saves'],
      ['it is the missing mount point', 'media', 'media/USB'],
      ['its mount point is empty', 'mnt/usb', 'mnt/usb/saves'],
      ['it is the empty mount point', 'Volumes/USB', 'Volumes/USB'],
    ]),
  )('is not made on the local disk where %s', (_, existing, path) => {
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

  test.each(
    sampleOf([
      ['pushurl', 'before'],
      ['pushurl', 'after'],
      ['pushInsteadOf', 'before'],
      ['pushInsteadOf', 'after'],
    ]),
  )('git+origin follows a %s that is set %s it is added', (setting, when) => {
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

  test.each(sampleOf(['GIT_ASKPASS', 'SSH_ASKPASS', 'core.askPass', 'a credential manager', 'ssh']))(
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
  const SENT_AGAIN = expect.stringMatching(/^task@laptop .* was sent with it.* --drop task@laptop`/);
  const deleted = (origin) => origin.git('branch', '-D', 'topic');
  const forced = (origin) => origin.git('branch', '--force', 'topic', 'main');
  test.each(
    sampleOf([
      ['deleted, and pruned here', deleted, true, []],
      ['deleted, unknown to this clone', deleted, false, []],
      ['forced, unknown to this clone, with only the head pushed', forced, false, ['later']],
    ]),
  )('goes with the next push: %s', (_, drop, isFetched, named) => {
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

  const prune = (folder) => {
    folder.write({ '.git/ORIG_HEAD': null, '.git/FETCH_HEAD': null });
    folder.git('reflog', 'expire', '--expire=now', '--all');
    folder.git('gc', '--quiet', '--prune=now');
  };
  const loadedElsewhere = (join, name) => {
    const b = join('desktop');
    b.quicksave('pull');
    b.quicksave('load', name);
    return b;
  };

  /** A slot that is only on the remote, and whose branch has gone everywhere. */
  function removedSlot({ flags = [], isAhead = false } = {}) {
    const { origin, join } = fleet(folderRemote(), PLAIN);
    const a = join('laptop');
    a.git('switch', '--quiet', '--create', 'topic');
    let commit = a.commit({ 'lib.js': 'lib', '.gitignore': 'asked.txt\n' });
    a.git('push', '--quiet', 'origin', 'topic');
    a.quicksave('save', 'shared');
    if (isAhead) commit = a.commit({ 'lib.js': 'ahead' });
    a.write({ 'work.txt': 'work', 'asked.txt': 'asked' }).quicksave('save', 'task');
    a.quicksave('push', 'task', ...flags);
    a.write({ 'work.txt': null, 'asked.txt': null }).git('switch', '--quiet', 'main');
    a.git('branch', '-D', 'topic');
    a.quicksave('save', 'later');
    a.quicksave('rm', 'task');
    deleted(origin);
    a.git('fetch', '--quiet', '--prune');
    prune(a);
    return { a, join, commit };
  }

  test.each(
    sampleOf([
      ['as it was pushed', {}],
      ['with what was included then', { flags: ['--include', 'asked.txt'] }],
      ['with commits of its own that only the pushed copy has', { isAhead: true }],
    ]),
  )('is added to a slot that was removed here, %s', (_, how) => {
    const { a, join, commit } = removedSlot(how);
    a.quicksave('gc');
    expect(a.quicksave('push', 'later')).toMatchObject({
      pushed: [{ name: 'later@laptop' }, { name: 'task@laptop' }],
      warnings: [expect.stringMatching(/on none of your branches.* lib\.js/), SENT_AGAIN],
    });
    expect(a.quicksave('push', 'later').pushed).toEqual([]);
    const b = loadedElsewhere(join, 'task@laptop');
    expect([b.git('rev-parse', 'HEAD'), b.read('work.txt'), b.read('asked.txt')]).toEqual([
      commit,
      'work',
      how.flags ? 'asked' : null,
    ]);
  });

  test.each([false, true])('and from here too is told of until its slot is dropped, ahead of it: %s', (isAhead) => {
    const { a } = removedSlot({ isAhead });
    a.quicksave('rm', 'shared');
    a.quicksave('gc');
    for (const named of [[], ['later']])
      expect(a.quicksave('push', ...named).warnings).toEqual([
        expect.stringMatching(/^task@laptop .* cannot be loaded .*`quicksave remote prune cloud --drop task@laptop`/),
      ]);
    a.quicksave('remote', 'prune', 'cloud', '--drop', 'task@laptop');
    expect(a.quicksave('push').warnings).toEqual([]);
  });

  const rewrite = (origin) => origin.git('reset', '--quiet', '--hard', 'HEAD~1');
  const changes = {
    'was deleted': (origin) => {
      origin.git('switch', '--quiet', '--create', 'dev', 'HEAD~1');
      origin.git('branch', '-D', 'main');
    },
    'gave way to one with new commits': (origin) => {
      changes['was deleted'](origin);
      origin.commit({ 'new.js': 'new' });
    },
    'was forced back': rewrite,
    'was forced to new commits': (origin) => {
      rewrite(origin);
      origin.commit({ 'new.js': 'new' });
    },
  };
  /** `origin` has two commits on its default branch, and a slot that builds on the second has been pushed. */
  function onTrunk(where, files = { 'lib.js': 'lib' }) {
    const remote = where === 'a folder' ? folderRemote() : { url: 'git+origin', env: {} };
    if (where === 'another repository') remote.url = `git+${machines().server.repository().path}`;
    const { origin, join } = fleet(remote, PLAIN);
    const commit = origin.commit(files);
    const a = join('laptop');
    a.write({ 'work.txt': 'work' }).quicksave('save', 'task');
    a.quicksave('push');
    return { origin, join, a, commit };
  }

  test.each(
    sampleOf([
      ...Object.keys(changes).flatMap((change) => ['a folder', 'origin'].map((where) => [change, where, false])),
      ['was deleted', 'a folder', true],
      ['was forced to new commits', 'origin', true],
      ['was deleted', 'another repository', false],
      ['was forced to new commits', 'another repository', false],
    ]),
  )('goes when the default branch %s, with saves in %s, fetched: %s', (change, where, isFetched) => {
    const { origin, join, a, commit } = onTrunk(where);
    changes[change](origin);
    prune(origin);
    if (isFetched) a.git('fetch', '--quiet');
    const refs = a.git('for-each-ref');
    expect(a.quicksave('push')).toMatchObject({
      pushed: { length: 2 },
      warnings: [expect.stringMatching(/^laptop\/main .* was sent/), SENT_AGAIN],
    });
    expect([a.quicksave('push').pushed, a.git('for-each-ref')]).toEqual([[], refs]);
    const b = loadedElsewhere(join, 'task@laptop');
    expect([b.git('rev-parse', 'HEAD'), b.read('work.txt')]).toEqual([commit, 'work']);
  });

  test.each(
    sampleOf([
      ['a folder', [2, 1]],
      ['origin', [3, 2]],
      ['another repository', [2, 1]],
    ]),
  )('is not sent for a default branch that has only moved on, with saves in %s', (where, connections) => {
    const { origin, a } = onTrunk(where);
    origin.git('config', 'uploadpack.allowFilter', 'true');
    const { bin } = a.machine;
    bin.write({
      ssh: { text: `#!/bin/sh\necho >> ${bin.at('log')}\nfor last; do :; done\nexec sh -c "$last"\n`, mode: 0o755 },
    });
    a.git('config', 'ssh.variant', 'simple');
    const address = a.git('remote', 'get-url', 'origin');
    a.git('config', `url.ssh://localhost${origin.path}.insteadOf`, address);
    origin.commit({ 'new.js': 'new' });
    for (const count of connections) {
      bin.write({ log: '' });
      const { pushed, warnings } = a.write({ round: `${Math.random()}` }).quicksave('push');
      expect([pushed.map(({ name }) => name), warnings, bin.read('log').length]).toEqual([['laptop/main'], [], count]);
    }
  });

  const token = ['ghp', 'R8mK2vQx7LwZ4nTb9YcD1fHs6JpA3eUg5XoN'].join('_');
  test.each(
    sampleOf([
      ['a folder', false],
      ['origin', false],
      ['another repository', false],
      ['a folder', true],
      ['origin', true],
    ]),
  )('is told from one whose branch has only moved on, with saves in %s, forced: %s', (where, isForced) => {
    const { origin, a } = onTrunk(where);
    a.git('switch', '--quiet', '--create', 'topic');
    a.commit({ 'lib.js': `const token = '${token}';\n` });
    a.git('push', '--quiet', 'origin', 'topic');
    origin.git('switch', '--quiet', 'topic');
    if (isForced) rewrite(origin);
    origin.commit({ 'new.js': 'new' });
    origin.git('switch', '--quiet', 'main');
    if (isForced) expect(a.failure('push').code).toBe('secret');
    else expect(a.quicksave('push')).toMatchObject({ pushed: [{ name: 'laptop/topic' }], warnings: [] });
  });

  test.each(['a folder', 'origin'])('is told from one whose branch was merged, with saves in %s', (where) => {
    const { origin, a } = onTrunk(where);
    a.git('switch', '--quiet', '--create', 'topic');
    a.commit({ 'lib.js': `const token = '${token}';\n` });
    a.git('push', '--quiet', 'origin', 'topic');
    origin.git('merge', '--quiet', '--no-ff', '--no-edit', 'topic');
    deleted(origin);
    expect(a.quicksave('push')).toMatchObject({ pushed: [{ name: 'laptop/topic' }], warnings: [] });
  });

  test.each([
    ['a source file', { 'lib.js': `const token = '${token}';\n` }],
    ['a settings file', { '.env': 'DB_PASSWORD=vK8sQ2mZx7Lw4nTb\n' }],
  ])('is not sent where it was forced away for a secret in %s', (_, files) => {
    const { origin, a } = onTrunk('a folder', files);
    changes['was forced to new commits'](origin);
    expect(a.failure('push').code).toBe('secret');
  });

  test.each([
    ['kept', 'personal data', 'topic'],
    ['deleted, with another branch checked out', null, 'main'],
  ])('is not sent where it was rewritten to purge a file, which is now ignored and %s', (_, content, branch) => {
    const { join } = fleet(folderRemote(), PLAIN);
    const a = join('laptop');
    a.git('switch', '--quiet', '--create', 'topic');
    a.commit({ 'lib.js': 'lib', 'data/people.csv': 'personal data' });
    a.git('push', '--quiet', 'origin', 'topic');
    a.quicksave('save', 'task');
    a.quicksave('push');
    a.git('rm', '--cached', 'data/people.csv');
    a.write({ '.gitignore': 'data/\n', 'data/people.csv': content }).git('add', '.gitignore');
    a.git('commit', '--amend', '--no-edit');
    a.git('push', '--quiet', '--force', 'origin', 'topic');
    a.quicksave('push');
    a.write({ more: '' }).git('switch', '--quiet', branch);
    expect(a.quicksave('push')).toMatchObject({
      pushed: [{ name: `laptop/${branch}` }],
      warnings: [expect.stringMatching(/^task@laptop .*data\/people\.csv \(you have purged it/)],
    });
    a.quicksave('load', 'task');
    expect(a.failure('export', '-o', '../task.qsave').code).toBe('secret');
  });
});

test('a path to include need only be in one of the saves that are pushed', () => {
  const { join } = fleet(folderRemote(), { flags: ['--no-encrypt'] });
  const a = join('laptop');
  a.write({ '.env': 'DB_PASSWORD=Zk83hQp1Lm92Xw\n' }).quicksave('save', 'old');
  a.write({ '.env': null });
  expect(a.failure('push', '--include', '.evn').message).toContain('neither in the save nor on disk');
  expect(a.quicksave('push', '--include', '.env').withheld).toEqual([]);
  const b = join('desktop');
  b.quicksave('pull');
  b.quicksave('load', 'old@laptop');
  expect(b.read('.env')).toContain('Zk83hQp1Lm92Xw');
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
