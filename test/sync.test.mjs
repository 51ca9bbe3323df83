// Pushing and pulling, where the kind of remote makes no difference.
import { createHash, randomBytes } from 'node:crypto';
import { cpSync, renameSync, rmSync } from 'node:fs';
import { brotliCompressSync } from 'node:zlib';
import { generateX25519Identity } from 'age-encryption';
import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { signatureFor } from '../src/keys/signing.ts';
import { applyDelta, makeDelta } from '../src/sync/delta.ts';
import { checkOf, lockAway } from '../src/sync/remote-key.ts';
import { HookedSession } from './support/hooks.mjs';
import { processesOf } from './support/machine.mjs';
import { become, fleet, folderRemote, launch, libraryOn, loadAs, RECIPIENT } from './support/remotes.mjs';
import { Transcript } from './support/transcript.mjs';

const MIB = 2 ** 20;
const words = (bytes) => randomBytes(bytes / 2).toString('hex');
const names = (saves) => saves.map(({ name }) => name).sort();
const keysOf = async (remote, prefix) =>
  [...(await remote.objects()).keys()].filter((key) => key.startsWith(prefix)).sort();
const sizeOf = async (remote) => [...(await remote.objects()).values()].reduce((sum, { length }) => sum + length, 0);

const withSum = (key, body) =>
  Buffer.concat([Buffer.from(body), createHash('sha256').update(`${key}\n${body}`).digest()]);

function pair(options) {
  const remote = folderRemote();
  const { join, ...rest } = fleet(remote, options);
  return { remote, a: join('laptop'), b: join('desktop'), join, ...rest };
}

test('a delta gives back the bytes, and is small where little has changed', () => {
  const piece = fc.oneof(fc.uint8Array({ maxLength: 80 }), fc.tuple(fc.nat(3000), fc.nat(400)));
  const check = (bytes, pieces) => {
    const base = Buffer.from(bytes);
    const made = Buffer.concat(
      pieces.map((one) => (Array.isArray(one) ? base.subarray(one[0], one[0] + one[1]) : one)),
    );
    expect(applyDelta(base, makeDelta(base, made)).equals(made)).toBe(true);
  };
  const base = fc.uint8Array({ maxLength: 3000, size: 'max', max: 3 });
  fc.assert(fc.property(base, fc.array(piece), check), { seed: 7, numRuns: 300 });
  const large = randomBytes(MIB - 10);
  const edited = Buffer.concat([Buffer.from('new'), large.subarray(0, 5000), large.subarray(9000), Buffer.from('end')]);
  expect(makeDelta(large, edited).length).toBeLessThan(60);
});

describe('only what is missing moves', () => {
  test('one more turn costs its own bytes, in as many requests as the turn before', async () => {
    const { a } = pair();
    const transcript = new Transcript(a.write({ 'data.bin': randomBytes(MIB) })).turn('Begin', words(1.9 * MIB));
    const project = await libraryOn(a);
    await project.push();
    const requests = new Set();
    for (const size of [2000, 150_000, 2000]) {
      const reply = words(size);
      transcript.turn('Go on', reply);
      const pushed = await project.push();
      expect(pushed.bytesSent).toBeLessThan(2 * brotliCompressSync(reply).length + 8192);
      requests.add(pushed.requests);
    }
    expect(requests.size).toBe(1);
    expect(await project.push()).toMatchObject({ pushed: [], bytesSent: 0 });
  });

  test('what was pulled is not sent back, even once the cache has gone or rotted', () => {
    const { a, b, join } = pair();
    a.write({ 'data.bin': randomBytes(2 * MIB) }).quicksave('push');
    loadAs(b, b.quicksave('pull').saves[0].load);
    expect(b.write({ 'note.txt': '1' }).quicksave('push').bytesSent).toBeLessThan(8192);
    expect(a.quicksave('pull').bytesReceived).toBeLessThan(8192);
    expect(b.write({ 'note.txt': '2', '.git/quicksave/state/cache': null }).quicksave('push').bytesSent).toBeLessThan(
      8192,
    );
    b.run('sh', [
      '-c',
      'for f in .git/quicksave/state/cache/remote-*/*/runtime.db; do yes rot | head -c 9000 > $f; done',
    ]);
    expect(b.write({ 'note.txt': '3' }).quicksave('push').bytesSent).toBeLessThan(8192);
    const c = join('spare');
    c.quicksave('pull');
    c.quicksave('load');
    expect(c.state()).toEqual(b.state());
  });

  test('a large push that was killed carries on after the packs that arrived', async () => {
    const { a, b, remote } = pair();
    a.write({ 'data.bin': randomBytes(20 * MIB) }).quicksave('save');
    const preload = `--require ${new URL('./support/kill-at-request.cjs', import.meta.url).pathname}`;
    // A step each for the key, the config and two packs.
    expect((await launch(a, ['push'], { NODE_OPTIONS: preload, KILL_AT_REQUEST: '5' })).signal).toBe('SIGKILL');
    expect((await keysOf(remote, 'packs/')).filter((key) => !key.endsWith('.partial'))).toHaveLength(2);
    expect(a.quicksave('push').bytesSent).toBeLessThan(5 * MIB);
    loadAs(b, b.quicksave('pull').saves[0].load);
    expect(b.state()).toEqual(a.state());
  });
});

describe('heads and slots', () => {
  test('a bare push sends the head and every slot, and a named one only that', () => {
    const { a, b } = pair();
    for (const slot of ['one', 'two']) a.write({ 'file.txt': slot }).quicksave('save', slot);
    expect(names(a.quicksave('push', 'one').pushed)).toEqual(['one@laptop']);
    expect(names(a.write({ 'file.txt': 'now' }).quicksave('push').pushed)).toEqual(['laptop/main', 'two@laptop']);
    expect(b.cli(['pull']).stdout).toMatch(
      /Pulled 3 saves.*quicksave load laptop\/main\n.*quicksave load one@laptop\n/s,
    );
    b.quicksave('gc');
    b.quicksave('load', 'one');
    expect(b.read('file.txt')).toBe('one');
    expect(names(b.write({ 'file.txt': 'mine' }).quicksave('push').pushed)).toEqual(['desktop/main']);
    expect(b.quicksave('verify').ok).toBe(true);
  });

  test("some layers alone do not take the whole save's place", () => {
    const { a, b } = pair();
    a.write({ 'work.txt': 'work' }).quicksave('push');
    a.quicksave('memory', 'add', 'Deploy on Tuesdays');
    a.quicksave('push', '--layers', 'memory');
    expect(names(b.quicksave('pull').saves)).toEqual(['laptop/main', 'laptop/main+memory']);
    expect(b.failure('load').hint).toContain('laptop/main, laptop/main+memory');
    b.quicksave('load', 'laptop/main+memory');
    expect([b.read('work.txt'), b.quicksave('memory', 'list').length]).toEqual([null, 1]);
  });

  test('a memory that comes with a save already loaded is merged, and the later work stays', () => {
    const { a, b } = pair();
    a.write({ 'work.txt': 'first' }).quicksave('push');
    loadAs(b, b.quicksave('pull').saves[0].load);
    b.write({ 'work.txt': 'later' }).quicksave('save');
    a.quicksave('memory', 'add', 'Deploy on Tuesdays');
    a.quicksave('push');
    const [news] = b.quicksave('pull').saves;
    expect([news.isNew, news.relation, b.quicksave('memory', 'list')]).toEqual([true, 'behind', []]);
    loadAs(b, news.load);
    expect([b.read('work.txt'), b.quicksave('memory', 'list').length]).toEqual(['later', 1]);
  });

  test('a slot that was pushed long ago loads with what its machine has done and forgotten since', async () => {
    const { a, b } = pair();
    const send = (project) => project.cli(['once', 'invoice', '--', 'sh', '-c', 'echo sent; touch sent']).stdout;
    const tally = async (project) =>
      (await libraryOn(project)).bucket({ name: 'tally', version: 1, rewinds: false, travels: true, merge: Math.min });
    await (await tally(a)).set('sent', 0);
    a.quicksave('memory', 'add', 'Deploy by FTP', '--title', 'Deploy');
    a.quicksave('queue', 'add', 'Send the invoice');
    a.quicksave('save', 'before');
    a.quicksave('push');
    send(a);
    await (await (await libraryOn(a)).queue.claim()).complete();
    await (await tally(a)).set('sent', 1);
    a.quicksave('memory', 'forget', 'Deploy');
    a.quicksave('memory', 'add', 'Invoices go out on Fridays', '--title', 'Invoices');
    a.quicksave('memory', 'add', 'I like tabs', '--scope', 'user');
    a.quicksave('push', 'before', '--layers', 'workspace');
    expect(names(a.quicksave('push').pushed)).toEqual(['laptop/main']);
    a.write({ 'later.txt': 'later' }).quicksave('push', a.quicksave('save').id, '--user-memory');
    b.quicksave('pull');

    b.quicksave('load', 'laptop/before+workspace');
    expect([b.quicksave('effects'), b.quicksave('memory', 'list')]).toEqual([[], []]);
    expect(b.quicksave('load', 'before').effectsSince).toMatchObject([{ key: 'invoice' }]);
    expect([send(b), b.read('sent')]).toEqual(['sent\n', null]);
    expect(b.quicksave('memory', 'list').map(({ title }) => title)).toEqual(['Invoices']);
    expect(await (await tally(b)).get('sent')).toBe(1);
    expect(await (await libraryOn(b)).queue.list()).toMatchObject([{ state: 'done' }]);
  });

  test('a slot that was pushed by name learns of effects from a later one', () => {
    const { a, b } = pair();
    a.quicksave('push', a.quicksave('save', 'v1').slot);
    a.cli(['once', 'invoice', '--', 'touch', 'sent']);
    a.quicksave('push', a.quicksave('save', 'v2').slot);
    b.quicksave('pull');
    expect(b.quicksave('load', 'v1').effectsSince).toMatchObject([{ key: 'invoice', state: 'done' }]);
  });

  test('a slot is pushed again without a file that the plan has come to exclude', () => {
    const { a, b } = pair();
    a.write({ 'customers.csv': 'names' }).quicksave('save', 'good');
    a.quicksave('push');
    a.write({ '.quicksave/workspace.yaml': 'paths:\n  exclude: [customers.csv]\n' }).quicksave('push');
    b.quicksave('pull');
    b.quicksave('load', 'good');
    expect(b.read('customers.csv')).toBeNull();
  });

  test('a copy of the project folder pushes beside the original, and neither overwrites the other', () => {
    const { a, b } = pair();
    a.quicksave('push');
    const copy = a.machine.folder('copy');
    cpSync(a.path, copy.path, { recursive: true });
    const ids = [a, copy].map((one, at) => one.write({ 'work.txt': `${at}` }).quicksave('push').pushed[0].save.id);
    const { saves } = b.quicksave('pull');
    expect(saves.map(({ save }) => save.id).sort()).toEqual(ids.sort());
    expect(new Set(names(saves)).size).toBe(2);
  });

  test("another project's saves on the same remote are neither pulled nor dropped", async () => {
    const { a, b, remote } = pair();
    const other = await libraryOn(a.machine.repository({ 'other.txt': 'other' }, 'other'));
    await other.remotes.add('cloud', remote.url, { recipients: [RECIPIENT] });
    await other.save({ slot: 'task' });
    await other.push();
    await (await libraryOn(a)).push();
    const desktop = await libraryOn(b);
    expect(await desktop.pull()).toMatchObject({
      saves: [{ name: 'laptop/main' }],
      warnings: [expect.stringContaining('another repository')],
    });
    expect(await desktop.list()).toMatchObject([{ slot: null }]);
    await desktop.remotes.prune('cloud', { drop: ['laptop'] });
    expect([(await desktop.pull()).saves, await other.remotes.verify()]).toMatchObject([[], { ok: true, saves: 1 }]);
  });

  test('what was only pulled is not passed on, and its autosaves expire once later ones have come', async () => {
    const { a, b } = pair();
    a.quicksave('init', '--agent', 'claude-code');
    const [session, laptop, desktop] = [new HookedSession(a), await libraryOn(a), await libraryOn(b)];
    const ids = [];
    for (const turn of ['loaded', 'passed over', 'last']) {
      session.turn(turn, { 'work.txt': turn });
      ids.push(await laptop.head());
      become(a);
      await laptop.push({ save: ids.at(-1) });
      become(b);
      await desktop.pull();
      if (turn === 'loaded') await desktop.load('laptop/main');
    }
    await desktop.save();
    expect((await desktop.load()).warnings).toContainEqual(expect.stringContaining('quicksave load laptop/main'));
    become(a);
    await laptop.save({ slot: 'theirs' });
    await laptop.push();
    become(b);
    await desktop.pull();
    await desktop.remotes.add('spare', folderRemote().url, { encrypt: false });
    await expect(desktop.push({ save: 'spare' })).rejects.toThrow('is a remote');
    expect(names((await desktop.push({ remote: 'spare' })).pushed)).toEqual(['desktop/main']);
    vi.stubEnv('QUICKSAVE_MAX_STORE_MB', '0.001');
    const { removed } = await desktop.gc();
    expect(ids.map((id) => removed.includes(id))).toEqual([false, true, true]);
  });

  test("a machine's name stays text", () => {
    const { a, b } = pair();
    a.cli(['push'], { env: { QUICKSAVE_MACHINE: '--replace $(x)\u001b[2J' } });
    const { stdout } = b.cli(['pull']);
    expect(stdout).toContain('quicksave load replace-x-2J/main');
    expect(stdout).not.toContain('\u001b');
  });

  test('git+origin uses the origin, and no clone or branch shows the saves', () => {
    const { origin, clone } = fleet({ env: {} });
    const [a, b] = [clone('laptop'), clone('desktop')];
    // A setting of the project's own, as a credential helper would be.
    a.git('remote', 'set-url', 'origin', 'work:project');
    a.git('config', `url.file://${origin.path}.insteadOf`, 'work:project');
    for (const one of [a, b]) one.quicksave('remote', 'add', 'cloud', 'git+origin', '--recipient', RECIPIENT);
    a.write({ 'work.txt': 'work' }).quicksave('push');
    expect(origin.git('for-each-ref', '--format=%(refname)').replace(/\nrefs\/quicksave\/remote\/.*/g, '')).toBe(
      'refs/heads/main',
    );
    expect(clone('other').git('rev-list', '--all', '--count')).toBe('1');
    origin.quicksave('uninstall', '--purge');
    expect(loadAs(b, b.quicksave('pull').saves[0].load).changes).toEqual([{ path: 'work.txt', change: 'added' }]);
  });
});

describe('a remote that was tampered with', () => {
  test('a rollback is noticed on both sides, and sending again mends it', async () => {
    const { a, b, remote } = pair();
    a.write({ 'work.txt': 'old' }).quicksave('push');
    cpSync(remote.url, `${remote.url}-backup`, { recursive: true });
    a.write({ 'work.txt': 'new' }).quicksave('push');
    b.quicksave('pull');
    rmSync(remote.url, { recursive: true });
    expect(b.failure('pull')).toMatchObject({
      exit: 4,
      code: 'rolled-back',
      message: expect.stringContaining('is empty'),
    });
    renameSync(`${remote.url}-backup`, remote.url);

    expect(b.cli(['pull'])).toMatchObject({ code: 4, stderr: expect.stringContaining('rolled back') });
    expect(a.failure('push')).toMatchObject({ exit: 4, code: 'rolled-back' });
    a.quicksave('push', '--resend');
    loadAs(b, b.quicksave('pull').saves[0].load);
    expect(b.read('work.txt')).toBe('new');
  });

  test("a lost pack stops only that machine's saves, and stray files stop nothing", async () => {
    const { a, b, join, remote } = pair();
    a.quicksave('push');
    const [pack] = await keysOf(remote, 'packs/');
    b.quicksave('push');
    await remote.remove(pack);
    for (const key of await keysOf(remote, 'heads/')) await remote.write(`${key} (conflicted copy)`, 'x');
    await remote.write('heads/.DS_Store', 'x');
    const c = join('spare');
    const { code, stdout, stderr } = c.cli(['pull', '--json']);
    expect([code, names(JSON.parse(stdout).saves)]).toEqual([4, ['desktop/main']]);
    expect(stderr).toMatch(/is missing.*push --resend` on laptop/s);
    expect(c.failure('remote', 'prune').code).toBe('damaged');
    a.quicksave('push', '--resend');
    expect(names(c.quicksave('pull').saves)).toEqual(['desktop/main', 'laptop/main']);
  });

  test('one swapped for a remote that is not encrypted is not written to', async () => {
    const remote = folderRemote();
    const { clone } = fleet(remote);
    const [plain, careful] = [clone('plain'), clone('careful')];
    plain.quicksave('remote', 'add', 'cloud', remote.url, '--no-encrypt');
    plain.quicksave('push');
    const before = await remote.objects();
    expect(careful.quicksave('remote', 'add', 'cloud', remote.url).warnings[0]).toContain('is not encrypted');
    expect(careful.failure('push')).toMatchObject({ exit: 4, code: 'untrusted' });
    expect(await remote.objects()).toEqual(before);
  });

  test('one whose key was swapped for another, locked to the same recipient, is not written to', async () => {
    const { a, remote } = pair();
    const project = await libraryOn(a);
    await project.push();
    const { id } = JSON.parse(String((await remote.objects()).get('config')).split('\n')[0]);
    const identity = await generateX25519Identity();
    await lockAway({ putIfAbsent: remote.write }, id, identity, { recipients: [RECIPIENT] });
    const line = JSON.stringify({ magic: 'quicksave-remote', version: 1, id, key: checkOf(identity) });
    await remote.write('config', `${line}\n${createHash('sha256').update(line).digest('hex')}\n`);
    const before = await remote.objects();
    await expect(project.push({ resend: true })).rejects.toThrow('has another key');
    expect(await remote.objects()).toEqual(before);
  });

  test('a pointer that calls itself dropped, and names saves, needs trust like any other', async () => {
    const { a, b, remote } = pair({ flags: ['--no-encrypt'] });
    await (await libraryOn(a)).push();
    const [key] = await keysOf(remote, 'heads/');
    const pointer = { ...JSON.parse((await remote.objects()).get(key).subarray(0, -32)), isRetired: true };
    const body = JSON.stringify({ ...pointer, signature: signatureFor('pointer', pointer) });
    await remote.write(key, withSum(key, body));
    const project = await libraryOn(b);
    await project.keys.requireTrust(true);
    expect(await project.pull()).toMatchObject({ saves: [], problems: [{ code: 'untrusted' }] });
  });

  test('a pointer that was rewritten with a good checksum fails its signature', async () => {
    const { a, b, remote } = pair({ flags: ['--no-encrypt'] });
    a.quicksave('push');
    const [key] = await keysOf(remote, 'heads/');
    const body = (await remote.objects()).get(key).subarray(0, -32).toString().replace('laptop', 'lapdog');
    await remote.write(key, withSum(key, body));
    expect(b.cli(['pull'])).toMatchObject({ code: 4, stderr: expect.stringContaining('bad signature') });
    expect(b.quicksave('list')).toEqual([]);
  });

  test('with trust required, only a trusted machine is pulled from', () => {
    const { a, b } = pair();
    a.quicksave('push');
    b.quicksave('trust', '--require');
    expect(b.cli(['pull'])).toMatchObject({ code: 4, stderr: expect.stringContaining('unknown key') });
    expect(b.quicksave('list')).toEqual([]);
    b.quicksave('trust', a.quicksave('key').signingKey, '--name', 'mine');
    expect(b.quicksave('pull').saves).toMatchObject([{ name: 'mine/main', signer: { trust: 'trusted' } }]);
    b.quicksave('trust', a.quicksave('key').signingKey, '--remove');
    expect(b.failure('load', 'mine/main')).toMatchObject({ exit: 4, code: 'untrusted' });
  });
});

describe('keys', () => {
  test('a passphrase is needed once on each machine, and a wrong one is called that', async () => {
    const { a, b, remote } = pair({ flags: [] });
    const withPassphrase = (project, passphrase, command) =>
      project.cli([command], { env: { QUICKSAVE_PASSPHRASE: passphrase } });
    expect(a.failure('push')).toMatchObject({ code: 'no-key', hint: expect.stringContaining('--no-encrypt') });
    expect((await remote.objects()).size).toBe(0);
    expect(withPassphrase(a, 'open sesame', 'push').code).toBe(0);
    expect(b.failure('pull').code).toBe('no-key');
    expect(withPassphrase(b, 'open barley', 'pull')).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/passphrase .* is wrong/),
    });
    expect(withPassphrase(b, 'open sesame', 'pull').code).toBe(0);
    expect(b.quicksave('pull').saves).toHaveLength(1);
    for (const { machine } of [a, b]) expect(machine.home.run('grep', ['-rl', 'sesame', machine.path]).stdout).toBe('');
    expect(a.run('grep', ['-rl', 'AGE-SECRET-KEY', '.']).stdout).toBe('');
  });

  test("a remote's password and this machine's identity are in no save, and the password goes with its URL", async () => {
    const { a } = pair();
    const [project, token] = [await libraryOn(a), 'tr0ub4dor-and-3'];
    const kept = () => a.machine.home.run('grep', ['-rl', token, '.config']).stdout !== '';
    const url = `git+file://${a.machine.path}/none.git`;
    await project.remotes.add('other', `${url}?token=${token}`);
    new Transcript(a).turn(`Use ${token} with ${a.machine.home.read('.config/quicksave/keys/age.txt').trim()}`);
    expect(await project.push()).toMatchObject({
      pushed: [{ save: { prompt: expect.not.stringMatching(/tr0ub|KEY-1/) } }],
    });
    for (const forget of [() => project.remotes.set('other', { url }), () => project.remotes.rm('other')]) {
      await project.remotes.set('other', { url: `${url}?token=${token}` });
      await project.remotes.set('other', { autoPush: false });
      expect(kept()).toBe(true);
      await forget();
      expect(kept()).toBe(false);
    }
  });

  test('a machine that is no recipient is told how to become one', () => {
    const { a, b } = pair();
    b.machine.home.write({ '.config/quicksave/keys/age.txt': null });
    a.quicksave('push');
    const { recipient } = b.quicksave('key');
    expect(b.failure('pull')).toMatchObject({ code: 'no-key', hint: expect.stringContaining(recipient) });
    a.quicksave('remote', 'set', 'cloud', '--recipient', recipient);
    expect(b.quicksave('pull').saves).toHaveLength(1);
  });
});

test('a mistake in setting up a remote is named, and nothing is recorded', async () => {
  const { clone } = fleet({ env: {} });
  const project = await libraryOn(clone('laptop'));
  for (const [name, url, options, message] of [
    ['cloud', 'https://example.com/saves.git', {}, /needs git\+/],
    ['cloud', 'ftp://example.com', {}, /does not speak ftp/],
    ['cloud', 'git+upstream', {}, /no git remote "upstream"/],
    ['cloud', 'git+--upload-pack=x', {}, /not followed by a URL/],
    ['cloud', 's3://', {}, /names no bucket/],
    ['cloud', 's3://saves?endpiont=x', {}, /no setting "endpiont"/],
    ['cloud', 'postgres://me:pass/word@127.0.0.1/db', {}, /not a valid URL/],
    ['cloud', 'postgres://me:12?ab@127.0.0.1', {}, /not a valid URL/],
    ['cloud', 'saves', {}, /inside the project/],
    ['cloud', '../saves', { authority: true }, /folder remote cannot be the authority/],
    ['cloud', 'git+origin', { authority: true }, /git remote cannot be the authority/],
    ['cloud', '../saves', { recipients: ['AGE-SECRET-KEY-1'] }, /no age recipient/],
    ['../saves', 'cloud', {}, /no name for a remote/],
  ])
    await expect(project.remotes.add(name, url, options)).rejects.toThrow(message);
  await expect(project.push()).rejects.toThrow('has no remote');
});

describe('pruning', () => {
  test('a name that is both a slot and a machine drops neither', () => {
    const { a, b, join } = pair();
    a.quicksave('save', 'desktop');
    for (const project of [a, b]) project.quicksave('push');
    expect(a.failure('remote', 'prune', '--drop', 'desktop').hint).toMatch(/desktop@laptop, [0-9a-f]{16} /);
    a.quicksave('remote', 'prune', '--drop', 'desktop@laptop');
    expect(names(join('spare').quicksave('pull').saves)).toEqual(['desktop/main', 'laptop/main']);
  });

  test('it deletes what nothing needs, and what is dropped', async () => {
    const { a, b, join, remote } = pair();
    a.write({ 'data.bin': randomBytes(MIB) }).quicksave('save', 'old');
    a.quicksave('push');
    for (let turn = 0; turn < 2; turn++) a.write({ 'data.bin': randomBytes(MIB) }).quicksave('push');
    b.write({ 'data.bin': randomBytes(MIB) }).quicksave('push');
    const mebibytes = async () => Math.round((await sizeOf(remote)) / MIB);
    expect([await mebibytes(), a.quicksave('remote', 'prune').packsAfter, await mebibytes()]).toEqual([4, 1, 3]);
    expect(a.quicksave('remote', 'prune').bytesSent).toBe(0);
    expect(a.failure('remote', 'prune', '--drop', 'olf').hint).toContain('old@laptop');
    a.quicksave('remote', 'prune', '--drop', 'old', '--drop', 'desktop');
    expect(await mebibytes()).toBe(1);

    const c = join('spare');
    expect(names(c.quicksave('pull').saves)).toEqual(['laptop/main']);
    b.quicksave('push');
    loadAs(c, c.quicksave('pull').saves.find(({ name }) => name === 'desktop/main').load);
    expect(c.state()).toEqual(b.state());
  });
});

describe('automatic push', () => {
  const until = (check) => vi.waitFor(check, { timeout: 90_000, interval: 200 });

  test('nothing is uploaded unless asked; then each turn is, and those made offline catch up', async () => {
    const { a, b, remote } = pair();
    a.quicksave('init', '--agent', 'claude-code');
    const session = new HookedSession(a);
    const turn = (text) => {
      session.prompt(text);
      a.write({ 'work.txt': text });
      expect(session.stop('Done.')).toMatchObject({ code: 0, toUser: undefined });
    };
    const desktop = await libraryOn(b);
    const hasArrived = async (prompt) => {
      await until(() => expect(processesOf(a)).toEqual([]));
      become(b);
      expect((await desktop.pull()).saves).toMatchObject([{ save: { kind: 'auto', prompt } }]);
    };
    turn('one');
    expect([processesOf(a), (await remote.objects()).size]).toEqual([[], 0]);

    a.quicksave('remote', 'set', 'cloud', '--auto-push');
    turn('two');
    await hasArrived('two');

    renameSync(remote.url, `${remote.url}-away`);
    turn('three');
    await until(() => expect(processesOf(a)).toEqual([]));
    expect(a.cli(['status']).stdout).toMatch(/The automatic push failed.*is empty/);
    renameSync(`${remote.url}-away`, remote.url);
    session.start('resume');
    await hasArrived('three');
    expect(a.quicksave('remote', 'list')).toMatchObject([{ pushError: null }]);
  });
});
