// Learns the secrets of a whole conversation before any of it is redacted, since a value may be used before it is named.
import type { SessionFormat } from '../model/agent.js';
import type { Secret } from '../model/secrets.js';
import type { Objects } from '../model/storage.js';
import { type Findings, Listener } from '../secrets/findings.js';
import { splitLines } from '../store/lines.js';
import type { SessionManifest } from './manifest.js';

const BATCH_BYTES = 256 * 1024;

/** Whole lines, grouped the same way however much is appended later. */
function* batchesOf(blocks: Iterable<Buffer>): Generator<Buffer[]> {
  let [batch, size] = [[] as Buffer[], 0];
  for (const { bytes } of splitLines(blocks)) {
    batch.push(bytes);
    size += bytes.length;
    if (size < BATCH_BYTES) continue;
    yield batch;
    [batch, size] = [[], 0];
  }
  yield batch;
}

export async function secretsInSession(
  agent: SessionFormat,
  { id, files }: SessionManifest,
  objects: Objects,
  findings: Findings,
): Promise<Secret[]> {
  const transfer = await agent.transfer();
  const search = (name: string, blocks: Iterable<Buffer>): Secret[] => {
    const listener = new Listener();
    for (const _ of transfer.redact(name, blocks, listener));
    return listener.heard;
  };
  const found = files.flatMap(({ name, object }) =>
    findings.of([name, object], () =>
      name.endsWith('.jsonl') && agent.isTranscript(name)
        ? Array.from(batchesOf(objects.read(object)), (batch) => findings.of(batch, () => search(name, batch))).flat()
        : search(name, objects.read(object)),
    ),
  );
  // Without its id, the session could not be resumed.
  return found.filter(({ value }) => value !== id);
}
