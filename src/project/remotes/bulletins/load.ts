// What a load takes from the bulletins that were pulled.
import { effectsBucket } from '../../../effects/bucket.js';
import { storeOutput } from '../../../effects/inline.js';
import type { EffectsManifest } from '../../../effects/manifest.js';
import { joinLedgers } from '../../../effects/travel.js';
import type { Envelope } from '../../../model/save.js';
import type { Draft } from '../../../model/storage.js';
import { furthestItems } from '../../../runs/queue/merge.js';
import type { PortableItem } from '../../../runs/queue/tables.js';
import type { Incoming } from '../../../saves/arrival.js';
import { BULLETINS, type Bulletin } from './format.js';

/** Newest first: those of work that follows from the save, and all from a machine that pushed it. */
const ABOUT_SAVE = `SELECT value FROM bulletins WHERE json_valid(value) AND (
    ?1 IN (SELECT followed.value FROM json_each(bulletins.value, '$.follows') AS followed) OR EXISTS (
      SELECT 1 FROM pulled WHERE pulled.remote = bulletins.remote AND save_id = ?1 AND instr(key, '/' || writer || '/')))
  ORDER BY key DESC`;

function withItems(own: PortableItem[], bulletins: Bulletin[], saveId: string): PortableItem[] {
  const known = new Map(own.map((item) => [item.id, item]));
  // The others may be another worktree's.
  for (const { items } of bulletins.filter(({ follows }) => follows.includes(saveId)))
    for (const item of items) if (!known.has(item.id)) known.set(item.id, item);
  return furthestItems(
    [...known.values()],
    bulletins.flatMap(({ items }) => items),
  );
}

export function newsOf(tables: Pick<Draft, 'all'>, { metadata, timestamp }: Envelope): Incoming['withNews'] {
  const bulletins = tables
    .all<{ value: string }>(ABOUT_SAVE, metadata.id)
    .map(({ value }): Bulletin => JSON.parse(value));
  if (bulletins.length === 0) return undefined;
  return (bucket, own, objects) => {
    if (bucket === 'queue')
      return { items: withItems((own as { items: PortableItem[] } | null)?.items ?? [], bulletins, metadata.id) };
    if (bucket !== effectsBucket.name) return own;
    const effects = bulletins
      .flatMap((bulletin) => bulletin.effects)
      .map((inline) => ({ ...inline.effect, output: storeOutput(inline, objects) }));
    return joinLedgers(own as EffectsManifest | null, [{ effects, since: [] }], timestamp);
  };
}

/** By writer, how many effects have been pulled that the ledger lacks until a load. */
export function effectsAwaitingLoad(tables: Pick<Draft, 'all'>, remote: string): { writer: string; effects: number }[] {
  const query = `SELECT substr(bulletins.key, ?2, instr(substr(bulletins.key, ?2), '/') - 1) AS writer,
      count(DISTINCT told.value ->> '$.effect.id') AS effects
    FROM bulletins, json_each(iif(json_valid(bulletins.value), bulletins.value, '{}'), '$.effects') AS told
    WHERE remote = ?1 AND told.value ->> '$.effect.id' NOT IN (SELECT effects.id FROM effects) GROUP BY writer`;
  return tables.all(query, remote, BULLETINS.length + 1);
}
