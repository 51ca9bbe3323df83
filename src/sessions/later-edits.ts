// People blank secrets out of a transcript by hand. A save from before that, or a hook's quick one, still has the old text.
import { closeSync, openSync, statSync } from 'node:fs';
import { transcriptPathOf } from '../agents/transcript-copy.js';
import { type SessionFormat, TRANSCRIPT } from '../model/agent.js';
import type { Objects } from '../model/storage.js';
import { readBlocks, sha256 } from '../store/blocks.js';
import { splitLines } from '../store/lines.js';
import { startsWithObject } from './growing-files.js';
import type { SessionManifest } from './manifest.js';

/** A record's ids and times, which blanking leaves as they were. */
const IDENTITY = /"(?:uuid|id|timestamp|at)":"[^"]*"/g;

const identityOf = (line: Buffer): string => line.toString('latin1').match(IDENTITY)?.join() ?? '';

/**
 * The saved lines as the file now has them: up to the last that it still has, whether changed or not.
 * Lines past that are of a branch that the file has left, so only the save has them.
 */
function* editedLines(saved: () => Iterable<Buffer>, path: string): Generator<Buffer> {
  const keysOf = (line: Buffer): string[] => [sha256([line]), identityOf(line)].filter(Boolean);
  const places = new Map<string, number[]>();
  let count = 0;
  for (const { bytes } of splitLines(readBlocks(path))) {
    for (const key of keysOf(bytes))
      places
        .set(key, places.get(key) ?? [])
        .get(key)
        ?.push(count);
    count++;
  }
  let [savedEnd, liveEnd, at] = [0, 0, 0];
  for (const { bytes } of splitLines(saved())) {
    at++;
    // A line with no identity, such as a title, may be written many times, so it counts only in its own place.
    const [hash = '', identity] = keysOf(bytes);
    const place = identity
      ? places.get(identity)?.find((one) => one >= liveEnd)
      : places.get(hash)?.find((one) => one === liveEnd);
    if (place !== undefined) [savedEnd, liveEnd] = [at, place + 1];
  }
  // The last lines may be copies of a prompt, with no identity of their own.
  const live = splitLines(readBlocks(path));
  for (let taken = 0; taken < liveEnd; taken++) yield live.next().value.bytes;
  let isAligned = savedEnd > 0;
  at = 0;
  for (const { bytes } of splitLines(saved())) {
    if (at++ < savedEnd) continue;
    const next: Buffer | undefined = live.next().value?.bytes;
    isAligned &&= next !== undefined && identityOf(bytes) === '' && identityOf(next) === '';
    yield isAligned && next ? next : bytes;
  }
  live.return(undefined);
}

function isUnedited(path: string, object: string, objects: Objects): boolean {
  const fd = openSync(path, 'r');
  try {
    return startsWithObject(fd, object, objects);
  } finally {
    closeSync(fd);
  }
}

/** The session's files, less any text that has since been taken out of the agent's own. */
export function withLaterEdits(
  agent: SessionFormat,
  manifest: SessionManifest,
  objects: Objects,
): SessionManifest['files'] {
  const { id, source, facts, files } = manifest;
  if (source === undefined || !statSync(source, { throwIfNoEntry: false })) return files;
  const session = { id, path: source, modifiedMs: 0 };
  const sidecars = agent.sidecars(session, facts).map(({ name, path }) => [name, path] as const);
  const paths = new Map([[TRANSCRIPT, transcriptPathOf(agent, session)], ...sidecars]);
  return files.map((file) => {
    const { name, object } = file;
    const path = paths.get(name);
    // Tasks and plans change as the work goes on, and the save's are those of its time. Spilled output is written once.
    const [isLog, isOutput] = [agent.isTranscript(name), /tool-(results|outputs)\//.test(name)];
    if (
      !path ||
      !(isLog || isOutput) ||
      !statSync(path, { throwIfNoEntry: false })?.isFile() ||
      isUnedited(path, object, objects)
    )
      return file;
    const now = isLog ? editedLines(() => objects.read(object), path) : readBlocks(path);
    return { name, ...objects.put(now, { transient: true }) };
  });
}
