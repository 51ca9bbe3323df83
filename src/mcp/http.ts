import { createServer, type IncomingMessage } from 'node:http';
import { localhostHostValidation, localhostOriginValidation, toNodeHandler } from '@modelcontextprotocol/node';
import {
  createMcpHandler,
  isLegacyRequest,
  WebStandardStreamableHTTPServerTransport,
} from '@modelcontextprotocol/server';
import { isSameSecret, listenOnLoopback } from '../store/loopback.js';
import { serverFor } from './server.js';
import { HttpSessions } from './sessions.js';
import { serverToken } from './token.js';

export interface HttpServer {
  /** With the token in it, for clients that can be given nothing but an address. */
  url: string;
  token: string;
  port: number;
}

const SESSION_HEADER = 'Mcp-Session-Id';

const errorBody = (message: string, code = -32000) => ({ jsonrpc: '2.0', id: null, error: { code, message } });

/** Each request gets a server of its own, so a session is only its id, and needs nothing that a restart would lose. */
async function answerInSession(request: Request, root: string, sessions: HttpSessions): Promise<Response> {
  const body: unknown =
    request.method === 'POST'
      ? await request
          .clone()
          .json()
          .catch(() => undefined)
      : null;
  const [isOpening, id] = [
    (body as { method?: unknown } | null)?.method === 'initialize',
    request.headers.get(SESSION_HEADER),
  ];
  if (body === undefined) return Response.json(errorBody('The body is not JSON.', -32700), { status: 400 });
  if (!isOpening && id === null)
    return Response.json(errorBody(`Send the ${SESSION_HEADER} that initialize gave.`), { status: 400 });
  if (!isOpening && !sessions.attend(id ?? ''))
    return Response.json(errorBody('There is no such session. Initialize a new one.', -32001), { status: 404 });
  if (request.method === 'DELETE') {
    sessions.end(id ?? '');
    return new Response(null);
  }
  // The server never speaks first, so there is no stream to GET.
  if (request.method !== 'POST')
    return Response.json(errorBody('Use POST.'), { status: 405, headers: { Allow: 'POST, DELETE' } });

  const server = serverFor(root);
  const transport = new WebStandardStreamableHTTPServerTransport({
    sessionIdGenerator: undefined,
    enableJsonResponse: true,
  });
  await server.connect(transport);
  const response = await transport.handleRequest(request).finally(() => server.close());
  if (response.ok) response.headers.set(SESSION_HEADER, isOpening ? sessions.begin() : (id ?? ''));
  return response;
}

function tokenIn({ headers, url = '' }: IncomingMessage): string {
  return (
    /^Bearer +(\S+)$/i.exec(headers.authorization ?? '')?.[1] ??
    new URLSearchParams(url.split('?')[1]).get('token') ??
    ''
  );
}

/** Listens on loopback until the process ends. Port 0 takes any that is free. */
export async function serveHttp(root: string, port: number): Promise<HttpServer> {
  const [token, sessions] = [serverToken(), new HttpSessions()];
  // Revisions of the protocol from 2026 on have no sessions.
  const sessionless = createMcpHandler(() => serverFor(root), { legacy: 'reject' });
  const answer = toNodeHandler({
    fetch: async (request) =>
      (await isLegacyRequest(request)) ? answerInSession(request, root, sessions) : sessionless.fetch(request),
  });
  const checks = [localhostHostValidation(), localhostOriginValidation()];
  const server = createServer((request, response) => {
    const refuse = (status: number, message: string, headers = {}): void =>
      void response
        .writeHead(status, { 'Content-Type': 'application/json', ...headers })
        .end(JSON.stringify(errorBody(message)));
    if (!checks.every((passes) => passes(request, response))) return;
    if (!/^\/mcp\/?(\?|$)/.test(request.url ?? '')) refuse(404, 'The server is at /mcp.');
    else if (isSameSecret(tokenIn(request), token)) void answer(request, response);
    else
      refuse(401, 'Send the token that `quicksave mcp --http` printed, as a Bearer token or as ?token=.', {
        'WWW-Authenticate': 'Bearer',
      });
  });
  const bound = await listenOnLoopback(server, port);
  return { url: `http://127.0.0.1:${bound}/mcp?token=${encodeURIComponent(token)}`, token, port: bound };
}
