import { z } from 'zod';
import { untrusted } from '../model/errors.js';
import type { Objects } from '../model/storage.js';
import { oneLine } from '../model/text.js';
import { objectIdShape, requireShape } from '../store/shapes.js';
import { holesIn } from './json-spans.js';
import { bytesOf, linesOf, malformed, valuesIn } from './logs.js';
import type { CarriedPiece, CarriedThread, ThreadsManifest } from './manifest.js';
import { type Kind, MAX_VALUE_BYTES } from './pieces.js';
import { type CheckpointRecord, piecesIn, type WriteRecord } from './records.js';
import { unsafeToRevive } from './revivable.js';

/** Far more than a split makes, and far less than would overflow the stack. */
const MAX_DEPTH = 200;

const id = z.string().regex(/^[0-9a-f]{24}$/);
const name = z.string().regex(/^[^\0\p{Surrogate}]*$/u);
const line = z.int().nonnegative();
const log = z.object({ object: objectIdShape, size: z.int().nonnegative() });
const value = z.tuple([name, line]);

const manifestShape: z.ZodType<ThreadsManifest> = z.object({
  threads: z.array(z.object({ id, name: name.min(1), pieces: log, checkpoints: log, writes: log })),
  deleted: z.array(id),
  sameFiles: z.array(id),
});

const pieceShape: z.ZodType<CarriedPiece> = z.union([
  z.strictObject({ kind: z.enum(['l', 'r', 'f']), parts: z.array(line) }),
  z.strictObject({ text: z.string() }),
  z.strictObject({ base64: z.string() }),
]);

const checkpointShape: z.ZodType<CheckpointRecord<number>> = z.object({
  namespace: name,
  id: name,
  parent: name.nullable(),
  state: z.object({
    head: value,
    metadata: value,
    channels: z.array(z.tuple([z.string(), z.union([z.string(), z.number(), z.null()]), value])),
  }),
  save: id.nullable(),
  rewinds: z.boolean(),
});

const writeShape: z.ZodType<WriteRecord<number>> = z.object({
  namespace: name,
  checkpoint: name,
  task: name,
  position: z.int(),
  path: name,
  channel: name,
  type: name,
  piece: line,
  revision: line,
});

interface Outline {
  /** `opaque` is a text that is not JSON. Joined to others it could become any JSON, so it is never a part. */
  kind: Kind | 'opaque';
  /** Of the whole value, which a few lines could make vast. */
  bytes: number;
  depth: number;
  holes: number;
}

function outlineOver(kind: Kind, parts: readonly (Outline | undefined)[]): Outline {
  const outline = { kind, bytes: 2, depth: 0, holes: 0 };
  for (const [index, part] of parts.entries()) {
    if (!part || part.kind === 'opaque' || (kind === 'f' && part.kind !== (index === 0 ? 't' : 'l')))
      throw malformed('a value has a part that is missing or of the wrong kind');
    outline.bytes += part.bytes + 1;
    outline.depth = Math.max(outline.depth, part.depth + 1);
  }
  if (kind === 'f' && parts[0]?.holes !== parts.length - 1) throw malformed('a value does not fit its lists');
  if (outline.bytes > 2 * MAX_VALUE_BYTES || outline.depth > MAX_DEPTH) throw malformed('a value is too large');
  return outline;
}

/** A graph follows parents until there is none. */
function requireNoLoop(parents: Map<string, string | null>): void {
  const ending = new Set<string>();
  for (const start of parents.keys()) {
    const walked = new Set<string>();
    for (let at: string | null | undefined = start; at && !ending.has(at); at = parents.get(at)) {
      if (walked.has(at)) throw malformed('a checkpoint is its own ancestor');
      walked.add(at);
    }
    for (const key of walked) ending.add(key);
  }
}

/** Throws if the thread is malformed. Gives what is unsafe in it, if anything. */
export function dangerIn(thread: CarriedThread, objects: Objects): string | null {
  const outlines: Outline[] = [];
  for (const given of linesOf(objects, thread.pieces)) {
    const piece = requireShape(pieceShape, given, 'piece of a thread');
    if ('kind' in piece) {
      const parts = piece.parts.map((part) => outlines[part]);
      outlines.push(outlineOver(piece.kind, parts));
      continue;
    }
    const data = bytesOf(piece);
    const values = valuesIn(data);
    const danger = unsafeToRevive(values);
    if (danger !== null) return danger;
    const holes = data.includes('[]') ? holesIn(data).length : 0;
    outlines.push({ kind: values === undefined ? 'opaque' : 't', bytes: data.length, depth: 0, holes });
  }
  const requirePieces = (lines: number[]): void => {
    if (lines.some((one) => one >= outlines.length)) throw malformed('a value is missing');
  };
  const parents = new Map<string, string | null>();
  for (const given of linesOf(objects, thread.checkpoints)) {
    const { namespace, id, parent, state } = requireShape(checkpointShape, given, 'checkpoint');
    requirePieces(piecesIn(state));
    if (parents.has(`${namespace}\0${id}`)) throw malformed('a checkpoint is there twice');
    parents.set(`${namespace}\0${id}`, parent === null ? null : `${namespace}\0${parent}`);
  }
  requireNoLoop(parents);
  for (const given of linesOf(objects, thread.writes))
    requirePieces([requireShape(writeShape, given, 'write to a thread').piece]);
  return null;
}

export function checkThreads(manifest: unknown, objects: Objects): void {
  const { threads } = requireShape(manifestShape, manifest, 'list of threads');
  if (new Set(threads.map((thread) => thread.id)).size < threads.length) throw malformed('a thread is there twice');
  for (const thread of threads) {
    const danger = dangerIn(thread, objects);
    if (danger !== null) throw untrusted(`its thread "${oneLine(thread.name, 100)}" holds ${danger}`);
  }
}
