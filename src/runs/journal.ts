// A run's folder says which items were begun and what they did outside, so that a plain copy of it repeats nothing.
import { z } from 'zod';
import { parseRecord } from '../agents/records.js';
import { inlineEffectShape } from '../effects/check.js';
import { commitOutput, inlineEffect } from '../effects/inline.js';
import type { Ledger } from '../effects/ledger.js';
import { type Entry, upsert } from '../effects/tables.js';
import type { Redactor } from '../model/secrets.js';
import { continuation, JOURNAL } from '../model/trace.js';
import { withDraft } from '../store/store-draft.js';
import { appendText, readText } from './folder/files.js';

/** Of what `once` printed. */
const MOST_OUTPUT_BYTES = 64 * 1024;

const LINE_ENDS_IN_JSON = /[\x85\u2028\u2029]/g;

const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

const lineShape = inlineEffectShape.partial().extend({ item: z.string(), begunAt: z.iso.datetime().optional() });

type Line = z.infer<typeof lineShape>;

/** One JSON value a line, only ever added to. A load joins two copies, so their order says nothing. */
export class Journal {
  constructor(
    private readonly folder: string,
    private readonly ledger: Ledger,
  ) {}

  /** When an item was first begun, on any machine. */
  begunAt(item: string): string | undefined {
    return this.lines()
      .flatMap((line) => (line.item === item && line.begunAt) || [])
      .sort()[0];
  }

  begin(item: string, begunAt: string): void {
    if (!this.begunAt(item)) this.append([{ item, begunAt }]);
  }

  /** By the id of the effect. */
  effects(): Map<string, Line> {
    const rank = ({ effect }: Line): number => Number(effect?.state !== 'in-doubt');
    const lines = this.lines().sort((a, b) => rank(a) - rank(b));
    return new Map(lines.flatMap((line) => (line.effect ? [[line.effect.id, line]] : [])));
  }

  /** Adds those of `entries` that it lacks, and any news of those that it has. */
  async record(item: string, entries: readonly Entry[], secrets: () => Redactor): Promise<void> {
    const known = this.effects();
    const earlier = this.ledger.withIds([...known.keys()]);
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
  async intoLedger(): Promise<void> {
    const { store } = this.ledger;
    for (const { effect, output } of this.effects().values()) {
      const [here] = this.ledger.withIds([effect?.id ?? '']);
      if (!effect || (here && (here.worktree !== null || here.state !== 'in-doubt'))) continue;
      // Nothing here will ever report how one that was still running came out.
      const endedAt = effect.endedAt ?? effect.startedAt;
      await commitOutput(store, { output }, (streams) => store.run(...upsert({ ...effect, ...streams, endedAt })));
    }
  }

  /** A line that a crash has torn is passed over. */
  private lines(): Line[] {
    const lines = (readText(this.folder, JOURNAL) ?? '').split('\n');
    return lines.flatMap((line) => lineShape.safeParse(parseRecord(Buffer.from(line))).data ?? []);
  }

  private append(lines: readonly Line[]): void {
    const added = lines.map((line) => JSON.stringify(line).replace(LINE_ENDS_IN_JSON, escaped));
    appendText(this.folder, JOURNAL, continuation(readText(this.folder, JOURNAL) ?? '', added));
  }
}
