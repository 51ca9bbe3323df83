import { MIB } from '../model/limits.js';

export const BUCKET_NAME = /^[a-z0-9][a-z0-9._-]{0,99}$/;
export const MAX_KEY_LENGTH = 500;
export const MAX_VALUE_BYTES = 16 * MIB;

/** A value as it was written. It keeps its own version, and is migrated when it is read. */
export interface StoredValue {
  version: number;
  json: string;
}

/** One custom bucket's entries. Call inside a transaction to read and write as one step. */
export interface Values {
  keys(): string[];
  /** Several, where machines have each written the key without knowing of the other. */
  read(key: string): StoredValue[];
  /** Null deletes the key. */
  write(key: string, value: StoredValue | null): void;
}

export const placeOf = ({ bucket, key }: { bucket: string; key: string }): string => `(bucket ${bucket}: ${key})`;
