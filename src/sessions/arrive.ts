import type { SessionFormat } from '../model/agent.js';
import type { SweepContext } from '../model/bucket.js';
import type { Draft } from '../model/storage.js';
import { agentNamed, type SessionManifest, transcriptOf } from './manifest.js';
import { addSnapshot } from './snapshots.js';
import { forgetSession, indexTranscript, noteSave } from './tables.js';

function indexSaved(agents: readonly SessionFormat[], manifest: SessionManifest, saveId: string, draft: Draft): void {
  const [agent, transcript] = [agentNamed(agents, manifest.agent), transcriptOf(manifest)];
  if (!agent || !transcript) return;
  const read = (start: number, end: number): Iterable<Buffer> =>
    start < end ? draft.objects.read(transcript.object) : [];
  const source = { transcript, previous: null, modifiedAt: new Date().toISOString(), read };
  noteSave(draft, manifest, saveId, indexTranscript(draft, agent, manifest.id, source).facts.turns);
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

/** Reads each session again from its newest save. A turn keeps the save that it names, or else gets the newest that ends with it. */
export function reindexSessions(
  agents: readonly SessionFormat[],
  { draft, kept }: Omit<SweepContext<SessionManifest>, 'isKept'>,
): void {
  const read = new Set<string>();
  draft.queue('DELETE FROM sessions');
  for (const { saveId, manifest } of kept()) {
    const { agent, id, facts } = manifest;
    if (!read.has(`${agent} ${id}`)) indexSaved(agents, manifest, saveId, draft);
    read.add(`${agent} ${id}`);
    const adopt = `UPDATE turn_results SET save_id = ? WHERE agent = ? AND session_id = ? AND turn = ?
      AND NOT EXISTS (SELECT 1 FROM saves WHERE id = turn_results.save_id)`;
    draft.queue(adopt, saveId, agent, id, facts.turns);
  }
  for (const table of ['turn_results', 'compaction_boundaries', 'briefings'])
    draft.queue(`DELETE FROM ${table} WHERE (agent, session_id) NOT IN (SELECT agent, id FROM sessions)`);
}
