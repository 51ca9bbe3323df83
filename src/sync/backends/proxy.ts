// Node's own `fetch` takes no notice of the proxy variables.
import { Readable } from 'node:stream';

type Send = (
  url: URL,
  request: {
    method: string;
    headers: Record<string, string>;
    body?: Uint8Array<ArrayBuffer> | string;
    signal?: AbortSignal;
  },
) => Promise<{ status: number; headers: Pick<Headers, 'get'>; body: AsyncIterable<Uint8Array> | null }>;

export interface HttpClient {
  send: Send;
  isProxied: boolean;
  close(): Promise<void>;
}

interface SdkRequest {
  protocol: string;
  hostname: string;
  port?: number;
  path: string;
  method: string;
  query?: Record<string, string>;
  headers: Record<string, string>;
  body?: string;
}

/** As curl reads them: the lower-case name first, then ALL_PROXY, and http:// where no scheme is given. */
function proxyFor(scheme: string): string {
  const names = [`${scheme}_proxy`, 'all_proxy'].flatMap((name) => [name, name.toUpperCase()]);
  const proxy = names.map((name) => process.env[name]).find(Boolean) ?? '';
  return proxy === '' || proxy.includes('://') ? proxy : `http://${proxy}`;
}

export async function httpClient(): Promise<HttpClient> {
  const [httpProxy, httpsProxy] = [proxyFor('http'), proxyFor('https')];
  const direct: Send = (url, request) => fetch(url, { ...request, redirect: 'manual' });
  if (!httpProxy && !httpsProxy) return { send: direct, isProxied: false, close: async () => undefined };
  const undici = await import('undici');
  const noProxy = process.env.no_proxy || process.env.NO_PROXY || '';
  // Many proxies allow a tunnel only to port 443, so plain HTTP is forwarded instead.
  const dispatcher = new undici.EnvHttpProxyAgent({ httpProxy, httpsProxy, noProxy, proxyTunnel: false });
  return {
    send: (url, request) =>
      url.protocol === 'https:' && !httpsProxy
        ? direct(url, request)
        : undici.fetch(url, { ...request, redirect: 'manual', dispatcher }),
    isProxied: true,
    close: () => dispatcher.destroy(),
  };
}

/** For the AWS SDK's requests to STS and SSO, which trade one credential for another. */
export function sdkHandler({ send }: HttpClient, patienceMs: number) {
  return {
    async handle({ protocol, hostname, port, path, query, method, headers, body }: SdkRequest) {
      const url = new URL(`${protocol}//${hostname}${port ? `:${port}` : ''}${path}`);
      url.search = new URLSearchParams(query).toString();
      const reply = await send(url, { method, headers, body, signal: AbortSignal.timeout(patienceMs) });
      const type = reply.headers.get('content-type') ?? '';
      return {
        response: {
          statusCode: reply.status,
          headers: { 'content-type': type },
          body: Readable.from(reply.body ?? [], { objectMode: false }),
        },
      };
    },
  };
}
