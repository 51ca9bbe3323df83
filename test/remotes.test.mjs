// The suite that every kind of remote passes.
import { randomBytes } from 'node:crypto';
import { fileURLToPath } from 'node:url';
import { brotliDecompressSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { kindOf } from '../src/sync/backends/registry.ts';
import { runClaude } from './support/claude-code.mjs';
import { scratch } from './support/machine.mjs';
import { toolCall } from './support/model.mjs';
import { become, fleet, launch, libraryOn, loadAs, remoteKinds } from './support/remotes.mjs';
import { testsOn } from './support/sample.mjs';
import { IS_THOROUGH } from './support/thorough.mjs';
import { Transcript } from './support/transcript.mjs';

const KINDS = remoteKinds();
const YEAR_MS = 365 * 24 * 3_600_000;

const preload = (name) =>
  `--require ${JSON.stringify(fileURLToPath(new URL(`./support/${name}.cjs`, import.meta.url)))}`;
const bash = (command) => toolCall('Bash', { command });

async function backendOf({ url, env }) {
  for (const [name, value] of Object.entries({ ...env, AWS_PROFILE: undefined })) vi.stubEnv(name, value);
  const backend = await (await kindOf(url).load()).open({ url, subject: 'it', root: scratch(), patienceMs: 60_000 });
  onTestFinished(() => backend.close());
  return backend;
}

for (const { kind, make, isMissing } of Object.values(KINDS)) {
  describe.skipIf(isMissing)(kind, () => {
    const inTurn = testsOn(
      kind,
      Object.values(KINDS).map((one) => one.kind),
    );

    inTurn('it gets, lists, puts if absent and deletes', async () => {
      const backend = await backendOf(make());
      const bytes = randomBytes(300_000);
      expect([await backend.get('a/1'), await backend.list('a/')]).toEqual([null, []]);
      await backend.delete('a/1');
      for (const key of ['a/1', 'a/10', 'a/deep/1', 'ab/1', 'a-b/1'])
        expect(await backend.putIfAbsent(key, bytes)).toBe(true);
      expect(await backend.putIfAbsent('a/1', bytes)).toBe(false);
      expect(await backend.putIfAbsent('a/1', Buffer.from('other'))).toBe(false);
      const got = await Promise.all(['a/1', 'a/2', 'ab/1'].map((key) => backend.get(key)));
      expect(got.map((value) => value?.equals(bytes))).toEqual([true, undefined, true]);
      await backend.delete('a/1');
      expect(await backend.get('a/1')).toBe(null);
      expect((await backend.list('a/')).sort()).toEqual(['a/10', 'a/deep/1']);
      expect(await backend.putIfAbsent('a/1', Buffer.from('again'))).toBe(true);
      expect(String(await backend.get('a/1'))).toBe('again');
    });

    inTurn('of eight clients that put one key, one wins', async () => {
      const remote = make();
      const backends = await Promise.all(Array.from({ length: 8 }, () => backendOf(remote)));
      for (const key of ['race/1', 'race/2']) {
        const wins = await Promise.all(backends.map((backend, at) => backend.putIfAbsent(key, Buffer.from(`${at}`))));
        expect(wins.filter(Boolean)).toHaveLength(1);
        expect(String(await backends[0].get(key))).toBe(`${wins.indexOf(true)}`);
      }
    });

    inTurn('a Claude Code session goes from A to B and back', async () => {
      const { join } = fleet(make());
      const [a, b] = [join('laptop'), join('desktop')];
      const commit = 'git switch -qc kumquat && echo lib > lib.js && git add lib.js && git commit -qm lib';
      await runClaude(a, 'Start the kumquat feature', {
        replies: [bash(`${commit} && echo half > app.js`), 'Half done.'],
      });
      expect(a.quicksave('push').pushed.map(({ name }) => name)).toEqual(['laptop/kumquat']);

      const untouched = b.state();
      const [there] = b.quicksave('pull').saves;
      expect(b.state()).toEqual(untouched);
      expect(there.load).toEqual(['quicksave', 'load', 'laptop/kumquat']);
      const { resume, signer } = loadAs(b, there.load);
      expect(signer).toMatchObject({ machine: 'laptop', trust: 'unknown' });
      expect(b.state()).toEqual(a.state());
      const second = await runClaude(b, 'Write the other half', {
        resume,
        replies: [bash('git add . && git commit -qm half && echo whole > app.js'), 'All written.'],
      });
      expect(second.rejections).toEqual([]);
      expect(second.firstSent).toMatch(/Start the kumquat feature.*Half done/s);
      b.quicksave('push');

      const [back] = a.quicksave('pull').saves;
      expect(back).toMatchObject({ name: 'desktop/kumquat', relation: 'ahead', save: { session: { turns: 2 } } });
      const third = await runClaude(a, 'Ship it', { resume: loadAs(a, back.load).resume, replies: ['Shipped.'] });
      expect(third.rejections).toEqual([]);
      expect(third.firstSent).toMatch(/Start the kumquat feature.*Half done.*Write the other half.*All written/s);
      expect(a.state()).toEqual(b.state());
    });

    inTurn('two machines that diverge offline lose nothing, whatever their clocks say', () => {
      const { join } = fleet(make(), { files: { 'app.js': 'one\n2\n3\n4\nfive\n' } });
      const [a, b] = [join('laptop'), join('desktop')];
      const withClock = (project, error, ...args) => {
        const { code, stdout, stderr } = project.cli(['--json', ...args], {
          env: { NODE_OPTIONS: preload('wrong-clock'), CLOCK_ERROR_MS: `${error}` },
        });
        expect(code, stderr).toBe(0);
        return JSON.parse(stdout);
      };
      const stale = withClock(a, 5 * YEAR_MS, 'memory', 'add', 'Deploys go through the old gateway');
      withClock(a.write({ 'notes.txt': 'start\n' }), 5 * YEAR_MS, 'save', 'task');
      a.quicksave('push');
      loadAs(b, b.quicksave('pull').saves[0].load);

      // Each later save says that it is older than the one that they both follow from.
      withClock(b, -YEAR_MS, 'memory', 'forget', stale.id);
      withClock(b, -YEAR_MS, 'once', 'mail', '--', 'true');
      a.quicksave('memory', 'add', 'The tests need a running database');
      const ofB = withClock(b.write({ 'app.js': 'one\n2\n3\n4\nFIVE\n', 'b.txt': 'b\n' }), -YEAR_MS, 'save', 'task');
      const ofA = withClock(a.write({ 'app.js': 'ONE\n2\n3\n4\nfive\n', 'a.txt': 'a\n' }), YEAR_MS, 'save', 'task');
      b.quicksave('push');
      a.quicksave('push');

      expect(b.quicksave('pull').conflicts).toMatchObject([
        { slot: 'task', here: { id: ofB.id }, there: { id: ofA.id } },
      ]);
      const { conflicts } = a.quicksave('pull');
      expect(conflicts).toMatchObject([
        { here: { id: ofA.id, machine: 'laptop' }, there: { id: ofB.id, machine: 'desktop' } },
      ]);
      loadAs(a, conflicts[0].merge);
      const joined = withClock(a, -2 * YEAR_MS, 'save', 'task');
      a.quicksave('push');
      const settled = b.quicksave('pull');
      expect(settled.conflicts).toEqual([]);
      expect(b.quicksave('load', 'task').save.id).toBe(joined.id);

      for (const project of [a, b]) {
        expect(['app.js', 'a.txt', 'b.txt'].map((name) => project.read(name))).toEqual([
          'ONE\n2\n3\n4\nFIVE\n',
          'a\n',
          'b\n',
        ]);
        expect(project.quicksave('list').map(({ id }) => id)).toEqual(expect.arrayContaining([ofA.id, ofB.id]));
        expect(project.quicksave('memory', 'list').map(({ body }) => body.trim())).toEqual([
          'The tests need a running database',
        ]);
        expect(project.quicksave('effects')).toMatchObject([{ key: 'mail', state: 'done' }]);
      }
    });

    inTurn('a push puts back a pack, a pointer or a key that the storage has lost or cut short', async () => {
      const remote = make();
      const { join } = fleet(remote);
      const a = join('laptop').write({ 'work.bin': randomBytes(50_000) });
      const project = await libraryOn(a);
      await project.save({ slot: 'early' });
      await project.push();
      const cutShort = (key, bytes) => remote.write(key, bytes.subarray(0, 100));
      // Git checks its own objects, and its listing gives no sizes.
      const faults = kind === 'git' ? [remote.remove] : [remote.remove, cutShort];
      for (const spoil of faults) {
        for (const prefix of ['packs/', 'heads/', 'keys/']) {
          for (const [key, bytes] of await remote.objects()) if (key.startsWith(prefix)) await spoil(key, bytes);
          expect((await project.push()).warnings).toEqual([expect.stringContaining(`(${prefix}`)]);
          expect(await project.remotes.verify()).toMatchObject({ ok: true, saves: 1 });
        }
      }
      expect(await project.push()).toMatchObject({ warnings: [], bytesSent: 0 });
      const b = join('desktop');
      b.quicksave('pull');
      b.quicksave('load', 'early');
      expect(b.state()).toEqual(a.state());
    });

    // The order of a push's writes is the same for every kind of remote.
    test.runIf(IS_THOROUGH || kind === 'S3')(
      'a push killed at any point leaves a remote that pulls cleanly, and a repeat finishes it',
      async () => {
        const { join } = fleet(make());
        const [a, b] = [join('laptop'), join('desktop')];
        const [ofA, ofB] = [await libraryOn(a), await libraryOn(b)];
        const pulled = async () => {
          become(b);
          const { problems, saves } = await ofB.pull();
          expect(problems).toEqual([]);
          return saves.find(({ name }) => name === 'laptop/main')?.save.id ?? null;
        };
        const pushKilledAt = (step) =>
          launch(a, ['push'], {
            NODE_OPTIONS: preload('kill-at-request'),
            KILL_AT_REQUEST: `${step}`,
            KILL_AFTER_WRITES: `${IS_THOROUGH}`,
          });

        // The first push sets the remote up. Each kill leaves its debris for the next attempt.
        let step = 1;
        while ((await pushKilledAt(step++)).signal) expect([null, await ofA.head()]).toContain(await pulled());
        const outcomes = new Set();
        for (let before = await pulled(), isKilled = true, step = 1; isKilled; step++) {
          a.write({ 'work.bin': randomBytes(50_000) });
          isKilled = (await pushKilledAt(step)).signal !== null;
          const [head, arrived] = [await ofA.head(), await pulled()];
          expect([before, head]).toContain(arrived);
          if (isKilled) outcomes.add(arrived === head);
          become(a);
          await ofA.push();
          before = await pulled();
          expect(before).toBe(head);
        }
        expect(outcomes).toEqual(new Set([false, true]));
        expect((await ofB.remotes.verify()).problems).toEqual([]);
        b.quicksave('load');
        expect(b.state()).toEqual(a.state());
      },
    );

    inTurn('its bytes give nothing away, and a flipped one is caught in every object', async () => {
      const remote = make();
      const { join, clone } = fleet(remote, { files: { '.gitignore': '.env\n' } });
      const a = join('laptop');
      a.git('switch', '--quiet', '--create', 'persimmon-branch');
      a.write({ '.env': 'DB_PASSWORD=tr0ub4dor-and-3\n', 'quince-notes.txt': 'medlar content\n' });
      new Transcript(a).turn('Rename the kumquat, with tr0ub4dor-and-3');
      const saved = a.quicksave('save', 'loquat-slot');
      expect(a.quicksave('push')).toMatchObject({ redactions: 1, withheld: [{ path: '.env' }] });

      const objects = await remote.objects();
      const inTheClear = [...objects].filter(
        ([, bytes]) => !bytes.toString('latin1').startsWith('age-encryption.org/v1\n'),
      );
      expect(inTheClear.map(([key]) => key)).toEqual(['config']);
      const everything = [...[...objects].flat(), remote.everything?.() ?? '']
        .map((part) => part.toString('latin1'))
        .join();
      const hash = a.run('sha256sum', ['quince-notes.txt']).stdout.slice(0, 16);
      for (const word of ['kumquat', 'tr0ub4dor', 'quince', 'medlar', 'persimmon', 'loquat', 'laptop', saved.id, hash])
        expect(everything).not.toContain(word);

      expect([...objects.keys()].map((key) => key.split('/')[0]).sort()).toEqual(['config', 'heads', 'keys', 'packs']);
      const desktop = clone('desktop');
      const b = await libraryOn(desktop);
      for (const [key, bytes] of objects) {
        for (const at of [0, bytes.length >> 1, bytes.length - 1]) {
          await remote.write(key, Buffer.from(bytes.map((byte, index) => (index === at ? byte ^ 1 : byte))));
          // A machine that has seen nothing, not even the remote's key.
          desktop.machine.home.write({ '.config/quicksave/keys/remotes': null });
          await b.remotes.add('cloud', remote.url);
          const [problem] = await b.pull().then(
            ({ problems }) => problems,
            (error) => [error],
          );
          expect(problem, `${key} at ${at}`).toMatchObject({ code: 'damaged', message: expect.stringContaining(key) });
          expect(await b.list()).toEqual([]);
          await b.remotes.rm('cloud');
        }
        await remote.write(key, bytes);
      }
      await b.remotes.add('cloud', remote.url);
      expect((await b.pull()).saves[0].save.prompt).toMatch(/^Rename the kumquat, with (?!.*tr0ub4dor)/);
    });
  });
}

test('without encryption the same search finds the words, though never the secret, and a flipped byte is still caught', async () => {
  const remote = KINDS.folder.make();
  const { join } = fleet(remote, { files: { '.gitignore': '.env\n' }, flags: ['--no-encrypt'] });
  const a = join('laptop').write({ '.env': 'DB_PASSWORD=tr0ub4dor-and-3\n' });
  new Transcript(a).turn('Rename the kumquat, with tr0ub4dor-and-3');
  a.quicksave('push');
  const [key, pack] = [...(await remote.objects())].find(([name]) => name.startsWith('packs/'));
  const content = brotliDecompressSync(pack.subarray(0, -32)).toString();
  expect(content).toContain('kumquat');
  expect(content).not.toContain('tr0ub4dor');
  pack[40] ^= 1;
  await remote.write(key, pack);
  const { code, stderr } = join('desktop').cli(['pull']);
  expect([code, stderr]).toEqual([4, expect.stringContaining(`${key} does not match its checksum`)]);
});

test.skipIf(KINDS.s3.isMissing)('S3 lists past the end of a page', async () => {
  const backend = await backendOf(KINDS.s3.make());
  const keys = Array.from({ length: 1050 }, (_, at) => `many/${at}`);
  for (let at = 0; at < keys.length; at += 25)
    await Promise.all(keys.slice(at, at + 25).map((key) => backend.putIfAbsent(key, Buffer.from('x'))));
  const requests = vi.spyOn(globalThis, 'fetch');
  onTestFinished(() => requests.mockRestore());
  expect((await backend.list('many/')).sort()).toEqual(keys.sort());
  expect(requests).toHaveBeenCalledTimes(2);
});
