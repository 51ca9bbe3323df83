// A run's folder says which items were begun and what they did outside, so that a plain copy of it repeats nothing.
import { z } from 'zod';
import { parseRecord } from '../agents/records.js';
import { inlineEffectShape } from '../effects/check.js';
import { inlineEffect, storeOutput } from '../effects/inline.js';
import type { Ledger } from '../effects/ledger.js';
import { type Entry, entriesWhere, upsert } from '../effects/tables.js';
import { RUN_JOURNAL } from '../model/run.js';
import type { Redactor } from '../model/secrets.js';
import { continuation } from '../model/trace.js';
import { withDraft } from '../store/store-draft.js';
import { appendText, readText } from './folder/files.js';

/** Of what `once` printed. */
const MOST_OUTPUT_BYTES = 64 * 1024;

const lineShape = inlineEffectShape.partial().extend({ item: z.string(), begunAt: z.iso.datetime().optional() });

type Line = z.infer<typeof lineShape>;

/** One JSON value a line, only ever added to. The last line about an effect stands. */
export class Journal {
  constructor(
    private readonly folder: string,
    private readonly ledger: Ledger,
  ) {}

  /** When an item was first begun, on any machine. */
  begunAt(item: string): string | undefined {
    return this.lines().find((line) => line.item === item && line.begunAt)?.begunAt;
  }

  begin(item: string, begunAt: string): void {
    if (!this.begunAt(item)) this.append([{ item, begunAt }]);
  }

  /** By the id of the effect. */
  effects(): Map<string, Line> {
    return new Map(this.lines().flatMap((line) => (line.effect ? [[line.effect.id, line]] : [])));
  }

  /** Adds those of `entries` that it lacks, and any news of those that it has. */
  async record(item: string, entries: readonly Entry[], secrets: () => Redactor): Promise<void> {
    const known = this.effects();
    const earlier = entriesWhere(
      this.ledger.store,
      'id IN (SELECT value FROM json_each(?))',
      JSON.stringify([...known.keys()]),
    );
    const news = [
      ...earlier.filter(({ id, state }) => state !== 'in-doubt' && known.get(id)?.effect?.state === 'in-doubt'),
      ...entries.filter(({ id, ran }) => ran && !known.has(id)),
    ];
    if (news.length === 0) return;
    const redactor = secrets();
    await withDraft(this.ledger.store, async ({ objects }) =>
      this.append(
        news.map((entry) => ({
          item: known.get(entry.id)?.item ?? item,
          ...inlineEffect(entry, objects, redactor, MOST_OUTPUT_BYTES),
        })),
      ),
    );
  }

  /** Gives the ledger what was done where the folder came from. */
  intoLedger(): Promise<void> {
    const { store } = this.ledger;
    return withDraft(store, async (draft) => {
      for (const { effect, output } of this.effects().values()) {
        const [here] = entriesWhere(store, 'id = ?', effect?.id ?? '');
        if (!effect || (here && (here.worktree !== null || here.state !== 'in-doubt'))) continue;
        const stored = storeOutput({ output }, draft.objects);
        const streams = { stdout: stored?.stdout.object ?? null, stderr: stored?.stderr.object ?? null };
        // Nothing here will ever report how one that was still running came out.
        const entry = { ...effect, ...streams, endedAt: effect.endedAt ?? effect.startedAt };
        const kept = Object.values(streams).filter((object) => object !== null);
        draft.commit(store, kept, () => store.run(...upsert(entry)));
      }
    });
  }

  /** A line that a crash has torn is passed over. */
  private lines(): Line[] {
    const lines = (readText(this.folder, RUN_JOURNAL) ?? '').split('\n');
    return lines.flatMap((line) => lineShape.safeParse(parseRecord(Buffer.from(line))).data ?? []);
  }

  private append(lines: readonly Line[]): void {
    const added = lines.map((line) => JSON.stringify(line));
    appendText(this.folder, RUN_JOURNAL, continuation(readText(this.folder, RUN_JOURNAL) ?? '', added));
  }
}
