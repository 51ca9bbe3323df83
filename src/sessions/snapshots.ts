import type { RequestSnapshot } from '../model/brief.js';
import type { SecretFilter } from '../model/secrets.js';
import type { Draft, Tables } from '../model/storage.js';

type Session = { agent: string; id: string };
type Row = Omit<RequestSnapshot, 'sections' | 'memoryIds'> & { sections: string; memoryIds: string };

/** Oldest first. */
export function snapshotsOf(tables: Tables, { agent, id }: Session): RequestSnapshot[] {
  const query = `SELECT at, occasion, save_id AS save, sections, memory_ids AS memoryIds,
    policy_fingerprint AS policyFingerprint, plan_fingerprint AS planFingerprint, model
    FROM request_snapshots WHERE agent = ? AND session_id = ? ORDER BY at`;
  return tables.all<Row>(query, agent, id).map((row) => ({
    ...row,
    sections: JSON.parse(row.sections) as RequestSnapshot['sections'],
    memoryIds: JSON.parse(row.memoryIds) as string[],
  }));
}

export function addSnapshot(draft: Draft, { agent, id }: Session, snapshot: RequestSnapshot): void {
  const { at, occasion, save, sections, memoryIds, policyFingerprint, planFingerprint, model } = snapshot;
  draft.queue(
    'INSERT OR IGNORE INTO request_snapshots VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)',
    ...[agent, id, at, occasion, save, JSON.stringify(sections), JSON.stringify(memoryIds)],
    ...[policyFingerprint, planFingerprint, model],
  );
}

/** A program names these as it likes, as by the address that a section or a model is at. */
export function redactSnapshot(snapshot: RequestSnapshot, secrets: SecretFilter): RequestSnapshot {
  const { occasion, model, sections, memoryIds } = snapshot;
  const found = secrets.find([occasion, model, ...sections.map(({ id }) => id), ...memoryIds].join('\n'));
  const redact = (text: string): string => secrets.redact(text, found);
  return {
    ...snapshot,
    occasion: redact(occasion),
    model: model && redact(model),
    sections: sections.map((section) => ({ ...section, id: redact(section.id) })),
    memoryIds: memoryIds.map(redact),
  };
}

/** An agent may not say which model it runs until the first reply. */
export function fillInModel(draft: Draft, { agent, id }: Session, model: string): void {
  const update = 'UPDATE request_snapshots SET model = ? WHERE agent = ? AND session_id = ? AND model IS NULL';
  draft.queue(update, model, agent, id);
}
