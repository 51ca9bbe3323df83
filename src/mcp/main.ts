import { PassThrough } from 'node:stream';
import { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';
import { openAsFound } from '../project/project.js';
import type { HttpServer } from './http.js';
import { serverFor } from './server.js';

/** Serves the project that holds `folder`: over HTTP if there is a port, and otherwise on standard input and output. */
export async function serveMcp(folder: string, port: number | undefined): Promise<HttpServer | null> {
  const project = await openAsFound(folder);
  project.close();
  if (port !== undefined) return (await import('./http.js')).serveHttp(project.root, port);
  // The SDK drops the requests in hand when its input ends. Unaware of that, it answers them, and the process ends by itself.
  const input = process.stdin.pipe(new PassThrough(), { end: false });
  serveStdio(() => serverFor(project.root), { transport: new StdioServerTransport(input) });
  return null;
}
