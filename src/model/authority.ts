// What machines that share an authority agree on.

export interface Version<Value> {
  /** From 1, and higher for each write. */
  number: number;
  value: Value;
}

export interface SharedValue<Value> {
  /** The latest version. */
  read(): Promise<Version<Value> | null>;
  /** To follow the version that was read, give its number plus one. Of several writers, one at most gets true. */
  write(number: number, value: Value): Promise<boolean>;
}

/** A holder shows that it is alive this many times in each lease. */
export const BEATS_A_LEASE = 6;
