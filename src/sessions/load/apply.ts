import { join } from 'node:path';
import type { Placement, SessionFormat } from '../../model/agent.js';
import type { BucketContext, LoadReport } from '../../model/bucket.js';
import type { Message } from '../../model/step.js';
import { metered } from '../../store/blocks.js';
import { agentNamed, asSavedSession, type SessionManifest } from '../manifest.js';

export interface SessionJournal {
  manifest: SessionManifest;
  saveId: string;
  isAsSent?: boolean;
  /** Set where a new session takes the place of the save's. Its messages are JSON text, since a tool's input may have any key. */
  anew?: { agent: string; messages: string; seed: string };
}

/** Finding a place reads the agent's copy through, so the plan's answer is kept for the apply that follows it. */
const placements = new WeakMap<SessionJournal, Placement>();

async function findPlace(
  agent: SessionFormat,
  { anew, manifest, saveId, isAsSent }: SessionJournal,
  { root, draft, onProgress }: BucketContext,
): Promise<Placement> {
  const transfer = await agent.transfer();
  if (anew) {
    const [messages, title] = [JSON.parse(anew.messages) as Message[], manifest.facts.title ?? 'Loaded by Quicksave'];
    return transfer.placeNew({
      messages,
      title,
      root,
      launchFolder: join(root, manifest.origin.subfolder),
      seed: anew.seed,
    });
  }
  const session = asSavedSession(manifest, draft.objects);
  const files = session.files.map(({ name, read }, index) => {
    const total = manifest.files[index]?.size ?? null;
    return {
      name,
      read: () => metered(read(), (done) => onProgress({ task: 'Restoring the conversation', done, total })),
    };
  });
  // Only a session that was read from this machine's agent names its source.
  return transfer.place({ ...session, files, isUntrusted: manifest.source === undefined && !isAsSent }, root, saveId);
}

export async function placementOf(
  agent: SessionFormat,
  journal: SessionJournal,
  context: BucketContext,
): Promise<Placement> {
  const placement = placements.get(journal) ?? (await findPlace(agent, journal, context));
  placements.set(journal, placement);
  return placement;
}

export async function applySessionLoad(
  agents: readonly SessionFormat[],
  journal: SessionJournal,
  context: BucketContext,
): Promise<Partial<LoadReport>> {
  const agent = agentNamed(agents, (journal.anew ?? journal.manifest).agent);
  if (!agent) return {};
  const { id, resume, launchFolder, write, finish } = await placementOf(agent, journal, context);
  write();
  return { session: { agent: agent.name, id }, resume, resumeIn: launchFolder, warnings: await finish?.() };
}
