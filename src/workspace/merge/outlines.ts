// A merge starts from the last save that both sides share. With three machines, the one that merges may never have had
// it: A sends a1 to B, B sends b1 to C, and C then merges A's a2, which follows a1. So each export outlines the latest
// saves that came to it from elsewhere. An outline has digests and no content, so nothing that was since deleted travels.
import { hash } from 'node:crypto';
import type { TravelContext } from '../../model/bucket.js';
import { MIB } from '../../model/limits.js';
import type { ObjectId, ObjectRef, Objects } from '../../model/storage.js';
import {
  type Content,
  type FileEntry,
  type Outline,
  type OutlinedFile,
  objectOf,
  sameContent,
  type WorkspaceManifest,
} from '../manifest.js';

/** Beside the latest of each machine. Merges that cross each other need those before it too. */
const RECENT = 8;
const DIGEST_BYTES = 6;
/** A longer file is known only whole, so it conflicts if both sides change it. */
const MAX_TEXT_BYTES = 4 * MIB;

/** A save's manifest, whose files may be known by their ids alone. `digests` has the lines of those that are text. */
export interface Outlined {
  manifest: WorkspaceManifest;
  digests: Map<ObjectId, ObjectRef>;
}

const digestOf = (line: string): string => hash('sha256', line, 'hex').slice(0, DIGEST_BYTES * 2);

function linesOf({ object, size }: ObjectRef, objects: Objects): string[] | null {
  const bytes = size <= MAX_TEXT_BYTES ? objects.readAll(object) : null;
  return !bytes || bytes.includes(0) ? null : bytes.toString('latin1').split(/(?<=\n)/);
}

/** An outline lists only how its save differs from the one that carries it. */
export function fromOutline({ commits, files, lacks }: Outline, carrier: WorkspaceManifest): Outlined {
  const entries = new Map(carrier.files.map((entry) => [entry.path, entry]));
  const digests = new Map<ObjectId, ObjectRef>();
  for (const path of lacks) entries.delete(path);
  for (const { path, was } of files) {
    const stored = was && { object: was.id, size: was.size };
    const content: Content | null =
      stored && (was.type === 'file' ? { type: 'file', mode: was.mode, ...stored } : { type: 'link', ...stored });
    entries.set(path, { path, change: content ? 'modified' : 'deleted', content });
    if (was?.lines) digests.set(was.id, was.lines);
  }
  const repositories = carrier.repositories.flatMap((repository) => {
    const commit = commits.find(({ path }) => path === repository.path)?.commit;
    return commit === undefined ? [] : [{ ...repository, commit, staged: [], skipWorktree: [], assumeUnchanged: [] }];
  });
  return {
    manifest: { scope: 'project', repositories, files: [...entries.values()], leftOut: [], missing: [] },
    digests,
  };
}

/** `carrier` is the copy of `original` that travels. `mayTell` says whether anything may be told of a path, given the versions of it that are here. */
export function outlinesFor(
  carrier: WorkspaceManifest,
  { copiesBefore, draft: { objects } }: TravelContext,
  mayTell: (path: string, versions: ObjectId[]) => boolean,
  original: WorkspaceManifest,
): Outline[] {
  const choose = <Save extends { machine: string; at: string }>(saves: Save[]): Save[] => {
    const machines = new Set<string>();
    const isFirstOf = (machine: string): boolean => !machines.has(machine) && machines.add(machine).size > 0;
    return saves
      .sort((a, b) => b.at.localeCompare(a.at))
      .filter(({ machine }, at) => isFirstOf(machine) || at < RECENT);
  };
  const known = new Map<string, Pick<Outline, 'id' | 'machine' | 'at'> & { read(): Outlined }>();
  const learnFrom = (manifest: WorkspaceManifest): void => {
    for (const outline of manifest.earlier ?? [])
      if (!known.has(outline.id)) known.set(outline.id, { ...outline, read: () => fromOutline(outline, manifest) });
  };
  learnFrom(original);
  for (const { manifest: read, ...save } of choose(copiesBefore())) {
    const manifest = read() as WorkspaceManifest | null;
    if (manifest?.scope !== 'project') continue;
    known.set(save.id, { ...save, read: () => ({ manifest, digests: new Map() }) });
    learnFrom(manifest);
  }

  const own = new Map(carrier.files.map(({ path, content }) => [path, content]));
  const outlined = new Map<string, OutlinedFile | null>();
  const outlineFile = ({ path, content }: FileEntry, digests: Outlined['digests']): OutlinedFile | null => {
    if (!content || content.type === 'folder') return mayTell(path, []) ? { path, was: null } : null;
    const { type, object: id, size } = content;
    const isHere = objects.has(id);
    if (!mayTell(path, isHere ? [id] : [])) return null;
    const text = isHere && type === 'file' ? linesOf(content, objects) : null;
    const lines = text
      ? objects.put([Buffer.from(text.map(digestOf).join(''), 'hex')], { transient: true })
      : digests.get(id);
    return { path, was: { type, mode: content.type === 'file' ? content.mode : 0, id, size, ...(lines && { lines }) } };
  };
  return choose([...known.values()]).map(({ id, machine, at, read }) => {
    const { manifest, digests } = read();
    const paths = new Set(manifest.files.map(({ path }) => path));
    const files = manifest.files.flatMap((entry) => {
      if (own.has(entry.path) && sameContent(own.get(entry.path) ?? null, entry.content)) return [];
      const key = JSON.stringify(entry);
      if (!outlined.has(key)) outlined.set(key, outlineFile(entry, digests));
      return outlined.get(key) ?? [];
    });
    const commits = manifest.repositories.map(({ path, commit }) => ({ path, commit }));
    return { id, machine, at, commits, files, lacks: [...own.keys()].filter((path) => !paths.has(path)) };
  });
}

/**
 * Gives content to merge from, for files that are known only in outline. Each line is found among the versions that are
 * here. One that none of them has is in no result, so any text will do that equals nothing else.
 */
export function standIns(
  versions: Iterable<Content | null>,
  digests: Outlined['digests'],
  objects: Objects,
): (id: ObjectId) => Buffer {
  const lines = new Map<string, string>();
  const here = new Map(Array.from(versions, (content) => [objectOf(content), content]));
  for (const content of digests.size > 0 ? here.values() : []) {
    if (content?.type !== 'file' || !objects.has(content.object)) continue;
    for (const line of linesOf(content, objects) ?? []) lines.set(digestOf(line), line);
  }
  return (id) => {
    const listed = digests.get(id);
    if (!listed) return Buffer.from(`${id}\n`);
    const all =
      objects
        .readAll(listed.object)
        .toString('hex')
        .match(new RegExp(`.{${DIGEST_BYTES * 2}}`, 'g')) ?? [];
    return Buffer.from(all.map((digest) => lines.get(digest) ?? `${digest}\n`).join(''), 'latin1');
  };
}
