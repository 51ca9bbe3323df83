import { QuicksaveError } from '../model/errors.js';
import { limiter } from '../store/crowds.js';
import { splitUrl, withPassword } from './address.js';
import type { Backend, Target } from './backends/backend.js';
import { kindOf } from './backends/registry.js';
import type { RemoteRow } from './tables.js';
import type { Traffic } from './traffic.js';

/** Each may take a socket. */
const MOST_REQUESTS = 64;

export const subjectOf = ({ name, url }: Pick<RemoteRow, 'name' | 'url'>): string => `remote "${name}" (${url})`;

/** A backend that counts its traffic, and whose errors never hold the password. */
export async function connect(
  row: RemoteRow,
  terms: Omit<Target, 'url' | 'subject' | 'isSettled'>,
): Promise<Backend & { traffic: Traffic }> {
  const url = withPassword(row);
  const backend = await (await kindOf(url).load()).open({
    url,
    subject: subjectOf(row),
    isSettled: row.isSettled,
    ...terms,
  });
  const traffic: Traffic = { requests: 0, bytesSent: 0, bytesReceived: 0 };
  const inTurn = limiter(MOST_REQUESTS);
  const request = <Result>(call: () => Promise<Result>): Promise<Result> => {
    traffic.requests++;
    return inTurn(call).catch((error: unknown) => {
      // A very short password would turn up in ordinary words, and blanking those would give it away.
      for (const secret of error instanceof QuicksaveError ? splitUrl(url).secrets : [])
        if (secret.length > 3 && !row.url.includes(secret) && error instanceof Error) {
          error.message = error.message.replaceAll(secret, '…');
          error.stack = error.stack?.replaceAll(secret, '…');
        }
      throw error;
    });
  };
  const [sizes, replace] = [backend.sizes?.bind(backend), backend.replace?.bind(backend)];
  return {
    traffic,
    async get(key) {
      const bytes = await request(() => backend.get(key));
      traffic.bytesReceived += bytes?.length ?? 0;
      return bytes;
    },
    list: (prefix) => request(() => backend.list(prefix)),
    putIfAbsent(key, bytes) {
      traffic.bytesSent += bytes.length;
      return request(() => backend.putIfAbsent(key, bytes));
    },
    delete: (key) => request(() => backend.delete(key)),
    sizes: sizes && ((prefix) => request(() => sizes(prefix))),
    replace:
      replace &&
      ((entry, along) => {
        for (const [, bytes] of [entry, ...along]) traffic.bytesSent += bytes.length;
        return request(() => replace(entry, along));
      }),
    gitRefs: backend.gitRefs?.bind(backend),
    close: () => backend.close(),
  };
}
