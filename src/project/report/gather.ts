// What goes in a report. All of it has been through the filter that an export uses.

import { homedir } from 'node:os';
import { type Entry, entriesWhere, toEffect } from '../../effects/tables.js';
import { TRANSCRIPT } from '../../model/agent.js';
import type { FileDiff } from '../../model/bucket.js';
import { type Envelope, type LeftOut, withoutIgnored } from '../../model/save.js';
import type { SecretFilter } from '../../model/secrets.js';
import { reasonToWithhold, withoutSecrets } from '../../model/secrets.js';
import type { ObjectId } from '../../model/storage.js';
import { escapeRegExp } from '../../model/text.js';
import { bucketContext, manifestIn } from '../../saves/site.js';
import { readHistory } from '../../sessions/conversation.js';
import { withStrings } from '../../sessions/handover/legal.js';
import { withLaterEdits } from '../../sessions/later-edits.js';
import { asSavedSession, transcriptOf } from '../../sessions/manifest.js';
import { subagentRequests } from '../../sessions/spend/requests.js';
import { usageOf } from '../../sessions/views/usage.js';
import type { StoreDraft } from '../../store/store-draft.js';
import type { ReportData } from '../../views/report.js';
import { Disk } from '../../workspace/disk.js';
import { excludedByAny } from '../../workspace/excluded.js';
import { shieldsInForce } from '../../workspace/local/reserves.js';
import { keptHomeIn } from '../../workspace/local/withheld.js';
import type { WorkspaceManifest } from '../../workspace/manifest.js';
import { changesOf } from '../browse/changes.js';
import type { ProjectSite } from '../project-site.js';
import { sessionIn } from '../sessions/saved.js';
import type { ReportedRun } from './run-work.js';

const MOST_TURNS = 500;
const MOST_EFFECTS = 500;
const MOST_PATCH_CHARACTERS = 2_000_000;

interface Source {
  site: ProjectSite;
  draft: StoreDraft;
  secrets: SecretFilter;
}

/** Turns are read from the redacted transcript, since those in the store were cut short and may hold part of a secret. */
async function conversationFor({ site, draft: { objects }, secrets }: Source, save: Envelope) {
  const saved = sessionIn(site, objects, save);
  const transcript =
    saved && transcriptOf({ ...saved.manifest, files: withLaterEdits(saved.agent, saved.manifest, objects) });
  if (!saved || !transcript) return null;
  const { agent } = saved;
  const redacted = (await agent.transfer()).redact(
    TRANSCRIPT,
    objects.read(transcript.object),
    secrets.forSessionFile(transcript.object),
  );
  const { turns, boundaries, facts } = readHistory(agent, redacted);
  const usage = await usageOf(
    { turns, boundaries },
    subagentRequests(agent, asSavedSession(saved.manifest, objects).files),
  );
  return { turns: turns.slice(-MOST_TURNS), boundaries, usage, prompt: facts.lastPrompt };
}

/** Both versions of a file are searched whole, since a few lines of a patch can be the middle of a key. */
async function filesFor({ site, draft, secrets }: Source, save: Envelope, run: ReportedRun | null) {
  const withheld: LeftOut[] = [];
  // The save may be older than the exclusion.
  const exclusionOf = excludedByAny([site.plan.paths], new Disk(site.root));
  const manifest = manifestIn(save, site.workspace, draft.objects) as WorkspaceManifest;
  const context = bucketContext(site, draft);
  const keptHome = await keptHomeIn(manifest, await shieldsInForce(context), context);
  const reasonFor = (path: string, versions: ObjectId[]): string | null => {
    const rule = exclusionOf(path) ? 'the plan excludes it' : keptHome(path);
    if (rule) return rule;
    const reason = reasonToWithhold(
      path,
      versions.map((object) => draft.objects.read(object)),
      secrets,
    );
    return reason && (secrets.isCredentialFile(path) ? 'a credentials file' : reason.replace(/^it /, ''));
  };
  const files = await changesOf(site, draft, save, run?.since ?? null, (path, versions) => {
    if (run && !run.hasFile(path)) return false;
    const reason = reasonFor(path, versions);
    if (reason) withheld.push({ path, reason });
    return !reason;
  });
  return { files: files.filter(({ path }) => run?.hasFile(path) ?? true), withheld };
}

function withinRoom(files: FileDiff[]): FileDiff[] {
  let room = MOST_PATCH_CHARACTERS;
  return files.map((file) => {
    if ((file.patch?.length ?? 0) > room) return { ...file, patch: null };
    room -= file.patch?.length ?? 0;
    return file;
  });
}

/** A save needs its paths in order to load, but a reader has no use for the user's name in them. */
function withoutHome(data: ReportData): ReportData {
  const home = homedir().replace(/[\\/]+$/, '');
  if (home === '') return data;
  const pattern = new RegExp(`(?<![\\w.])${escapeRegExp(home)}(?![\\w-]|\\.\\w)`, 'g');
  return withStrings(data, (text) => text.replace(pattern, '~')) as ReportData;
}

/** A run's changes are those `since` it began, and a save's are those to its commit. */
export async function gather(source: Source, save: Envelope, run: ReportedRun | null): Promise<ReportData> {
  const { site, draft, secrets } = source;
  const timeline = site.timeline();
  const conversation = run ? null : await conversationFor(source, save);
  const { files, withheld } = await filesFor(source, save, run);
  const lineage = timeline.lineage([save.metadata.id]);
  const savedAt = save.metadata.id === timeline.head() ? new Date().toISOString() : save.timestamp;
  // One that was cut off belongs to no save.
  const isOfSave = ({ saveId, worktree, startedAt }: Entry): boolean =>
    saveId === null ? worktree === site.worktree && startedAt <= savedAt : lineage.has(saveId);
  const effects = entriesWhere(draft, 'ran').filter(run?.hasEffect ?? isOfSave);
  const plain = {
    save: {
      ...timeline.describe({ envelope: save, imported: false }),
      skipped: withoutIgnored(save.metadata.skipped),
      prompt: conversation?.prompt ?? null,
    },
    run: run?.details ?? null,
    files: withinRoom(files),
    withheld,
    effects: effects.slice(-MOST_EFFECTS).map(toEffect),
  };
  const redacted = withStrings(plain, (text) => withoutSecrets(text, secrets)) as typeof plain;
  return withoutHome({ ...redacted, conversation, madeAt: new Date().toISOString() });
}
