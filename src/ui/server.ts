import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { getRequestListener } from '@hono/node-server';
import { Hono, type MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import { HTTPException } from 'hono/http-exception';
import { secureHeaders } from 'hono/secure-headers';
import { z } from 'zod';
import { messageOf, QuicksaveError } from '../model/errors.js';
import { MIB } from '../model/limits.js';
import { requireProjectFolder } from '../project/location.js';
import { openAsFound, type Project } from '../project/project.js';
import { limitsFromEnvironment } from '../project/settings.js';
import { isSameSecret, listenOnLoopback } from '../store/loopback.js';
import { download } from './downloads.js';
import { OPERATIONS, type Operations } from './operations.js';

const STATUSES = { usage: 400, failed: 422, refused: 409, damaged: 422 } as const;
const ASSETS = { 'page.js': 'text/javascript', 'page.css': 'text/css' };

const HEADERS = secureHeaders({
  contentSecurityPolicy: {
    defaultSrc: ["'none'"],
    scriptSrc: ["'self'"],
    styleSrc: ["'self'"],
    connectSrc: ["'self'"],
    imgSrc: ['data:'],
    baseUri: ["'none'"],
    formAction: ["'none'"],
    frameAncestors: ["'none'"],
  },
  referrerPolicy: 'same-origin',
  strictTransportSecurity: false,
});

const pageFor = (token: string): string => `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Quicksave</title>
<link rel="icon" href="data:image/svg+xml,%3Csvg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 16 16'%3E%3Cpath fill='%23d97706' d='M3 1h10v14l-5-4-5 4z'/%3E%3C/svg%3E">
<link rel="stylesheet" href="/page.css?token=${token}">
<script type="module" src="/page.js?token=${token}"></script>
<body><noscript>This page needs JavaScript. The command line does all that it does.</noscript></body>
</html>`;

/** A cookie would go to every other port of this machine, so each request carries the token itself. */
function guard(token: string, port: number): MiddlewareHandler {
  const hosts = ['127.0.0.1', 'localhost'].map((name) => new URL(`http://${name}:${port}`).host);
  return async ({ req, text, header }, next) => {
    header('Cache-Control', 'no-store');
    const [host = '', origin] = [req.header('Host'), req.header('Origin')];
    if (!hosts.includes(host) || (origin !== undefined && origin !== `http://${host}`))
      return text('Quicksave answers only its own page, at the address that `quicksave ui` printed.', 403);
    const given = req.header('Authorization')?.replace(/^Bearer /, '') ?? req.query('token') ?? '';
    if (isSameSecret(given, token)) return next();
    return text('Open the whole address that `quicksave ui` printed. Its token is new at each start.', 401);
  };
}

function asFailure(error: unknown): QuicksaveError {
  if (error instanceof QuicksaveError) return error;
  if (!(error instanceof z.ZodError))
    return new QuicksaveError('write-failed', messageOf(error), 'Run `quicksave doctor`.');
  return new QuicksaveError('bad-argument', z.prettifyError(error), 'Check the address, or reload the page.');
}

function appFor(project: Project, token: string, port: number): Hono {
  const app = new Hono().use(HEADERS, guard(token, port), bodyLimit({ maxSize: MIB }));
  app.get('/', ({ html }) => html(pageFor(token)));
  for (const [name, type] of Object.entries(ASSETS)) {
    const text = readFileSync(createRequire(import.meta.url).resolve(`./ui/${name}`), 'utf8');
    app.get(`/${name}`, ({ body }) => body(text, 200, { 'Content-Type': `${type}; charset=utf-8` }));
  }
  app.post('/api/:name', async ({ req, json, notFound }) => {
    const [name, input] = [req.param('name'), await req.json<unknown>().catch(() => undefined)];
    if (name === 'download') return download(project, input, req.raw.signal);
    if (!Object.hasOwn(OPERATIONS, name)) return notFound();
    const result: unknown = await OPERATIONS[name as keyof Operations](project, input as never, req.raw.signal);
    return json({ result });
  });
  return app.onError((error, { json }) => {
    if (error instanceof HTTPException) return error.getResponse();
    const { code, kind, message, hint, paths } = asFailure(error);
    return json({ error: { code, message, hint, paths } }, STATUSES[kind]);
  });
}

/** Listens on loopback until the process ends. Port 0 takes any that is free. */
export async function serveUi(
  folder: string,
  wantedPort: number,
  onNotice: (text: string) => void,
): Promise<{ url: string; port: number; token: string }> {
  // From the top, since that is where the page's paths start.
  const { root } = await openAsFound(folder);
  requireProjectFolder(root);
  const project = await openAsFound(root, { onNotice, limits: limitsFromEnvironment() });
  const [server, token] = [createServer(), randomBytes(24).toString('hex')];
  const port = await listenOnLoopback(server, wantedPort);
  server.on('request', getRequestListener(appFor(project, token, port).fetch));
  return { url: `http://127.0.0.1:${port}/?token=${token}`, port, token };
}
