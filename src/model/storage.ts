/** Names immutable content: 64 hex digits. A manifest refers to content under the key `object`. */
export type ObjectId = string;

export interface ObjectRef {
  object: ObjectId;
  size: number;
}

export interface PutOptions {
  /** Extends this object, at the cost of the new bytes alone. */
  after?: ObjectRef;
  /** Skips compression, for content that is only passing through. */
  transient?: boolean;
  /** Reads back chunks that the store already has, and replaces damaged ones. */
  mend?: boolean;
}

export interface ObjectBuilder {
  write(bytes: Buffer): void;
  finish(): ObjectRef;
}

export interface Objects {
  has(id: ObjectId): boolean;
  /** Those that `has` would deny, found in one query. */
  lacking(ids: readonly ObjectId[]): ObjectId[];
  size(id: ObjectId): number;
  /** Yields the content a chunk at a time, each checked against its hash. */
  read(id: ObjectId): Iterable<Buffer>;
  readAll(id: ObjectId): Buffer;
  /** The hash of each chunk, and where it lies in the content. */
  piecesOf(id: ObjectId): { hash: string; start: number; end: number }[];
  create(options?: PutOptions): ObjectBuilder;
  put(bytes: Iterable<Buffer>, options?: PutOptions): ObjectRef;
}

export type SqlValue = string | number | null | Uint8Array;

export interface Tables {
  get<Row>(sql: string, ...values: SqlValue[]): Row | undefined;
  all<Row>(sql: string, ...values: SqlValue[]): Row[];
}

/** Work in progress over a store. Nothing reaches the store until it is committed, in one transaction. */
export interface Draft extends Tables {
  readonly objects: Objects;
  /** Keeps an object that only a table refers to, when the draft is committed. */
  keep(object: ObjectId): void;
  /** Runs a statement when the draft is committed. */
  queue(sql: string, ...values: (string | number | null)[]): void;
  /** Says that the commit deletes text which must not stay in the store's files. */
  leaveNoTrace(): void;
}

/** The tables of one owner: step N of `migrations` takes them from version N to N + 1. */
export interface Schema {
  owner: string;
  migrations: readonly string[];
  /** The tables whose rows have no checksum, and are small enough to keep spare copies of. */
  spared?: readonly string[];
  /** How the names start of the tables that a repair does not copy, since they fill themselves again. */
  derived?: readonly string[];
  /** Has those tables filled afresh. */
  reindex?: string;
  /** Makes the tables agree again, where some of their rows may be lost. */
  afterSalvage?: string;
}
