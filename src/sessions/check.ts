import { z } from 'zod';
import { unsafeSessionReason } from '../agents/placing.js';
import type { SessionFormat } from '../model/agent.js';
import { untrusted } from '../model/errors.js';
import type { Objects } from '../model/storage.js';
import { objectIdShape, requireShape } from '../store/shapes.js';
import { agentNamed, asSavedSession, type SessionManifest, transcriptOf } from './manifest.js';

const amount = z.int().nonnegative();
const path = z.string().max(4096);

const manifestShape: z.ZodType<SessionManifest> = z.object({
  agent: z.string(),
  id: z.string(),
  origin: z.object({
    roots: z.array(path).max(16),
    home: path,
    agentFolder: path,
    earlierHome: path.optional(),
    subfolder: path,
  }),
  facts: z.object({
    turns: amount,
    boundaries: amount,
    messages: amount,
    reachableMessages: amount,
    lastMessageId: z.string().nullable(),
    lastStepId: z.string().nullish(),
    model: z.string().nullish(),
    goal: z.object({ objective: z.string(), isActive: z.boolean() }).optional(),
    unknownVersion: z.string().optional(),
    rewoundTo: z.string().optional(),
    badLines: amount,
    unsignedReasoning: amount,
    midCall: z.boolean(),
    title: z.string().nullable(),
    lastPrompt: z.string().nullable(),
    launchFolder: z.string().nullable(),
    sidecarKeys: z.array(path).max(1000),
  }),
  // A path in here would make the next save read a file of the sender's choosing.
  source: z.undefined().optional(),
  files: z.array(z.object({ name: path, object: objectIdShape, size: amount })),
  neutral: z.object({ object: objectIdShape, size: amount }).optional(),
  snapshots: z
    .array(
      z.object({
        at: z.iso.datetime(),
        occasion: z.string(),
        save: z.string().nullable(),
        sections: z.array(z.object({ id: z.string(), characters: amount, isCut: z.boolean() })),
        memoryIds: z.array(z.string()),
        policyFingerprint: z.string().nullable(),
        planFingerprint: z.string().nullable(),
        model: z.string().nullable(),
      }),
    )
    .optional(),
});

export async function checkSession(value: unknown, objects: Objects, agents: readonly SessionFormat[]): Promise<void> {
  const manifest = requireShape(manifestShape, value, 'session');
  if (!transcriptOf(manifest)) throw untrusted('its session has no transcript');
  if (new Set(manifest.files.map(({ name }) => name)).size < manifest.files.length)
    throw untrusted('it lists a session file twice');
  const [session, transfer] = [asSavedSession(manifest, objects), await agentNamed(agents, manifest.agent)?.transfer()];
  // A session of an agent that this build does not know can still be loaded into one that it does.
  const reason = transfer ? transfer.unsafeReason(session) : unsafeSessionReason(session, /^/, () => true);
  if (reason) throw untrusted(reason);
}
