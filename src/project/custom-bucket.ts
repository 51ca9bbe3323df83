import { randomBytes } from 'node:crypto';
import {
  type BucketDefinition,
  decode,
  encode,
  requireDefinition,
  requireKnownVersion,
  requireValueKey,
} from '../app-state/codec.js';
import { lastingValues, type Writes } from '../app-state/lasting/records.js';
import { register, registerIfNew } from '../app-state/registry.js';
import { rewindingValues } from '../app-state/rewinding/state.js';
import type { StoredValue, Values } from '../app-state/values.js';
import type { ProjectSite } from './project-site.js';

/** An application's own state: JSON values by key. Each write is on disk when its promise resolves. */
export interface CustomBucket<Value> {
  get(key: string): Promise<Value | undefined>;
  set(key: string, value: Value): Promise<void>;
  /** Reads and writes as one step, which no other process comes between. */
  update(key: string, change: (value: Value | undefined) => Value): Promise<Value>;
  delete(key: string): Promise<void>;
  /** In the order of their keys. */
  entries(): Promise<[key: string, value: Value][]>;
}

export async function openBucket<Value>(
  site: ProjectSite,
  definition: BucketDefinition<Value>,
): Promise<CustomBucket<Value>> {
  requireDefinition(definition);
  const { name, rewinds, travels } = definition;
  const writer = randomBytes(6).toString('hex');
  let writeCount = 0;
  const nextWrite = (): Writes[number] => [writer, ++writeCount];

  // A write takes the worktree's lock, so that it cannot fall between a load's safety save and its changes.
  const using = <Result>(access: 'read' | 'write', use: (values: Values) => Result): Promise<Result> =>
    site.run(
      access,
      async ({ objects }) => {
        const store = site.store();
        const values = rewinds
          ? rewindingValues(store, objects, site.worktree, name)
          : lastingValues(store, name, nextWrite);
        if (access === 'read') return use(values);
        return store.transaction(() => {
          // A store that was made since the bucket was opened does not know that it must stay home.
          registerIfNew(store, name, rewinds, travels);
          return use(values);
        });
      },
      { isAboutMemory: true },
    );
  const stored = (values: Values, key: string) => {
    requireValueKey(key);
    return values.read(key);
  };
  const replace = (key: string, next: StoredValue | null): Promise<void> =>
    using('write', (values) => {
      requireKnownVersion(definition, key, stored(values, key));
      values.write(key, next);
    });

  await site.run('record', async () => register(site.store(), name, rewinds, travels));
  return {
    get: (key) => using('read', (values) => decode(definition, key, stored(values, key))),
    // Encoded at once, since the caller may change the value while the call waits its turn.
    set: async (key, value) => replace(key, encode(definition, key, value)),
    delete: (key) => replace(key, null),
    update: (key, change) =>
      using('write', (values) => {
        const value = change(decode(definition, key, stored(values, key)));
        values.write(key, encode(definition, key, value));
        return value;
      }),
    entries: () =>
      using('read', (values) =>
        values.keys().flatMap((key): [string, Value][] => {
          const value = decode(definition, key, values.read(key));
          return value === undefined ? [] : [[key, value]];
        }),
      ),
  };
}
