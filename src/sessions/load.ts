import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { readTranscript } from '../agents/read-transcript.js';
import type { AgentAdapter, Placement } from '../model/agent.js';
import type { BucketContext, LoadContext, LoadPlan, LoadReport } from '../model/bucket.js';
import { relativeTo } from '../model/paths.js';
import { shortId } from '../model/text.js';
import type { Turn } from '../model/turn.js';
import { metered, readBlocks } from '../store/blocks.js';
import { liveSessions } from './choose.js';
import { agentNamed, asSavedSession, type SessionManifest, transcriptWarnings } from './manifest.js';

export interface SessionJournal {
  manifest: SessionManifest;
  saveId: string;
  /** Set where a new session takes the place of the save's. */
  fresh?: { brief: string; seed: string };
}

const OTHER_SESSIONS_READ = 20;

/** Finding a place reads the agent's copy through, so the plan's answer is kept for the apply that follows it. */
const placements = new WeakMap<SessionJournal, Placement>();

function placementOf(
  agent: AgentAdapter,
  journal: SessionJournal,
  { root, draft, onProgress }: BucketContext,
): Placement {
  const { fresh, manifest } = journal;
  if (fresh) return agent.placeFresh(fresh.brief, join(root, manifest.origin.subfolder), fresh.seed);
  const session = asSavedSession(manifest, draft.objects);
  const files = session.files.map(({ name, read }, index) => {
    const total = manifest.files[index]?.size ?? null;
    return {
      name,
      read: () => metered(read(), (done) => onProgress({ task: 'Restoring the conversation', done, total })),
    };
  });
  const placement = placements.get(journal) ?? agent.place({ ...session, files }, root, journal.saveId);
  placements.set(journal, placement);
  return placement;
}

/** Points out files that the load will change and that some other conversation has edited since the save. */
function othersEdits(
  agents: readonly AgentAdapter[],
  manifest: SessionManifest,
  { root, changes, savedAt }: LoadContext<SessionManifest>,
): string[] {
  if (changes.length === 0) return [];
  const changing = new Set(changes.map(({ path }) => path));
  const others = liveSessions(agents, root).filter(
    ({ id, modifiedMs }) => id !== manifest.id && modifiedMs > Date.parse(savedAt),
  );
  return others.slice(0, OTHER_SESSIONS_READ).flatMap(({ agent, id, path }) => {
    const edited = new Set<string>();
    const turn = ({ files, endedAt }: Turn): void => {
      if (endedAt !== null && endedAt > savedAt) for (const file of files) edited.add(relativeTo(root, file) ?? '');
    };
    readTranscript(agent, readBlocks(path), { turn });
    const affected = [...edited].filter((file) => changing.has(file));
    return affected.length > 0
      ? [`This load also takes back edits by another session (${shortId(id)}): ${affected.join(', ')}.`]
      : [];
  });
}

export function planSessionLoad(
  agents: readonly AgentAdapter[],
  manifest: SessionManifest,
  context: LoadContext<SessionManifest>,
): LoadPlan<SessionManifest, SessionJournal> {
  const fresh = context.freshBrief === undefined ? undefined : { brief: context.freshBrief, seed: randomUUID() };
  const journal = { manifest, saveId: context.saveId, fresh };
  const unchanged = { changesAnything: false, movesHead: false, safety: context.present, journal, keep: [] };
  const agent = agentNamed(agents, manifest.agent);
  if (!agent)
    return {
      ...unchanged,
      report: {
        warnings: [
          `This Quicksave does not know the agent ${manifest.agent}, so its conversation stays in the save. Upgrade to load it.`,
        ],
      },
    };

  const { id, isNew, resume, launchFolder } = placementOf(agent, journal, context);
  const warnings = [...othersEdits(agents, manifest, context), ...(fresh ? [] : transcriptWarnings(manifest.facts))];
  if (manifest.facts.midCall && !fresh)
    warnings.push(
      'The save was taken during a tool call. The agent will be told that its outcome is unknown; it is not run again.',
    );
  if (isNew && id !== manifest.id && !fresh)
    warnings.push(
      `Session ${shortId(manifest.id)} is already here and was left as it is. The save's conversation continues as a new session.`,
    );
  return {
    ...unchanged,
    changesAnything: isNew,
    report: { session: { agent: agent.name, id }, resume, resumeIn: launchFolder, warnings },
  };
}

export function applySessionLoad(
  agents: readonly AgentAdapter[],
  journal: SessionJournal,
  context: BucketContext,
): Partial<LoadReport> {
  const agent = agentNamed(agents, journal.manifest.agent);
  if (!agent) return {};
  const { id, resume, launchFolder, write } = placementOf(agent, journal, context);
  write();
  return { session: { agent: agent.name, id }, resume, resumeIn: launchFolder };
}
