import { createHash } from 'node:crypto';
import { unescape as decoded } from 'node:querystring';
import { AwsV4Signer } from 'aws4fetch';
import { messageOf, QuicksaveError } from '../../model/errors.js';
import { oneLine } from '../../model/text.js';
import {
  type Backend,
  denied,
  failed,
  noOneWinner,
  patienceFor,
  putWithRetries,
  silence,
  type Target,
  unreachable,
  withRetries,
} from './backend.js';
import { type HttpClient, httpClient, sdkHandler } from './proxy.js';

interface Credentials {
  accessKeyId: string;
  secretAccessKey: string;
  sessionToken?: string;
}

interface Reply {
  status: number;
  body: Buffer;
  /** The bucket's, where the server names it. */
  region: string | null;
}

const CREDENTIALS_HINT = 'Check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_PROFILE, and what they may do.';
const ENTITIES: Record<string, string> = { amp: '&', lt: '<', gt: '>', quot: '"', apos: "'" };

function fieldsIn(xml: Buffer, name: string): string[] {
  return Array.from(xml.toString().matchAll(new RegExp(`<${name}>([^<]*)<`, 'g')), ([, text = '']) =>
    text.replace(/&(?:#(\d{1,5})|(\w+));/g, (whole, code?: string, entity = '') =>
      code ? String.fromCharCode(Number(code)) : (ENTITIES[entity] ?? whole),
    ),
  );
}

/** The AWS SDK's own chain, which takes long to load, is left for credentials that are not simply given. */
async function credentialsFor(
  target: Target,
  { username, password }: URL,
  http: HttpClient,
): Promise<() => Promise<Credentials>> {
  const { AWS_ACCESS_KEY_ID: accessKeyId, AWS_SECRET_ACCESS_KEY: secretAccessKey, AWS_PROFILE } = process.env;
  if (username) return async () => ({ accessKeyId: decoded(username), secretAccessKey: decoded(password) });
  if (accessKeyId && secretAccessKey && !AWS_PROFILE)
    return async () => ({ accessKeyId, secretAccessKey, sessionToken: process.env.AWS_SESSION_TOKEN || undefined });
  // A program that stays open would otherwise keep the profiles as it first read them.
  const provider = (await import('@aws-sdk/credential-provider-node')).defaultProvider({
    ignoreCache: true,
    ...(http.isProxied && { clientConfig: { requestHandler: sdkHandler(http, target.patienceMs) } }),
  });
  return () =>
    provider().catch((error: unknown) => {
      const message = `No credentials were found for ${target.subject}: ${oneLine(messageOf(error), 200)}`;
      throw new QuicksaveError('denied', message, CREDENTIALS_HINT);
    });
}

async function exchange(
  target: Target,
  http: HttpClient,
  signer: AwsV4Signer,
  upload: Buffer | undefined,
): Promise<Reply> {
  const { url, method, headers } = await signer.sign();
  const stop = new AbortController();
  let timer = setTimeout(() => stop.abort(), patienceFor(target, upload?.length ?? 0));
  try {
    const body = upload && new Uint8Array(upload);
    const response = await http.send(url, { method, headers: Object.fromEntries(headers), body, signal: stop.signal });
    const blocks: Uint8Array[] = [];
    for await (const block of response.body ?? []) {
      blocks.push(block);
      clearTimeout(timer);
      timer = setTimeout(() => stop.abort(), target.patienceMs);
    }
    return {
      status: response.status,
      body: Buffer.concat(blocks),
      region: response.headers.get('x-amz-bucket-region'),
    };
  } catch (error) {
    let inmost = error;
    while (inmost instanceof Error && inmost.cause) inmost = inmost.cause;
    const cause = `${messageOf(inmost) || 'the connection failed'}${http.isProxied ? ' (a proxy variable is set)' : ''}`;
    throw unreachable(target, stop.signal.aborted ? silence(target) : cause);
  } finally {
    clearTimeout(timer);
  }
}

function faultIn(target: Target, bucket: string, { status, body }: Reply): QuicksaveError {
  const [code = `status ${status}`] = fieldsIn(body, 'Code');
  const cause = oneLine([code, ...fieldsIn(body, 'Message')].join(': '), 300).replace(/\.$/, '');
  if (code === 'NoSuchBucket')
    return new QuicksaveError(
      'not-found',
      `The bucket "${bucket}" of ${target.subject} does not exist.`,
      'Create it, or correct its name. Quicksave makes no buckets.',
    );
  if (code === 'RequestTimeTooSkewed') return denied(target, cause, "S3 checks the time: set this machine's clock.");
  if (status === 401 || status === 403 || /Token/.test(code)) return denied(target, cause, CREDENTIALS_HINT);
  // A 409 is what the loser of two conditional writes at once may get.
  const mayPass = [408, 409, 429].includes(status) || code === 'RequestTimeout' || (status >= 500 && status !== 501);
  return failed(target, cause, { mayPass });
}

/** Services without conditional writes answer 501, or a 400 that calls the header unsupported or invalid. */
function refusesCondition({ status, body }: Reply): boolean {
  return (
    status === 501 ||
    (status === 400 &&
      /If-?None-?Match|NotImplemented|NotSupported|Unsupported|InvalidArgument|InvalidRequest/i.test(body.toString()))
  );
}

export async function open(target: Target): Promise<Backend> {
  const { env } = process;
  const address = new URL(target.url);
  const bucket = address.hostname;
  const folder = decoded(address.pathname)
    .replace(/^\/+/, '')
    .replace(/([^/])\/*$/, '$1/');
  const endpoint = address.searchParams.get('endpoint') || env.AWS_ENDPOINT_URL_S3 || env.AWS_ENDPOINT_URL;
  let region = address.searchParams.get('region') || env.AWS_REGION || env.AWS_DEFAULT_REGION || 'us-east-1';
  const http = await httpClient().catch(() => {
    const message = `The proxy variables cannot be used for ${target.subject}.`;
    throw new QuicksaveError(
      'bad-settings',
      message,
      'Give HTTPS_PROXY, HTTP_PROXY and ALL_PROXY as http://HOST:PORT.',
    );
  });
  const credentials = await credentialsFor(target, address, http);
  let takesCondition = true;

  function bucketUrl(): string {
    if (endpoint) return `${endpoint.replace(/\/+$/, '')}/${bucket}`;
    const host = `s3.${region}.amazonaws.com${region.startsWith('cn-') ? '.cn' : ''}`;
    // Amazon's certificate does not cover a bucket with a dot in its name.
    return bucket.includes('.') ? `https://${host}/${bucket}` : `https://${bucket}.${host}`;
  }
  const pathOf = (key: string): string => `/${(folder + key).split('/').map(encodeURIComponent).join('/')}`;

  async function send(method: string, path: string, upload?: Buffer, mayMove = true): Promise<Reply> {
    const headers = {
      'x-amz-content-sha256': createHash('sha256')
        .update(upload ?? '')
        .digest('hex'),
      ...(upload && takesCondition && { 'if-none-match': '*' }),
    };
    const request = { ...(await credentials()), service: 's3', region, method, url: bucketUrl() + path, headers };
    const reply = await exchange(target, http, new AwsV4Signer(request), upload);
    if (reply.status < 300 || ('if-none-match' in headers && (reply.status === 412 || refusesCondition(reply))))
      return reply;
    if (!upload && fieldsIn(reply.body, 'Code')[0] === 'NoSuchKey') return reply;
    const home = reply.region ?? fieldsIn(reply.body, 'Region')[0] ?? '';
    if (!mayMove || home === request.region || !/^[a-z0-9-]+$/.test(home)) throw faultIn(target, bucket, reply);
    region = home;
    return send(method, path, upload, false);
  }

  async function get(key: string): Promise<Buffer | null> {
    const { status, body } = await withRetries(target, () => send('GET', pathOf(key)));
    return status === 404 ? null : body;
  }

  async function sizes(prefix: string): Promise<Map<string, number>> {
    const found = new Map<string, number>();
    for (let token: string | undefined = ''; token !== undefined; ) {
      const after: string = token && `&continuation-token=${encodeURIComponent(token)}`;
      const query = `/?list-type=2&max-keys=1000&prefix=${encodeURIComponent(folder + prefix)}${after}`;
      const { body } = await withRetries(target, () => send('GET', query));
      if (!body.includes('<ListBucketResult')) throw failed(target, 'its answer is no S3 listing');
      const lengths = fieldsIn(body, 'Size');
      for (const [index, key] of fieldsIn(body, 'Key').entries())
        found.set(key.slice(folder.length), Number(lengths[index]));
      const isCut = fieldsIn(body, 'IsTruncated')[0] === 'true';
      const [next] = isCut ? fieldsIn(body, 'NextContinuationToken') : [];
      if (isCut && (!next || next === token)) throw failed(target, 'its listing does not move on');
      token = next;
    }
    return found;
  }

  async function put(key: string, bytes: Buffer): Promise<boolean> {
    if (takesCondition) {
      const { status } = await send('PUT', pathOf(key), bytes);
      if (status < 300 || status === 412) return status !== 412;
      if (target.needsOneWinner) throw noOneWinner(target.subject, 'it refuses If-None-Match');
      takesCondition = false;
    }
    // Each writer has keys of its own, so a look beforehand is enough for pushes, as it is in a synced folder.
    if (await get(key)) return false;
    await send('PUT', pathOf(key), bytes);
    return true;
  }

  return {
    get,
    sizes,
    list: async (prefix) => [...(await sizes(prefix)).keys()],
    putIfAbsent: (key, bytes) =>
      putWithRetries(
        target,
        bytes,
        () => put(key, bytes),
        () => get(key),
      ),
    delete: async (key) => void (await withRetries(target, () => send('DELETE', pathOf(key)))),
    close: () => http.close(),
  };
}
