// An effect with its output in one JSON value, as a remote is told of it outside any save.
import { MIB } from '../model/limits.js';
import type { Redactor } from '../model/secrets.js';
import type { ObjectRef, Objects } from '../model/storage.js';
import type { Database } from '../store/database.js';
import { withDraft } from '../store/store-draft.js';
import type { Entry, PortableEffect } from './tables.js';
import { effectForTravel } from './travel.js';

export interface InlineEffect {
  effect: PortableEffect;
  /** In base64. */
  output?: { stdout: string; stderr: string };
}

export const MOST_OUTPUT_BYTES = 8 * MIB;
const TOO_MUCH_OUTPUT = 'Quicksave: the output was too large to share. The machine that ran the command has it.\n';

export function inlineEffect(
  entry: Entry,
  objects: Objects,
  secrets: Redactor,
  mostBytes = MOST_OUTPUT_BYTES,
): InlineEffect {
  const isTooLarge = [entry.stdout, entry.stderr].reduce((sum, id) => sum + (id ? objects.size(id) : 0), 0) > mostBytes;
  const { output, ...effect } = effectForTravel(isTooLarge ? { ...entry, stdout: null } : entry, objects, secrets);
  if (isTooLarge) return { effect, output: { stdout: '', stderr: btoa(TOO_MUCH_OUTPUT) } };
  const text = ({ object }: ObjectRef): string => objects.readAll(object).toString('base64');
  return { effect, output: output && { stdout: text(output.stdout), stderr: text(output.stderr) } };
}

export function storeOutput(
  { output }: Pick<InlineEffect, 'output'>,
  objects: Objects,
): { stdout: ObjectRef; stderr: ObjectRef } | undefined {
  const stored = (text: string): ObjectRef => objects.put([Buffer.from(text, 'base64')]);
  return output && { stdout: stored(output.stdout), stderr: stored(output.stderr) };
}

/** Stores the output, and has `record` write the ledger's row in the same transaction. */
export function commitOutput(
  store: Database,
  inline: Pick<InlineEffect, 'output'>,
  record: (streams: Pick<Entry, 'stdout' | 'stderr'>) => void,
): Promise<void> {
  return withDraft(store, async (draft) => {
    const stored = storeOutput(inline, draft.objects);
    const streams = { stdout: stored?.stdout.object ?? null, stderr: stored?.stderr.object ?? null };
    const kept = Object.values(streams).filter((object) => object !== null);
    draft.commit(store, kept, () => record(streams));
  });
}
