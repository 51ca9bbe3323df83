// What a thread is made of. `Ref` is how a piece is named: by itself, by its id or, in a save file, by its line.

/** A value as the graph's serialiser gave it. */
export type Value<Ref> = [type: string, piece: Ref];

export interface State<Ref> {
  /** The checkpoint without its channels' values. */
  head: Value<Ref>;
  metadata: Value<Ref>;
  channels: [name: string, version: string | number | null, value: Value<Ref>][];
}

export interface CheckpointRecord<Ref = string> {
  namespace: string;
  id: string;
  parent: string | null;
  state: State<Ref>;
  /** The save that holds its files. */
  save: string | null;
  /** It was made by editing an earlier checkpoint, and its files have yet to be put back. */
  rewinds: boolean;
}

export interface WriteRecord<Ref = string> {
  namespace: string;
  checkpoint: string;
  task: string;
  /** Negative for an error, an interrupt and the like, which a later one replaces. */
  position: number;
  path: string;
  channel: string;
  type: string;
  piece: Ref;
  /** How often it has been replaced. */
  revision: number;
}

export function mapState<From, To>({ head, metadata, channels }: State<From>, map: (piece: From) => To): State<To> {
  const mapValue = ([type, piece]: Value<From>): Value<To> => [type, map(piece)];
  return {
    head: mapValue(head),
    metadata: mapValue(metadata),
    channels: channels.map(([name, version, value]) => [name, version, mapValue(value)]),
  };
}

export function piecesIn<Ref>({ head, metadata, channels }: State<Ref>): Ref[] {
  return [head[1], metadata[1], ...channels.map(([, , [, piece]]) => piece)];
}
