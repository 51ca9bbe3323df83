import type { AgentAdapter } from '../model/agent.js';
import type { Bucket } from '../model/bucket.js';
import { captureSession } from './capture.js';
import { applySessionLoad, planSessionLoad, type SessionJournal } from './load.js';
import { agentNamed, type SessionManifest, transcriptOf, transcriptWarnings } from './manifest.js';
import { indexTranscript, SESSION_SCHEMA } from './tables.js';
import { redactSession } from './travel.js';

/** The conversation: the agent's own files as raw bytes, and the turns read from them. */
export function sessionsBucket(agents: readonly AgentAdapter[]): Bucket<SessionManifest, SessionJournal> {
  return {
    name: 'sessions',
    version: 1,
    schema: SESSION_SCHEMA,
    layers: ['runtime', 'continuity'],
    part: 'conversation',
    capture: async (context) => captureSession(agents, context),
    check: async (manifest, objects) => (await import('./check.js')).checkSession(manifest, objects, agents),
    travel: async (manifest, context) => redactSession(agents, manifest, context),
    planLoad: async (manifest, context) => planSessionLoad(agents, manifest, context),
    apply: async (journal, context) => applySessionLoad(agents, journal, context),
    describe: ({ files, facts }) => ({
      sessionFiles: files.map(({ name, size }) => ({ name, size })),
      warnings: transcriptWarnings(facts),
    }),

    arrive(manifest, { draft }) {
      const [agent, transcript] = [agentNamed(agents, manifest.agent), transcriptOf(manifest)];
      // A redacted copy never takes the place of what is already known of a session.
      if (
        !agent ||
        !transcript ||
        draft.get('SELECT 1 FROM sessions WHERE agent = ? AND id = ?', agent.name, manifest.id)
      )
        return;
      const read = (start: number, end: number): Iterable<Buffer> =>
        start < end ? draft.objects.read(transcript.object) : [];
      indexTranscript(draft, agent, manifest.id, {
        transcript,
        previous: null,
        modifiedAt: new Date().toISOString(),
        read,
      });
    },
  };
}
