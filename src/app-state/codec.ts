// Between an application's values and the JSON that is stored.
import { badArgument, messageOf, QuicksaveError } from '../model/errors.js';
import { formatBytes } from '../model/text.js';
import { BUCKET_NAME, MAX_KEY_LENGTH, MAX_VALUE_BYTES, type StoredValue } from './values.js';

/** As a method, so that it may say which type it takes. */
export type Migration = { migrate(value: unknown): unknown }['migrate'];

export interface BucketDefinition<Value> {
  /** Up to 100 lower-case letters, digits and `.`, `_` or `-`. */
  name: string;
  /** Of the values' shape. It counts from 1. */
  version: number;
  /** For each earlier version, what takes a value from it to the next. */
  migrations?: Record<number, Migration>;
  /** Whether a load takes it back with the files. If not, it stays, as memory does, and all worktrees share it. */
  rewinds: boolean;
  /** Whether it goes into exports and pushes. */
  travels: boolean;
  /** Joins the values that two machines gave one key. A bucket that travels and does not rewind needs it. */
  merge?(one: Value, other: Value, key: string): Value;
}

export function requireDefinition<Value>({
  name,
  version,
  migrations,
  rewinds,
  travels,
  merge,
}: BucketDefinition<Value>): void {
  const example = "For example: bucket({ name: 'cart', version: 1, rewinds: true, travels: true })";
  if (typeof name !== 'string' || !BUCKET_NAME.test(name))
    throw badArgument(
      "A bucket's name is up to 100 lower-case letters, digits, dots, dashes and underscores.",
      example,
    );
  if (!Number.isInteger(version) || version < 1)
    throw badArgument(`The version of "${name}" must count from 1.`, example);
  if (typeof rewinds !== 'boolean' || typeof travels !== 'boolean')
    throw badArgument(`The bucket "${name}" must say whether it \`rewinds\`, and whether it \`travels\`.`, example);
  for (let from = 1; from < version; from++)
    if (typeof migrations?.[from] !== 'function')
      throw badArgument(
        `The bucket "${name}" has no migration from version ${from}.`,
        `Old saves keep old values, so every one is needed: migrations: { ${from}: (old) => … }`,
      );
  if (travels && !rewinds && typeof merge !== 'function')
    throw badArgument(
      `Two machines can each change a key of "${name}", and it does not say how to join their values.`,
      'Add merge(one, other).',
    );
}

export function requireValueKey(key: string): void {
  // SQLite would keep neither of these characters.
  if (typeof key !== 'string' || key === '' || key.length > MAX_KEY_LENGTH || /[\0\p{Surrogate}]/u.test(key))
    throw badArgument(`A key is text of 1 to ${MAX_KEY_LENGTH} characters.`, 'Nothing was changed.');
}

/** An object from another realm, as under Jest, has that realm's `Object.prototype`. */
function isPlain(value: object): boolean {
  const prototype: unknown = Object.getPrototypeOf(value);
  return Array.isArray(value) || prototype === null || Object.getPrototypeOf(prototype) === null;
}

/** Refuses what `JSON.stringify` would silently turn into something else. */
function exactly(this: Record<string, unknown>, key: string, plain: unknown): unknown {
  const given = this[key];
  const isExact =
    typeof given === 'object'
      ? given === null || (isPlain(given) && given === plain)
      : ['string', 'boolean'].includes(typeof given) ||
        Number.isFinite(given) ||
        (given === undefined && !Array.isArray(this));
  if (isExact) return plain;
  const what =
    typeof given === 'object'
      ? `a ${given?.constructor?.name}`
      : typeof given === 'function'
        ? 'a function'
        : String(given);
  throw new Error(`${key === '' ? 'it' : `"${key}"`} is ${what}`);
}

export function encode<Value>({ name, version }: BucketDefinition<Value>, key: string, value: Value): StoredValue {
  const subject = `The value for "${key}" in "${name}"`;
  let json: string | undefined;
  try {
    json = JSON.stringify(value, exactly);
  } catch (error) {
    throw badArgument(`${subject} is not plain JSON: ${messageOf(error)}.`, 'Nothing was changed. Convert it first.');
  }
  if (json === undefined) throw badArgument(`${subject} is undefined.`, 'To take a key out, call `delete`.');
  if (Buffer.byteLength(json) > MAX_VALUE_BYTES)
    throw new QuicksaveError(
      'too-large',
      `${subject} is over ${formatBytes(MAX_VALUE_BYTES)}.`,
      'Split it among several keys.',
    );
  return { version, json };
}

export function requireKnownVersion<Value>(
  { name, version }: BucketDefinition<Value>,
  key: string,
  stored: StoredValue[],
): void {
  const newer = stored.find((one) => one.version > version);
  if (!newer) return;
  const message = `"${key}" in "${name}" is at version ${newer.version}, and this program knows up to ${version}.`;
  throw new QuicksaveError('too-new', message, 'It is kept as it is. Upgrade the program.');
}

export function decode<Value>(
  definition: BucketDefinition<Value>,
  key: string,
  stored: StoredValue[],
): Value | undefined {
  const { name, version, migrations, merge } = definition;
  requireKnownVersion(definition, key, stored);
  // `update` would take either for the value, and write over the real one.
  const checked = <Given>(value: Given, giver: string): Given => {
    if (value !== undefined && typeof (value as Partial<PromiseLike<unknown>> | null)?.then !== 'function')
      return value;
    const message = `The ${giver} of "${name}" gave ${value === undefined ? 'nothing' : 'a promise'} for "${key}".`;
    throw badArgument(message, 'Nothing was changed. It must return the value, and cannot be async.');
  };
  const values = [...new Map(stored.map((one) => [`${one.version} ${one.json}`, one])).values()].map((one) => {
    let value: unknown = JSON.parse(one.json);
    for (let from = one.version; from < version; from++)
      value = checked(migrations?.[from]?.(value), `migration from version ${from}`);
    return value as Value;
  });
  if (values.length < 2) return values[0];
  if (merge) return values.reduce((one, other) => checked(merge(one, other, key), 'merge'));
  throw badArgument(`Two machines have each changed "${key}" in "${name}".`, 'Give the bucket a merge(one, other).');
}
