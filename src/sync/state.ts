// A writer's state lists its heads and slots. Each names an envelope, and through it all of a save.
import { z } from 'zod';
import { fieldsOf } from '../agents/records.js';
import type { ObjectId, Objects } from '../model/storage.js';
import { objectsOfManifest, readManifest } from '../store/manifests.js';
import { objectIdShape } from '../store/shapes.js';
import type { Remote } from './remote.js';

export interface Ref {
  kind: 'head' | 'slot';
  /** The branch or the slot. */
  name: string;
  save: string;
  /** The choices that it was packed with. */
  packing: string;
  /** Its envelope. */
  object: ObjectId;
}

const stateShape: z.ZodType<{ refs: Ref[] }> = z.object({
  refs: z.array(
    z.object({
      kind: z.enum(['head', 'slot']),
      name: z.string().max(1000),
      save: z.string(),
      packing: z.string(),
      object: objectIdShape,
    }),
  ),
});

/** The state, its envelopes, their manifests, and content. */
export const LEVELS = 4;

export const isSameRef = (a: Pick<Ref, 'kind' | 'name'>, b: Pick<Ref, 'kind' | 'name'>): boolean =>
  a.kind === b.kind && a.name === b.name;

export function refsIn(remote: Remote, objects: Objects, state: ObjectId | null): Ref[] {
  return state === null ? [] : remote.parse(stateShape, objects.readAll(state), 'a list of saves').refs;
}

export function levelBelow(objects: Objects, ids: Iterable<ObjectId>): Set<ObjectId> {
  return new Set([...ids].flatMap((id) => objectsOfManifest(objects, id).slice(1)));
}

export function objectsOfStates(objects: Objects, states: readonly ObjectId[]): ObjectId[] {
  const levels = [new Set(states)];
  while (levels.length < LEVELS) levels.push(levelBelow(objects, levels.at(-1) ?? []));
  return levels.flatMap((level) => [...level]);
}

function* labelled(value: unknown, label: string): Generator<[string, ObjectId]> {
  if (typeof value !== 'object' || value === null) return;
  for (const [key, inner] of Object.entries(value)) {
    const { path, name, id } = fieldsOf(inner);
    if (key === 'object' && typeof inner === 'string' && objectIdShape.safeParse(inner).success) yield [label, inner];
    else yield* labelled(inner, `${label}/${Array.isArray(value) ? String(path ?? name ?? id ?? key) : key}`);
  }
}

export function partsOfBucket(objects: Objects, label: string, manifest: ObjectId): Iterable<[string, ObjectId]> {
  return labelled(readManifest(objects, manifest), label);
}

/** A save's objects by their place in it, so that each can be set beside its like in another save. */
export function partsOf(objects: Objects, envelope: ObjectId): Map<string, ObjectId> {
  const manifests = [...labelled(readManifest(objects, envelope), '')];
  const contents = manifests.flatMap(([label, manifest]) => [...partsOfBucket(objects, label, manifest)]);
  return new Map([['', envelope], ...manifests, ...contents]);
}
