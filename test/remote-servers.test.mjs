import { cpSync, existsSync, renameSync } from 'node:fs';
import { request as httpRequest, createServer as httpServer } from 'node:http';
import { createServer } from 'node:net';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, test, vi } from 'vitest';
import { scratch } from './support/machine.mjs';
import { fleet, launch, libraryOn, loadAs, RECIPIENT, remoteKinds } from './support/remotes.mjs';
import { RUN, withRun } from './support/runs.mjs';
import { testsOn } from './support/sample.mjs';
import { freePorts } from './support/servers.mjs';
import { sitting, standIn, turnsOn } from './support/stand-in.mjs';
import { listening, wireTo } from './support/wire.mjs';

const { s3, postgres } = remoteKinds();
const AS_AUTHORITY = { flags: ['--recipient', RECIPIENT, '--authority'] };
const SHORT_LEASE = { QUICKSAVE_LEASE_SECONDS: '6' };

const until = (check) => vi.waitFor(check, { timeout: 60_000, interval: 50 });

for (const entry of [s3, postgres]) {
  describe.skipIf(entry.isMissing)(`${entry.kind} as the authority`, () => {
    const inTurn = testsOn(entry, [s3, postgres]);

    inTurn('16 machines racing on one key run the command exactly once, and all get its output', async () => {
      const remote = entry.make();
      const { clone } = fleet(remote);
      const projects = Array.from({ length: 16 }, (_, at) => clone(`worker-${at}`));
      for (const project of projects)
        await (await libraryOn(project)).remotes.add('cloud', remote.url, { recipients: [RECIPIENT], authority: true });
      const world = projects[0].machine.folder('world');
      const script = `echo "$QUICKSAVE_MACHINE $QUICKSAVE_FENCE" >> ${world.at('sent')}; sleep 1; echo "by $QUICKSAVE_MACHINE"; exit 7`;

      // They race to set the remote up, too.
      const ends = await Promise.all(
        projects.map((project) => launch(project, ['once', 'invoice-42', '--', 'sh', '-c', script])),
      );
      expect(world.read('sent')).toMatch(/^worker-\d+ 1\n$/);
      const expected = { code: 7, stdout: `by ${world.read('sent').split(' ')[0]}\n`, stderr: '' };
      expect(ends).toMatchObject(projects.map(() => expected));
      const stored = [...(await remote.objects())].flat().join();
      expect(stored).not.toMatch(/invoice|worker/);
    });

    inTurn('a command that was cut short is run nowhere else until a person says that it failed', async () => {
      const { join } = fleet(entry.make(), AS_AUTHORITY);
      const [a, b] = [join('laptop'), join('desktop')];
      const command = ['once', 'deploy', '--', 'sh', '-c', 'echo $QUICKSAVE_FENCE > ran; test -e quick || sleep 60'];
      const running = launch(a, command, { QUICKSAVE_LEASE_SECONDS: '1' });
      await until(() => expect(a.read('ran')).toBe('1\n'));
      running.kill();
      b.write({ quick: '' });
      expect(b.cli(command)).toMatchObject({
        code: 3,
        stderr: expect.stringContaining('may or may not have taken effect'),
      });
      expect(b.read('ran')).toBe(null);

      b.quicksave('effects', 'resolve', b.quicksave('effects')[0].id, 'failed');
      expect(b.cli(command).code).toBe(0);
      expect(Number(b.read('ran'))).toBeGreaterThan(1);
      expect(a.write({ ran: null }).cli(command).code).toBe(0);
      expect(a.read('ran')).toBe(null);
    });

    inTurn('a command that came in a save while it ran is waited for, and replayed without its secrets', async () => {
      const { join } = fleet(entry.make(), { ...AS_AUTHORITY, files: { '.gitignore': '.env\n.mcp.json\n' } });
      const [a, b] = [join('laptop'), join('desktop')];
      const servers = { mcpServers: { db: { command: 'db', env: { DB_TOKEN: 'kiwi8Lion3otter5' } } } };
      a.write({ '.env': 'DB_PASSWORD=plum7Tiger9zebra\n', '.mcp.json': JSON.stringify(servers) });
      const [beside, world] = [a.machine.folder('beside'), a.machine.folder('world')];
      a.git('worktree', 'add', '--quiet', beside.path);
      const script = `cd ${world.path}; echo ran >> log; until test -e go; do sleep 0.1; done; cat ${a.at('.env')} ${a.at('.mcp.json')}`;
      const command = ['once', 'deploy', '--', 'sh', '-c', script];
      const running = launch(beside, command);
      await until(() => expect(world.read('log')).toBe('ran\n'));
      a.quicksave('push');
      loadAs(b, b.quicksave('pull').saves[0].load);
      const waiting = launch(b, command);
      // The key's lock is made just before the authority is asked.
      await until(() => expect(existsSync(b.at('.git/quicksave/state/live/once'))).toBe(true));
      await sleep(1000);
      world.write({ go: '' });
      expect((await running).stdout).toContain('plum7Tiger9zebra');
      const { code, stdout } = await waiting;
      expect([code, world.read('log'), stdout.match(/REDACTED/g)?.length]).toEqual([0, 'ran\n', 2]);
    });

    inTurn('an outcome that another machine has settled otherwise is not said to be recorded', () => {
      const { join } = fleet(entry.make(), AS_AUTHORITY);
      const [a, b] = [join('laptop'), join('desktop')];
      for (const project of [a, b]) project.cli(['once', 'pay', '--', 'sh', '-c', 'exit 124']);
      const [{ id }] = b.quicksave('effects');
      b.quicksave('effects', 'resolve', id, 'done');
      expect(a.failure('effects', 'resolve', id, 'failed').message).toContain('as done');
      expect(a.quicksave('effects')).toMatchObject([{ state: 'done' }]);
      a.quicksave('remote', 'set', 'cloud', '--no-authority');
      expect(a.cli(['remote', 'set', 'cloud', '--authority']).stderr).toContain('used here before');
    });

    inTurn('a claim, and a key used before there was an authority, hold on other machines', async () => {
      const { join } = fleet(entry.make());
      const [a, b] = [join('laptop'), join('desktop')];
      // Both are open in this process, which has one home, so that must hold both passwords.
      cpSync(a.machine.home.at('.config/quicksave/keys'), b.machine.home.at('.config/quicksave/keys'), {
        recursive: true,
      });
      const [ofA, ofB] = [await libraryOn(a), await libraryOn(b)];
      const early = ['sh', '-c', 'echo ran >> log'];
      await ofA.effects.runOnce('early', early);
      for (const project of [ofA, ofB]) await project.remotes.set('cloud', { authority: true });
      for (const project of [ofA, ofB]) expect((await project.effects.runOnce('early', early)).replayed).toBe(true);

      const claims = await Promise.all([ofA, ofB].map((project) => project.effects.claim('refund')));
      expect(claims.map(({ claimed }) => claimed).sort()).toEqual([false, true]);
      const [winner, loser] = claims[0].claimed ? [ofA, ofB] : [ofB, ofA];
      await winner.effects.report('refund', 'failed');
      expect((await loser.effects.claim('refund')).claimed).toBe(true);
      await loser.effects.report('refund', 'done', 'ref 77');
      expect(await winner.effects.claim('refund')).toMatchObject({
        claimed: false,
        effect: { state: 'done', result: 'ref 77' },
      });
    });

    inTurn(
      'one machine holds a run; cut off, it waits, it stops before another starts, and its agent is fenced out',
      async () => {
        const [remote, wire] = [entry.make(), await wireTo(entry.server)];
        const { join, clone } = fleet(remote, AS_AUTHORITY);
        const [a, b] = [clone('laptop'), join('desktop')];
        a.quicksave('remote', 'add', 'cloud', remote.url, ...AS_AUTHORITY.flags);
        withRun(a).quicksave('push');
        loadAs(b, b.quicksave('pull').saves[0].load);
        a.quicksave('remote', 'set', 'cloud', '--url', remote.url.replace(`:${entry.server.port}`, `:${wire.port}`));
        const world = a.machine.folder('world');
        standIn(a.machine, { doer: `while printf a >> ${world.at('acts')}; do sleep 0.1; done` });
        standIn(b.machine, { doer: `printf b >> ${world.at('acts')}; sleep 0.3; echo Done.` });

        const working = launch(a, ['run', 'start', RUN, '--json'], SHORT_LEASE);
        await until(() => expect(turnsOn(a.machine)).toEqual(['1']));
        const refused = await launch(b, ['run', 'start', RUN]);
        expect(refused).toMatchObject({
          code: 3,
          stderr: expect.stringContaining('A supervisor on laptop is at work'),
        });

        // Nobody else wants the run meanwhile, so it is taken again.
        wire.cut();
        await until(() => expect(a.quicksave('run', 'status').waiting?.cause).toContain('authority'));
        await wire.mend();
        await until(() => expect(turnsOn(a.machine)).toEqual(['1', '1']));

        wire.cut();
        const takenOver = await launch(b, ['run', 'start', RUN, '--take-over', '--json']);
        expect(JSON.parse(takenOver.stdout).status).toBe('completed');
        await wire.mend();
        const stopped = JSON.parse((await working).stdout);
        expect(stopped).toMatchObject({ status: 'partial', failures: [{ kind: 'lease' }] });
        expect(world.read('acts')).toMatch(/^a+b$/);

        wire.cut();
        expect(a.failure('run', 'start', RUN)).toMatchObject({ exit: 3, code: 'no-authority' });
        a.quicksave('remote', 'set', 'cloud', '--url', remote.url);
        const late = a.cli(['once', 'ship', '--', 'touch', 'shipped'], { env: { QUICKSAVE_RUN: RUN } });
        expect([late.code, late.stderr, a.read('shipped')]).toEqual([
          3,
          expect.stringContaining('passed to desktop'),
          null,
        ]);
        expect(a.failure('run', 'start', RUN)).toMatchObject({
          exit: 3,
          message: expect.stringContaining('done twice'),
        });
        b.quicksave('push');
        a.quicksave('load', a.quicksave('pull').saves[0].name, '--replace');
        expect(sitting(a).status).toBe('completed');
      },
    );

    inTurn('after a crash, only a machine that has what was begun and finished carries the run on', async () => {
      const { join } = fleet(entry.make(), AS_AUTHORITY);
      const [a, b] = [join('laptop'), join('desktop')];
      const catchUp = () => {
        a.quicksave('push');
        b.quicksave('load', b.quicksave('pull').saves[0].name, '--replace');
      };
      const crash = () => launch(a, ['run', 'start', RUN], SHORT_LEASE);
      const refusal = { exit: 3, message: expect.stringContaining('done twice') };
      withRun(a, { items: 2 });
      catchUp();
      standIn(b.machine);
      standIn(a.machine, { doer: '[ $item = 1 ] || kill -9 $PPID; echo Done.' });
      await crash();
      expect(b.failure('run', 'start', RUN)).toMatchObject(refusal);

      // Its own restart is not refused, and finishes an item that the other has only seen begun.
      catchUp();
      standIn(a.machine, { evaluator: 'kill -9 $PPID' });
      await crash();
      expect(turnsOn(a.machine)).toEqual(['1', '2', '2', 'review']);
      expect(b.failure('run', 'start', RUN)).toMatchObject(refusal);
      catchUp();
      expect([sitting(b).status, turnsOn(b.machine)]).toEqual(['completed', ['review']]);
    });

    inTurn('a new run in a folder that another has used is told of the clash, and runs under another name', () => {
      const { join } = fleet(entry.make(), AS_AUTHORITY);
      const [a, b] = [withRun(join('laptop')), withRun(join('desktop'))];
      for (const { machine } of [a, b]) standIn(machine);
      sitting(a);
      expect(b.failure('run', 'start', RUN).hint).toContain(`also in ${RUN}, move it to a folder of another name`);
      renameSync(b.at(RUN), b.at(`${RUN}-2`));
      expect(b.quicksave('run', 'start', `${RUN}-2`).status).toBe('completed');
    });
  });
}

describe('each fault has its own message, shows no password and loses nothing', () => {
  const PASSWORD = 'hunter2-hunter2';
  const closedPort = async () => (await freePorts(1))[0];
  const silentPort = async () => (await listening(createServer())).port;
  const answering = async (status) =>
    (await listening(httpServer((_request, response) => response.writeHead(status).end()))).port;
  const at = (port) => `s3://key:${PASSWORD}@saves?endpoint=http://127.0.0.1:${port}`;
  const postgresAt = (port) => `postgres://test:${PASSWORD}@127.0.0.1:${port}/postgres`;
  const gitAt = (port) => `git+http://me:${PASSWORD}@127.0.0.1:${port}/saves.git`;

  test.for([
    [
      'a missing bucket',
      s3,
      () => s3.make().url.replace('saves', 'no-such'),
      'not-found',
      /bucket "no-such" .* does not exist/,
    ],
    ['a wrong S3 key', s3, () => at(s3.server.port).replace('@', '%@'), 'denied', /refused: InvalidAccessKeyId/],
    ['a closed S3 port', {}, async () => at(await closedPort()), 'unreachable', /ECONNREFUSED/],
    ['a silent S3 host', {}, async () => at(await silentPort()), 'unreachable', /no answer for 1 s/],
    ['a failing S3 host', {}, async () => at(await answering(503)), 'remote-failed', /status 503/],
    [
      'a missing database',
      postgres,
      () => postgres.server.url.replace(/postgres$/, 'no_such'),
      'not-found',
      /database .* does not exist/,
    ],
    [
      'a wrong database password',
      postgres,
      () => postgresAt(postgres.server.port),
      'denied',
      /password authentication failed/,
    ],
    [
      'no database password',
      postgres,
      () => postgresAt(postgres.server.port).replace(`:${PASSWORD}`, ''),
      'denied',
      /password/,
    ],
    [
      'a missing certificate',
      {},
      async () => `${postgresAt(await closedPort())}?sslrootcert=/no/such.pem`,
      'bad-settings',
      /such\.pem/,
    ],
    [
      'a database without TLS',
      postgres,
      () => `${postgres.server.url}?sslmode=require`,
      'denied',
      /does not support SSL/,
    ],
    ['a closed database port', {}, async () => postgresAt(await closedPort()), 'unreachable', /ECONNREFUSED/],
    ['a silent database host', {}, async () => postgresAt(await silentPort()), 'unreachable', /no answer for 1 s/],
    ['a missing repository', {}, () => `git+${scratch()}/no-such.git`, 'not-found', /no git repository/],
    ['a wrong git password', {}, async () => gitAt(await answering(401)), 'denied', /Authentication failed/],
    ['a closed git port', {}, async () => gitAt(await closedPort()), 'unreachable', /connect/],
    ['a silent git host', {}, async () => gitAt(await silentPort()), 'unreachable', /no answer for 2 s/],
  ])('%s', async ([, needs, makeUrl, code, message], { skip }) => {
    skip(Boolean(needs.isMissing));
    const project = fleet({ env: { AWS_EC2_METADATA_DISABLED: 'true', ...needs.server?.env } })
      .clone('laptop')
      .write({ 'work.txt': 'work\n' });
    const opened = await libraryOn(project);
    vi.stubEnv('QUICKSAVE_REMOTE_TIMEOUT_SECONDS', needs.server ? '60' : '1');
    const url = await makeUrl();
    const added = await opened.remotes.add('cloud', url, { recipients: [RECIPIENT] });
    const error = await opened.push().catch((thrown) => thrown);
    expect(error).toMatchObject({ code, message: expect.stringMatching(message) });
    expect(JSON.stringify([added, error.stack, error.hint, await opened.remotes.list()])).not.toContain(PASSWORD);
    expect(project.run('grep', ['-rl', PASSWORD, '.']).stdout).toBe('');
    expect([project.read('work.txt'), (await opened.list()).length]).toEqual(['work\n', 1]);
  });
});

describe.skipIf(s3.isMissing)('S3', () => {
  /** Passes requests on to the real server. `meddle` may answer in its place, or spoil its answer. */
  async function behind(meddle) {
    const remote = s3.make();
    const { port } = await listening(
      httpServer(async (request, response) => {
        const body = request.method === 'PUT' ? await buffer(request) : undefined;
        const pass = (headers = request.headers['if-none-match'] ? { 'if-none-match': '*' } : {}) =>
          s3.server.request(request.url.slice('/saves'.length), { method: request.method, body, headers });
        const answer = await meddle(request, pass);
        if (answer) response.writeHead(answer.status).end(Buffer.from(await answer.arrayBuffer()));
        else response.destroy();
      }),
    );
    return { ...remote, url: remote.url.replace(`:${s3.server.port}`, `:${port}`) };
  }

  test('a push and a claim come through errors and lost answers', async () => {
    const tries = new Map();
    const remote = await behind(async ({ method, url }, pass) => {
      const nth = (tries.get(method + url) ?? 0) + 1;
      tries.set(method + url, nth);
      if (nth === 1) return new Response('', { status: method === 'PUT' ? 409 : 503 });
      const answer = await pass();
      return nth === 2 && method === 'PUT' ? null : answer;
    });
    const { clone } = fleet(remote);
    const [a, b] = [await libraryOn(clone('laptop')), await libraryOn(clone('desktop'))];
    for (const project of [a, b])
      await project.remotes.add('cloud', remote.url, { recipients: [RECIPIENT], authority: true });
    const { pushed } = await a.push();
    expect((await b.pull()).saves).toMatchObject([{ save: { id: pushed[0].save.id } }]);
    expect([(await a.effects.claim('key')).claimed, (await b.effects.claim('key')).claimed]).toEqual([true, false]);
  });

  test('a listing that is cut off is not taken for the whole', async () => {
    const cut = '<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>';
    const remote = await behind(({ url }, pass) => (url.includes('list-type') ? new Response(cut) : pass()));
    const project = await libraryOn(fleet(remote).clone('laptop'));
    await project.remotes.add('cloud', remote.url, { encrypt: false });
    await expect(project.push()).rejects.toThrow('its listing does not move on');
  });

  test('a server that ignores the condition on a write is no authority', async () => {
    const remote = await behind((_request, pass) => pass({}));
    const project = await libraryOn(fleet(remote).clone('laptop'));
    await project.remotes.add('cloud', remote.url, { recipients: [RECIPIENT], authority: true });
    await expect(project.effects.claim('key')).rejects.toThrow('lets a second writer overwrite the first');
  });

  test.each([
    [501, 'NotImplemented'],
    [400, 'InvalidArgument'],
  ])('a server that answers the condition with %i is a plain remote, and no authority', async (status, code) => {
    const refusal = () => new Response(`<Error><Code>${code}</Code></Error>`, { status });
    const remote = await behind(({ headers }, pass) => (headers['if-none-match'] ? refusal() : pass()));
    const { clone } = fleet(remote);
    const [a, b] = [await libraryOn(clone('laptop')), await libraryOn(clone('desktop'))];
    for (const project of [a, b])
      await project.remotes.add('cloud', remote.url, { recipients: [RECIPIENT], authority: true });
    await a.push();
    await a.save({ slot: 'later' });
    await a.push();
    await a.remotes.prune();
    expect((await b.pull()).saves).toHaveLength(2);
    await expect(a.effects.claim('key')).rejects.toThrow('refuses If-None-Match');
  });

  test('requests go by the proxy that the variables name, those for credentials too', async () => {
    const remote = s3.make();
    const seen = [];
    const granted = `<AssumeRoleWithWebIdentityResponse><AssumeRoleWithWebIdentityResult><Credentials>
      <AccessKeyId>${remote.env.AWS_ACCESS_KEY_ID}</AccessKeyId><SecretAccessKey>${remote.env.AWS_SECRET_ACCESS_KEY}</SecretAccessKey>
      </Credentials></AssumeRoleWithWebIdentityResult></AssumeRoleWithWebIdentityResponse>`;
    const proxy = httpServer((request, response) => {
      seen.push(request.method);
      const { method, headers } = request;
      if (method === 'POST') return void response.end(granted);
      const { pathname, search } = new URL(request.url);
      const onward = httpRequest(s3.server.endpoint + pathname + search, { method, headers }, (answer) =>
        answer.pipe(response.writeHead(answer.statusCode, answer.headers)),
      );
      request.pipe(onward);
    }).on('connect', ({ url }, socket) => {
      seen.push(`CONNECT ${url}`);
      socket.end('HTTP/1.1 403 Forbidden\r\n\r\n');
    });
    const [address, [closed]] = [`127.0.0.1:${(await listening(proxy)).port}`, await freePorts(1)];
    const project = fleet(remote).join('laptop');
    const pushWith = async (env) => {
      seen.length = 0;
      const { code } = await launch(project.write({ 'work.txt': JSON.stringify(env) }), ['push'], env);
      return [code, [...new Set(seen)].sort()];
    };
    expect(await pushWith({ HTTP_PROXY: `http://${address}` })).toEqual([0, ['GET', 'PUT']]);
    expect(await pushWith({ http_proxy: address, NO_PROXY: 'localhost,127.0.0.1' })).toEqual([0, []]);
    expect(await pushWith({ HTTPS_PROXY: address })).toEqual([0, []]);
    const role = {
      AWS_ACCESS_KEY_ID: '',
      AWS_ROLE_ARN: 'arn:aws:iam::123456789012:role/test',
      AWS_WEB_IDENTITY_TOKEN_FILE: project.at('README.md'),
      AWS_ENDPOINT_URL_STS: `http://127.0.0.1:${closed}`,
    };
    expect(await pushWith({ ALL_PROXY: address, ...role })).toEqual([0, ['DELETE', 'GET', 'POST', 'PUT']]);
    project.quicksave('remote', 'set', 'cloud', '--url', `s3://saves?endpoint=https://127.0.0.1:${closed}`);
    const overTls = { https_proxy: address, QUICKSAVE_REMOTE_TIMEOUT_SECONDS: '1' };
    expect(await pushWith(overTls)).toEqual([1, [`CONNECT 127.0.0.1:${closed}`]]);
  });

  test("credentials come from a profile, and the endpoint from AWS's own variable", () => {
    const { url, env } = s3.make();
    const [address, endpoint] = url.split('?endpoint=');
    const variables = { AWS_PROFILE: 'work', AWS_ENDPOINT_URL_S3: endpoint, AWS_EC2_METADATA_DISABLED: 'true' };
    const project = fleet({ url: address, env: variables }).join('laptop');
    expect(project.failure('push')).toMatchObject({
      code: 'denied',
      message: expect.stringContaining('No credentials'),
    });
    project.machine.home.write({
      '.aws/credentials': `[work]\naws_access_key_id = ${env.AWS_ACCESS_KEY_ID}\naws_secret_access_key = ${env.AWS_SECRET_ACCESS_KEY}\n`,
    });
    // In a process of its own, since AWS's library reads the file only once.
    expect(project.cli(['push'])).toMatchObject({ code: 0, stdout: expect.stringContaining('laptop/main') });
  });
});
