import { byName, type Call, type Effect, wordSet } from './call.js';
import { canonicalBody } from './canonical-json.js';
import { MAX_URLS, requireWithin } from './limits.js';
import { type Arguments, has, lastValue, readArguments, splitAt, valuesOf } from './options.js';
import { type Request, requestEffect } from './request.js';

const CURL_DATA = ['-d', '--data', '--data-ascii', '--data-binary', '--data-raw', '--data-urlencode', '--json'];
const CURL_OPTIONS = wordSet(`${CURL_DATA.join(' ')} -A -b -c -C -D -e -E -F -H -K -m -o -P -Q -r -t -T -u -U -w -x -X
  -y -Y -z --abstract-unix-socket --alt-svc --aws-sigv4 --cacert --capath --cert --cert-type --ciphers --config
  --connect-timeout --connect-to --continue-at --cookie --cookie-jar --dns-servers --doh-url --dump-header
  --etag-compare --etag-save --expect100-timeout --form --form-string --header --hsts --interface --keepalive-time --key
  --key-type --limit-rate --local-port --mail-from --mail-rcpt --max-filesize --max-redirs --max-time --netrc-file
  --noproxy --oauth2-bearer --output --output-dir --parallel-max --pass --pinnedpubkey --preproxy --proto
  --proto-default --proto-redir --proxy --proxy-cacert --proxy-header --proxy-user --range --rate --referer --request
  --request-target --resolve --retry --retry-delay --retry-max-time --socks4 --socks5 --socks5-hostname --speed-limit
  --speed-time --stderr --time-cond --tls-max --trace --trace-ascii --unix-socket --upload-file --url --url-query --user
  --user-agent --variable --write-out`);
const WGET_OPTIONS = wordSet(`--method --post-data --post-file --body-data --body-file --header -O --output-document -o
  --output-file -a -P --directory-prefix -t --tries -T --timeout -w --wait -U --user-agent --user --password --http-user
  --http-password --referer --load-cookies --save-cookies --ca-certificate -e -i`);
const HTTPIE_OPTIONS = wordSet(`-a --auth -A --auth-type -o --output -p --print --pretty -s --style --session --timeout
  --verify --cert --cert-key --proxy --raw --max-redirects --bearer`);

/** Collects a body's text and the files that add to it. */
function newBody({ input, quotedFiles }: Call) {
  const files = [...quotedFiles];
  const read = (path: string) => {
    const isInput = path === '-' || path === '.' || path === '/dev/stdin';
    files.push(...(isInput ? (input?.files ?? []) : [path]));
    return isInput ? (input?.text.trimEnd() ?? '') : '';
  };
  return { files, read };
}

function curlMethod(read: Arguments, hasBody: boolean): string {
  const named = lastValue(read, '-X', '--request');
  if (named) return named;
  if (has(read, '-T', '--upload-file')) return 'PUT';
  return hasBody && !has(read, '-G', '--get', '-I', '--head') ? 'POST' : 'GET';
}

function curlTransfer(call: Call, read: Arguments): Request[] {
  const body = newBody(call);
  const parts = read.options.flatMap(([name, given]) => {
    const value = given ?? '';
    if (name === '-T' || name === '--upload-file') return body.read(value);
    if (name === '--data-raw' || name === '--form-string') return value;
    const takesField = name === '-F' || name === '--form' || name === '--data-urlencode';
    if (!takesField && !CURL_DATA.includes(name)) return [];
    const pattern = name === '--data-urlencode' ? /^([^=@]*)@(.*)/ : takesField ? /^([^=]*=)[@<]([^;]*)/ : /^()@(.*)/;
    const [, field, path] = pattern.exec(value) ?? [];
    return path === undefined ? value : field + body.read(path);
  });
  const inQuery = has(read, '-G', '--get');
  const socket = valuesOf(read, '--unix-socket').map((path) => `socket=${path}`);
  const request = {
    method: curlMethod(read, parts.length > 0),
    query: [...valuesOf(read, '--url-query'), ...socket, ...(inQuery ? parts : [])],
    headers: valuesOf(read, '-H', '--header'),
    body: inQuery ? '' : has(read, '--json') ? parts.join('') : parts.toSorted().join('&'),
    files: body.files,
  };
  return [...read.operands, ...valuesOf(read, '--url')].map((url) => ({ ...request, url }));
}

function curlRequests(call: Call): Request[] {
  const transfers: string[][] = [[]];
  for (const word of call.args) {
    if (word === '--next' || word === '-:') transfers.push([]);
    else transfers.at(-1)?.push(word);
  }
  return transfers.flatMap((args) => curlTransfer(call, readArguments(args, CURL_OPTIONS)));
}

function wgetRequests(call: Call): Request[] {
  const read = readArguments(call.args, WGET_OPTIONS);
  const method = lastValue(read, '--method') ?? (has(read, '--post-data', '--post-file') ? 'POST' : 'GET');
  const body = lastValue(read, '--post-data', '--body-data') ?? '';
  const files = [...call.quotedFiles, ...valuesOf(read, '--post-file', '--body-file')];
  const headers = valuesOf(read, '--header');
  return read.operands.map((url) => ({ method, url, headers, body, files }));
}

function httpieRequests(call: Call): Request[] {
  const read = readArguments(call.args, HTTPIE_OPTIONS);
  const namesMethod =
    /^[a-z]+$/i.test(read.operands[0] ?? '') && read.operands.length > 1 && read.operands[0] !== 'localhost';
  const [address, ...items] = read.operands.slice(namesMethod ? 1 : 0);
  if (address === undefined || has(read, '--offline')) return [];
  const body = newBody(call);
  const query: string[] = [];
  const headers: string[] = [];
  const fields: [name: string, value: string, isJson: boolean][] = [];
  for (const item of items) {
    const separator = /==|:=@?|=@?|@|:/.exec(item)?.[0] ?? ':';
    const [name, given] = splitAt(item, separator);
    if (separator === ':') headers.push(item);
    else if (separator === '==') query.push(`${name}=${given}`);
    else fields.push([name, separator.endsWith('@') ? body.read(given ?? '') : (given ?? ''), separator === ':=']);
  }
  const encoded = has(read, '-f', '--form')
    ? fields
        .map(([name, value]) => `${name}=${value}`)
        .sort()
        .join('&')
    : `{${fields.map(([name, value, isJson]) => `${JSON.stringify(name)}:${isJson ? canonicalBody(value) : JSON.stringify(value)}`)}}`;
  const text =
    fields.length > 0
      ? encoded
      : (lastValue(read, '--raw') ?? (has(read, '-I', '--ignore-stdin') ? '' : body.read('-')));
  const method = namesMethod
    ? (read.operands[0] ?? '')
    : text || body.files.length > call.quotedFiles.length
      ? 'POST'
      : 'GET';
  const host = address.replace(/^:(?=\d)/, 'localhost:').replace(/^:(?!\/\/)/, 'localhost');
  const url = call.program.endsWith('s') && !host.includes('://') ? `https://${host}` : host;
  return [{ method, url, query, headers, body: text, files: body.files }];
}

/** The doubtful codes are those of a timeout or a broken connection, after which the server may still have acted. */
const CLIENTS = byName({
  curl: { requests: curlRequests, doubtful: [16, 18, 23, 28, 52, 55, 56, 92] },
  wget: { requests: wgetRequests, doubtful: [4] },
  'http https xh xhs': { requests: httpieRequests, doubtful: [2] },
});

export function httpEffects(call: Call): Effect[] {
  const client = CLIENTS.get(call.program);
  if (!client) return [];
  const writes = client.requests(call).filter(({ method }) => method !== 'GET');
  requireWithin(writes.length, MAX_URLS);
  return writes.flatMap((request) => requestEffect(request, client.doubtful) ?? []);
}
