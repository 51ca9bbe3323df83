import { randomUUID } from 'node:crypto';
import { resolve } from 'node:path';
import { readTranscript } from '../../agents/read-transcript.js';
import { readLive } from '../../agents/transcript-copy.js';
import type { SessionFormat } from '../../model/agent.js';
import type { Conversion, LoadContext, LoadPlan } from '../../model/bucket.js';
import { relativeTo } from '../../model/paths.js';
import { shortId } from '../../model/text.js';
import type { Turn } from '../../model/turn.js';
import { displacedBy, liveSessions } from '../choose.js';
import { briefMessages, convert, whatWasLeftOut } from '../handover/convert.js';
import { agentNamed, type SessionManifest, transcriptWarnings } from '../manifest.js';
import { placementOf, type SessionJournal } from './apply.js';

const OTHER_SESSIONS_READ = 20;

/** Points out files that the load will change and that some other conversation has edited since the save. */
function othersEdits(
  agents: readonly SessionFormat[],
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
      if (endedAt !== null && endedAt > savedAt)
        for (const file of files) edited.add(relativeTo(root, resolve(root, file)) ?? '');
    };
    readTranscript(agent, readLive(agent, { id, path }), { turn });
    const affected = [...edited].filter((file) => changing.has(file));
    return affected.length > 0
      ? [`This load also takes back edits by another session (${shortId(id)}): ${affected.join(', ')}.`]
      : [];
  });
}

async function newSessionFor(
  agents: readonly SessionFormat[],
  manifest: SessionManifest,
  context: LoadContext<SessionManifest>,
): Promise<{ anew: SessionJournal['anew']; conversion: Conversion | null }> {
  if (!context.newSession) return { anew: undefined, conversion: null };
  const { agent, brief, budgetTokens } = context.newSession;
  const { messages, conversion } =
    budgetTokens === null
      ? { messages: briefMessages(brief), conversion: null }
      : await convert(agentNamed(agents, manifest.agent), manifest, { brief, budgetTokens }, context);
  return { anew: { agent, messages: JSON.stringify(messages), seed: randomUUID() }, conversion };
}

export async function planSessionLoad(
  agents: readonly SessionFormat[],
  manifest: SessionManifest,
  context: LoadContext<SessionManifest>,
): Promise<LoadPlan<SessionManifest, SessionJournal>> {
  const { anew, conversion } = await newSessionFor(agents, manifest, context);
  const journal = { manifest, saveId: context.saveId, isAsSent: context.asSent, anew };
  const unchanged = { changesAnything: false, movesHead: false, safety: context.present, journal, keep: [] };
  const agent = agentNamed(agents, (anew ?? manifest).agent);
  if (!agent) {
    const next = manifest.neutral ? 'Upgrade, or load it into another agent with --agent.' : 'Upgrade to load it.';
    const warning = `This Quicksave does not know the agent ${manifest.agent}, so its conversation stays in the save. ${next}`;
    return { ...unchanged, report: { warnings: [warning] } };
  }

  const {
    id,
    isNew,
    resume,
    launchFolder,
    warnings: ofPlace = [],
    leftOut = [],
  } = await placementOf(agent, journal, context);
  const { facts } = manifest;
  const warnings = [...othersEdits(agents, manifest, context), ...ofPlace];
  if (leftOut.length > 0)
    warnings.push(
      `The session comes without what would let it act unasked: ${leftOut.join('; ')}. To take that too, load it with --as-sent.`,
    );
  if (!anew) warnings.push(...transcriptWarnings(facts));
  if (conversion) {
    warnings.push(...transcriptWarnings({ ...facts, reachableMessages: facts.messages, unsignedReasoning: 0 }));
    warnings.push(...[whatWasLeftOut(conversion) ?? []].flat());
  }
  if (facts.midCall && (!anew || conversion))
    warnings.push(
      'The save was taken during a tool call. The agent will be told that its outcome is unknown; it is not run again.',
    );
  if (isNew && id !== manifest.id && !anew)
    warnings.push(
      `Session ${shortId(manifest.id)} stays as it is. The save's conversation carries on beside it, as session ${shortId(id)}.`,
    );
  return {
    ...unchanged,
    changesAnything: isNew || (displacedBy(agents, context.root, manifest)?.id ?? id) !== id,
    report: { session: { agent: agent.name, id }, resume, resumeIn: launchFolder, conversion, warnings },
  };
}
