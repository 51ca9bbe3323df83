import { transcriptIn } from '../agents/placing.js';
import { readTranscript } from '../agents/read-transcript.js';
import { type SessionFormat, TRANSCRIPT } from '../model/agent.js';
import type { TravelContext, Travelling } from '../model/bucket.js';
import { QuicksaveError, UPGRADE_HINT } from '../model/errors.js';
import type { ObjectBuilder } from '../model/storage.js';
import { metered } from '../store/blocks.js';
import { putNeutral } from './handover/stored.js';
import { withLaterEdits } from './later-edits.js';
import { agentNamed, asSavedSession, type SessionManifest, summarize } from './manifest.js';
import { redactSnapshot, snapshotsOf } from './snapshots.js';

/** Passes blocks on as they are stored, since reading them back would unpack and check each once more. */
function* writtenTo(builder: ObjectBuilder, blocks: Iterable<Buffer>): Generator<Buffer> {
  for (const block of blocks) {
    builder.write(block);
    yield block;
  }
}

export async function redactSession(
  agents: readonly SessionFormat[],
  manifest: SessionManifest,
  { draft, secrets, savedAt, onProgress }: TravelContext,
): Promise<Travelling<SessionManifest>> {
  const agent = agentNamed(agents, manifest.agent);
  if (!agent)
    throw new QuicksaveError('too-new', `This Quicksave cannot redact a session of ${manifest.agent}.`, UPGRADE_HINT);
  const { objects } = draft;
  const transfer = await agent.transfer();
  let { facts } = manifest;
  const files = withLaterEdits(agent, manifest, objects).map(({ name, object, size }) => {
    const bytes = metered(objects.read(object), (done) =>
      onProgress({ task: 'Redacting the conversation', done, total: size }),
    );
    const redacted = transfer.redact(name, bytes, secrets.forSessionFile(object));
    if (name !== TRANSCRIPT) return { name, ...objects.put(redacted, { transient: true }) };
    const copy = objects.create({ transient: true });
    // Read again, because the title and last prompt were cut from the exact text and may hold part of a secret.
    facts = readTranscript(agent, writtenTo(copy, redacted));
    return { name, ...copy.finish() };
  });
  const transcript = (): Iterable<Buffer> => transcriptIn(asSavedSession({ ...manifest, files }, objects));
  const neutral = putNeutral(objects, transfer.context(transcript));
  const snapshots = snapshotsOf(draft, manifest)
    .filter(({ at }) => at <= savedAt)
    .map((snapshot) => redactSnapshot(snapshot, secrets));
  const travelling = {
    ...manifest,
    source: undefined,
    facts,
    files,
    neutral,
    ...(snapshots.length > 0 && { snapshots }),
  };
  return { manifest: travelling, summary: summarize(travelling), withheld: [], ignored: [], commits: 0, warnings: [] };
}
