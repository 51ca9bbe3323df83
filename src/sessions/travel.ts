import { readTranscript } from '../agents/read-transcript.js';
import { type AgentAdapter, TRANSCRIPT } from '../model/agent.js';
import type { TravelContext, Travelling } from '../model/bucket.js';
import { QuicksaveError, UPGRADE_HINT } from '../model/errors.js';
import { metered } from '../store/blocks.js';
import { agentNamed, type SessionManifest, summarize } from './manifest.js';
import { snapshotsOf } from './snapshots.js';

export function redactSession(
  agents: readonly AgentAdapter[],
  manifest: SessionManifest,
  { draft, secrets, savedAt, onProgress }: TravelContext,
): Travelling<SessionManifest> {
  const agent = agentNamed(agents, manifest.agent);
  if (!agent)
    throw new QuicksaveError('too-new', `This Quicksave cannot redact a session of ${manifest.agent}.`, UPGRADE_HINT);
  const { objects } = draft;
  let { facts } = manifest;
  const files = manifest.files.map(({ name, object, size }) => {
    const bytes = metered(objects.read(object), (done) =>
      onProgress({ task: 'Redacting the conversation', done, total: size }),
    );
    const redacted = objects.put(agent.redact(name, bytes, secrets), { transient: true });
    // Read again, because the title and last prompt were cut from the exact text and may hold part of a secret.
    if (name === TRANSCRIPT) facts = readTranscript(agent, objects.read(redacted.object));
    return { name, ...redacted };
  });
  const snapshots = snapshotsOf(draft, manifest).filter(({ at }) => at <= savedAt);
  const travelling = { ...manifest, source: undefined, facts, files, ...(snapshots.length > 0 && { snapshots }) };
  return { manifest: travelling, summary: summarize(travelling), withheld: [], ignored: [], commits: 0, warnings: [] };
}
