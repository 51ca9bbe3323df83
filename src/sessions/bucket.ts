import type { SessionFormat } from '../model/agent.js';
import type { Bucket } from '../model/bucket.js';
import { arrive, reindexSessions, sweepSessions } from './arrive.js';
import { captureSession } from './capture.js';
import type { SessionJournal } from './load/apply.js';
import { type SessionManifest, transcriptWarnings } from './manifest.js';
import { completeSession, type Shortfall } from './shortfall.js';
import { SESSION_SCHEMA } from './tables.js';

/** The conversation: the agent's own files as raw bytes, and the turns read from them. */
export function sessionsBucket(agents: readonly SessionFormat[]): Bucket<SessionManifest, SessionJournal> {
  return {
    name: 'sessions',
    version: 1,
    schema: SESSION_SCHEMA,
    layers: ['runtime', 'continuity'],
    part: 'conversation',
    capture: (context) => captureSession(agents, context),
    check: async (manifest, objects) => (await import('./check.js')).checkSession(manifest, objects, agents),
    travel: async (manifest, context) => (await import('./travel.js')).redactSession(agents, manifest, context),
    planLoad: async (manifest, context) => (await import('./load/plan.js')).planSessionLoad(agents, manifest, context),
    apply: async (journal, context) => (await import('./load/apply.js')).applySessionLoad(agents, journal, context),
    describe: ({ files, facts }) => ({
      sessionFiles: files.map(({ name, size }) => ({ name, size })),
      warnings: transcriptWarnings(facts),
    }),
    arrive: (manifest, { saveId, draft }) => arrive(agents, manifest, saveId, draft),
    reindex: (context) => reindexSessions(agents, context),
    complete: (manifest, shortfall, context) => completeSession(agents, manifest, shortfall as Shortfall, context),
    sweep: async (context) => sweepSessions(agents, context),
  };
}
