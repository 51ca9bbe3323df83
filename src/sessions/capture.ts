import { statSync } from 'node:fs';
import { originOf } from '../agents/session-files.js';
import { transcriptPathOf } from '../agents/transcript-copy.js';
import { type SessionFormat, TRANSCRIPT } from '../model/agent.js';
import type { CaptureContext, Captured } from '../model/bucket.js';
import { systemCode } from '../model/errors.js';
import type { HookSession } from '../model/hook.js';
import type { LeftOut } from '../model/save.js';
import { metered, readRange } from '../store/blocks.js';
import { standingCheck } from './checks.js';
import { currentSession, displacedBy, type LiveSession, namedSession, sessionInFile } from './choose.js';
import { GrowingFiles } from './growing-files.js';
import { agentNamed, marksOf, type SessionManifest, summarize, transcriptWarnings } from './manifest.js';
import { hasReached, type Shortfall } from './shortfall.js';
import { fillInModel } from './snapshots.js';
import { indexTranscript, isTurnSaved, lastSaved, noteSave } from './tables.js';

type Context = CaptureContext<SessionManifest>;
/** `file` is its transcript, where that has just been brought up to date. */
type Chosen = LiveSession & { file?: string };

function hookedSession(agents: readonly SessionFormat[], { agent: name, id, transcript }: HookSession): Chosen | null {
  const agent = agentNamed(agents, name);
  if (!agent) return null;
  const file = transcriptPathOf(agent, { id, path: transcript });
  const stats = statSync(file, { throwIfNoEntry: false });
  return stats?.isFile() ? { agent, id, path: transcript, modifiedMs: stats.mtimeMs, file } : null;
}

/** The last save's session stays the project's until another one is active, so that a choice by `--session` holds. */
function chooseSession(
  agents: readonly SessionFormat[],
  { root, session, hook, loading, parents: [parent] }: Context,
): Chosen | null {
  if (hook) return hookedSession(agents, hook.session);
  if (session !== undefined) return namedSession(agents, root, session);
  // A safety save holds one conversation, and `undo` must give this one its name back.
  const displaced = loading && displacedBy(agents, root, loading);
  if (displaced) return displaced;
  const current = currentSession(agents, root);
  const source = parent?.manifest.source;
  if (
    !parent ||
    !source ||
    (current && (current.isCaller || current.path === source || current.modifiedMs > Date.parse(parent.createdAt)))
  )
    return current;
  return sessionInFile(agents, source) ?? current;
}

async function captureLive(
  { agent, file: known, ...session }: Chosen,
  context: Context,
): Promise<Captured<SessionManifest> | null> {
  const { draft, onProgress } = context;
  const path = known ?? transcriptPathOf(agent, session);
  const growing = new GrowingFiles(context, session.path);
  const { facts, lastTurn, reader, transcript, edges } = growing.store(path, (file) => {
    const read = (start: number, end: number): Iterable<Buffer> =>
      metered(readRange(file.fd, start, end), (done) =>
        onProgress({ task: 'Reading turns', done, total: end - start }),
      );
    const source = {
      transcript: file.stored,
      previous: file.previous,
      modifiedAt: file.stats.mtime.toISOString(),
      read,
    };
    return { transcript: file.stored, edges: file.edges, ...indexTranscript(draft, agent, session.id, source) };
  });
  const files = [{ name: TRANSCRIPT, ...transcript }];
  const skipped: LeftOut[] = [];
  for (const { name, path } of agent.sidecars(session, facts)) {
    try {
      files.push({ name, ...growing.store(path, ({ stored }) => stored) });
    } catch (error) {
      if (!['EACCES', 'EPERM', 'ENOENT'].includes(systemCode(error) ?? '')) throw error;
      skipped.push({ path, reason: `could not be read (${systemCode(error)})` });
    }
  }
  const origin = originOf(agent, context.root, facts);
  const manifest = { agent: agent.name, id: session.id, origin, facts, source: session.path, files };

  // The parent is asked too, since a session that a load has just forked is new in nothing but its id.
  const savedSteps = [
    null,
    lastSaved(draft, agent.name, session.id).step,
    context.parents[0]?.manifest.facts.lastStepId,
  ];
  const isNews = !savedSteps.includes(facts.lastStepId);
  const pin = context.hook?.pin;
  const shortfall: Shortfall | undefined =
    pin && !hasReached(pin, lastTurn, isNews) ? { pin, reader, edges } : undefined;
  const newTurn = isNews && lastTurn && !isTurnSaved(draft, agent.name, session.id, lastTurn) ? lastTurn : null;
  const check = await standingCheck(newTurn, context.plan);
  return {
    manifest,
    summary: { ...summarize(manifest), ...(check && { check }) },
    skipped,
    marks: marksOf(facts),
    warnings: transcriptWarnings(facts),
    isNews: () => isNews,
    shortfall,
    kept(saveId) {
      noteSave(draft, manifest, saveId, newTurn?.number ?? null);
      if (facts.model) fillInModel(draft, manifest, facts.model);
    },
    secure: async () => growing.remember(),
  };
}

export async function captureSession(
  agents: readonly SessionFormat[],
  context: Context,
): Promise<Captured<SessionManifest> | null> {
  const session = chooseSession(agents, context);
  if (session) return captureLive(session, context);
  // Agents delete old transcripts. The conversation is still this work's, so the last save's copy goes on.
  const manifest = context.parents[0]?.manifest;
  if (!manifest?.files.every(({ object }) => context.draft.objects.has(object))) return null;
  // A session that has not written its transcript yet has no conversation, and the last one's is not its own.
  if (context.hook && context.hook.session.id !== manifest.id) return null;
  const warnings = ['The agent no longer has this conversation, so the copy in the last save was used.'];
  return { manifest, summary: summarize(manifest), skipped: [], marks: [], warnings, isNews: () => false };
}
