import type { SessionFormat } from '../model/agent.js';
import type { SweepContext } from '../model/bucket.js';
import type { Draft } from '../model/storage.js';
import { agentNamed, type SessionManifest, transcriptOf } from './manifest.js';
import { addSnapshot } from './snapshots.js';
import { forgetSession, indexTranscript, noteSave } from './tables.js';

/** Gives the number of turns, or null if this build cannot read the session. */
function indexManifest(
  agents: readonly SessionFormat[],
  manifest: SessionManifest,
  draft: Draft,
  modifiedAt: string,
): number | null {
  const [agent, transcript] = [agentNamed(agents, manifest.agent), transcriptOf(manifest)];
  if (!agent || !transcript) return null;
  const read = (start: number, end: number): Iterable<Buffer> =>
    start < end ? draft.objects.read(transcript.object) : [];
  return indexTranscript(draft, agent, manifest.id, { transcript, previous: null, modifiedAt, read }).facts.turns;
}

function indexSaved(agents: readonly SessionFormat[], manifest: SessionManifest, saveId: string, draft: Draft): void {
  const turns = indexManifest(agents, manifest, draft, new Date().toISOString());
  if (turns !== null) noteSave(draft, manifest, saveId, turns);
}

export function arrive(
  agents: readonly SessionFormat[],
  manifest: SessionManifest,
  saveId: string,
  draft: Draft,
): void {
  for (const snapshot of manifest.snapshots ?? []) addSnapshot(draft, manifest, snapshot);
  // A redacted copy never takes the place of what is already known of a session.
  if (!draft.get('SELECT 1 FROM sessions WHERE agent = ? AND id = ?', manifest.agent, manifest.id))
    indexSaved(agents, manifest, saveId, draft);
}

/** A session whose latest copy has gone steps back to the newest that stays, or is forgotten. */
export function sweepSessions(
  agents: readonly SessionFormat[],
  { draft, kept, isKept }: SweepContext<SessionManifest>,
): void {
  const rows = draft.all<{ agent: string; id: string; transcript: string; files: string | null }>(
    'SELECT agent, id, transcript, files FROM sessions',
  );
  const isWhole = ({ transcript, files }: (typeof rows)[number]): boolean =>
    isKept(transcript) && (JSON.parse(files ?? '[]') as SessionManifest['files']).every(({ object }) => isKept(object));
  const stale = new Map(rows.filter((row) => !isWhole(row)).map((row) => [`${row.agent} ${row.id}`, row]));
  for (const { saveId, manifest } of stale.size > 0 ? kept() : []) {
    if (stale.delete(`${manifest.agent} ${manifest.id}`)) indexSaved(agents, manifest, saveId, draft);
  }
  for (const { agent, id } of stale.values()) forgetSession(draft, agent, id);
}

/**
 * Reads each session again from the save that its row goes by, or else from its newest. A removed one stays removed.
 * A turn keeps the save that it names, or else gets the newest that ends with it.
 */
export function reindexSessions(
  agents: readonly SessionFormat[],
  { draft, kept }: Omit<SweepContext<SessionManifest>, 'isKept'>,
): void {
  const saves = [...kept()];
  const chosen = new Map<string, (typeof saves)[number] & { at: string; rank: number }>();
  for (const { saveId, manifest } of saves) {
    const key = [manifest.agent, manifest.id];
    const row = draft.get<{ transcript: string; saveId: string | null; at: string }>(
      'SELECT transcript, save_id AS saveId, updated_at AS at FROM sessions WHERE agent = ? AND id = ?',
      ...key,
    );
    const at =
      row?.at ?? draft.get<{ at: string }>('SELECT created_at AS at FROM saves WHERE id = ?', saveId)?.at ?? '';
    const isRemoved = draft.get(
      'SELECT 1 FROM session_labels WHERE agent = ? AND id = ? AND removed_at >= ?',
      ...key,
      at,
    );
    const rank = Number(row?.transcript === transcriptOf(manifest)?.object) + Number(row?.saveId === saveId);
    if ((row || !isRemoved) && rank > (chosen.get(key.join(' '))?.rank ?? -1))
      chosen.set(key.join(' '), { saveId, manifest, at, rank });
  }
  draft.queue('DELETE FROM sessions');
  for (const { saveId, manifest, at } of chosen.values()) {
    if (indexManifest(agents, manifest, draft, at) !== null) noteSave(draft, manifest, saveId, null);
  }
  const adopt = `UPDATE turn_results SET save_id = ? WHERE agent = ? AND session_id = ? AND turn = ?
    AND NOT EXISTS (SELECT 1 FROM saves WHERE id = turn_results.save_id)`;
  for (const { saveId, manifest } of saves)
    draft.queue(adopt, saveId, manifest.agent, manifest.id, manifest.facts.turns);
  for (const table of ['turn_results', 'compaction_boundaries', 'briefings'])
    draft.queue(`DELETE FROM ${table} WHERE (agent, session_id) NOT IN (SELECT agent, id FROM sessions)`);
}
