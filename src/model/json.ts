/** What a value is after `JSON.stringify` and `JSON.parse`: a Date is its text, a Map is empty, and methods are gone. */
export type AsJson<Value> = unknown extends Value
  ? Value
  : Value extends { toJSON(): infer Plain }
    ? Plain
    : Value extends ReadonlyMap<unknown, unknown> | ReadonlySet<unknown>
      ? Record<string, never>
      : Value extends readonly unknown[]
        ? { [Index in keyof Value]: AsJson<Value[Index]> }
        : Value extends object
          ? { [Key in keyof Value as Value[Key] extends CallableFunction ? never : Key]: AsJson<Value[Key]> }
          : Value;
