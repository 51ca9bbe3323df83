import { once } from 'node:events';
import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect, onTestFinished, test } from 'vitest';
import { startUi } from './support/browser.mjs';
import { machines } from './support/machine.mjs';
import { Transcript } from './support/transcript.mjs';

async function serve(project, flags) {
  const { url, server } = await startUi(project.path, project.machine.env, flags);
  onTestFinished(() => server.kill());
  const { port, searchParams } = new URL(url);
  const token = searchParams.get('token');
  const send = async (path, headers = {}, body = undefined) => {
    const sent = request({ host: '127.0.0.1', port, path, headers, method: body === undefined ? 'GET' : 'POST' });
    const [response] = await once(sent.end(body), 'response');
    return { status: response.statusCode, headers: response.headers, body: await text(response) };
  };
  const call = (name, input, headers) =>
    send(`/api/${name}`, { Authorization: `Bearer ${token}`, ...headers }, JSON.stringify(input));
  return { url, port, token, send, call };
}

test('it listens on loopback, and refuses a request without the token, from another origin or for another host', async () => {
  const project = machines().a.repository();
  const [{ url, port, token, send, call }, other] = await Promise.all([serve(project), serve(project)]);
  expect(url).toMatch(/^http:\/\/127\.0\.0\.1:\d+\/\?token=[0-9a-f]{48}$/);
  const listening = project.run('cat', ['/proc/net/tcp']).stdout;
  expect(listening).toContain(`0100007F:${Number(port).toString(16).toUpperCase().padStart(4, '0')} 00000000:0000 0A`);
  expect(await send(`/?token=${token}`)).toMatchObject({
    status: 200,
    headers: {
      'content-security-policy': expect.stringMatching(/^default-src 'none'; script-src 'self'; style-src 'self';/),
      'cache-control': 'no-store',
    },
  });

  const refused = await Promise.all([
    ...['/', '/page.js', '/?token=', `/?token=${other.token}`].map((path) => send(path)),
    send('/api/save', {}, '{}'),
    call('save', {}, { Authorization: `Bearer ${other.token}` }),
    ...['https://example.com', 'null', `http://127.0.0.1:${other.port}`].map((Origin) => call('save', {}, { Origin })),
    call('save', {}, { Host: `example.com:${port}` }),
    send(`/api/save?token=${token}`),
  ]);
  expect(refused.map(({ status }) => status)).toEqual([401, 401, 401, 401, 401, 401, 403, 403, 403, 403, 404]);
  expect(project.quicksave('list')).toEqual([]);
  expect((await call('save', {}, { Origin: `http://127.0.0.1:${port}` })).status).toBe(200);
});

test('bad input is named, and a port that is taken is too', async () => {
  const project = machines().a.repository();
  const { port, call, send, token } = await serve(project);
  const answers = [
    await call('load', { save: '../task.qsave' }),
    await call('save', { slot: '?' }),
    await call('download', { what: 'export', output: '/tmp/x' }),
    await send(`/api/save?token=${token}`, {}, '{'),
    await call('show', { save: 'a'.repeat(24) }),
  ];
  expect(answers.map(({ body }) => JSON.parse(body).error.code)).toEqual([
    ...Array(4).fill('bad-argument'),
    'not-found',
  ]);
  expect((await call('constructor', {})).status).toBe(404);
  expect((await call('save', {}, { 'Content-Length': 2 ** 21 })).status).toBe(413);
  expect(project.cli(['ui', '--no-open', '--port', port])).toMatchObject({
    code: 3,
    stderr: expect.stringContaining(`Port ${port}`),
  });
});

test('the brief that it shows is the one that a fresh session gets', async () => {
  const project = machines().a.repository().write({ 'a.txt': 'a' });
  new Transcript(project).turn('Always use tabs.');
  const { id } = project.quicksave('save');
  const { result } = JSON.parse((await (await serve(project)).call('brief', { save: id })).body);
  project.quicksave('load', '--fresh');
  expect(result).toContain('Always use tabs.');
  expect(Object.values(project.machine.home.inside('.claude/projects').files()).join()).toContain(
    Buffer.from(JSON.stringify(result)).toString('latin1'),
  );
});
