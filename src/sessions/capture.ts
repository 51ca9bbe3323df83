import { type AgentAdapter, TRANSCRIPT } from '../model/agent.js';
import type { CaptureContext, Captured } from '../model/bucket.js';
import { systemCode } from '../model/errors.js';
import type { LeftOut } from '../model/save.js';
import { metered, readRange } from '../store/blocks.js';
import { currentSession, type LiveSession, namedSession, sessionInFile } from './choose.js';
import { GrowingFiles } from './growing-files.js';
import { type SessionManifest, summarize, transcriptWarnings } from './manifest.js';
import { indexTranscript } from './tables.js';

type Context = CaptureContext<SessionManifest>;

/** The last save's session stays the project's until another one is active, so that a choice by `--session` holds. */
function chooseSession(
  agents: readonly AgentAdapter[],
  { root, session, parents: [parent] }: Context,
): LiveSession | null {
  if (session !== undefined) return namedSession(agents, root, session);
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

function captureLive({ agent, ...session }: LiveSession, context: Context): Captured<SessionManifest> {
  const { draft, onProgress } = context;
  const growing = new GrowingFiles(context, session.path);
  const { facts, transcript } = growing.store(session.path, ({ fd, stats, stored, previous }) => {
    const read = (start: number, end: number): Iterable<Buffer> =>
      metered(readRange(fd, start, end), (done) => onProgress({ task: 'Reading turns', done, total: end - start }));
    const source = { transcript: stored, previous, modifiedAt: stats.mtime.toISOString(), read };
    return { transcript: stored, facts: indexTranscript(draft, agent, session.id, source) };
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
  const manifest = {
    agent: agent.name,
    id: session.id,
    origin: agent.origin(context.root, facts),
    facts,
    source: session.path,
    files,
  };
  return {
    manifest,
    summary: summarize(manifest),
    skipped,
    marks: facts.midCall ? ['mid-call'] : [],
    warnings: transcriptWarnings(facts),
    secure: async () => growing.remember(),
  };
}

export function captureSession(agents: readonly AgentAdapter[], context: Context): Captured<SessionManifest> | null {
  const session = chooseSession(agents, context);
  if (session) return captureLive(session, context);
  // Agents delete old transcripts. The conversation is still this work's, so the last save's copy goes on.
  const manifest = context.parents[0]?.manifest;
  if (!manifest?.files.every(({ object }) => context.draft.objects.has(object))) return null;
  const warnings = ['The agent no longer has this conversation, so the copy in the last save was used.'];
  return { manifest, summary: summarize(manifest), skipped: [], marks: [], warnings };
}
