// Learns the secrets of a whole conversation before any of it is redacted, since a value may be used before it is named.
import type { SessionFormat } from '../model/agent.js';
import type { Secret } from '../model/secrets.js';
import type { ObjectId, Objects } from '../model/storage.js';
import { Listener } from '../secrets/findings.js';
import type { LearntSecrets } from '../secrets/learnt.js';
import { linkId } from '../store/chunks.js';
import type { SessionManifest } from './manifest.js';
import { printedSecrets } from './printed-secrets.js';

/** How far before the last search's end a command may be whose output came after it. */
const LOOKED_BACK = 256 * 1024;

/** Each chunk of an object, with the id of the object that ends at it: what the transcript was at an earlier save. */
function stagesOf(object: ObjectId, objects: Objects): { chunk: string; id: ObjectId; end: number }[] {
  let id: ObjectId | null = null;
  return objects.piecesOf(object).map(({ hash, end }) => {
    id = id === null ? hash : linkId(id, hash);
    return { chunk: hash, id, end };
  });
}

/** The chunks from the one at `from` on, after the start of the line that it begins in. */
function* linesFrom(chunks: readonly string[], from: number, objects: Objects): Generator<Buffer> {
  const before: Buffer[] = [];
  for (const chunk of chunks.slice(0, from).reverse()) {
    const bytes = objects.readAll(chunk);
    const lineStart = bytes.lastIndexOf('\n') + 1;
    before.unshift(bytes.subarray(lineStart));
    if (lineStart > 0) break;
  }
  yield* before;
  for (const chunk of chunks.slice(from)) yield objects.readAll(chunk);
}

/** Each stretch of a transcript is searched once, however many saves hold it. */
export async function learnFromSession(
  agent: SessionFormat,
  { id, files }: SessionManifest,
  objects: Objects,
  learnt: LearntSecrets,
): Promise<void> {
  const transfer = await agent.transfer();
  const search = (name: string, blocks: Iterable<Buffer>): Secret[] => {
    const listener = new Listener();
    for (const _ of transfer.redact(name, blocks, listener));
    return listener.heard.filter(({ value }) => value !== id);
  };
  for (const { name, object } of files) {
    const kind = `${agent.name} ${name}`;
    if (!(name.endsWith('.jsonl') && agent.isTranscript(name)))
      learnt.searchOnce([kind, object], () => search(name, objects.read(object)));
    else if (!learnt.isSearched(kind, object)) {
      const stages = stagesOf(object, objects);
      const from = stages.findLastIndex((stage) => learnt.isSearched(kind, stage.id)) + 1;
      const chunks = stages.map(({ chunk }) => chunk);
      learnt.add(search(name, linesFrom(chunks, from, objects)));
      const searchedTo = stages[from - 1]?.end ?? 0;
      const asked = stages.findIndex(({ end }) => end > searchedTo - LOOKED_BACK);
      learnt.add([...printedSecrets(linesFrom(chunks, asked, objects))]);
      for (const stage of stages.slice(from)) learnt.noteSearched(kind, stage.id);
    }
  }
}
