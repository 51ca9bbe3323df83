import { messageOf, QuicksaveError } from '../model/errors.js';
import type { Envelope } from '../model/save.js';
import type { ObjectId } from '../model/storage.js';
import { shortId } from '../model/text.js';
import { objectsOfManifest } from '../store/manifests.js';
import type { StoreDraft } from '../store/store-draft.js';
import type { Marks } from '../store/sweep.js';
import { PulledRefs } from './pulled.js';
import type { Candidate } from './retention.js';
import { bucketContext, type Site } from './site.js';
import { Timeline } from './timeline.js';

/** Reads what everything in the store refers to, each manifest once. It throws unless it can read all of it. */
export class References {
  private readonly known = new Map<ObjectId, ObjectId[]>();
  private readonly timeline: Timeline;

  constructor(
    private readonly site: Site,
    private readonly draft: StoreDraft,
  ) {
    this.timeline = new Timeline(site.store(), site.worktree);
  }

  /** Newest first. */
  saves(): Candidate[] {
    const [rows, passedOver] = [this.timeline.rows(), this.timeline.passedOver()];
    return rows.flatMap(({ id, ...row }, index) => {
      this.site.onProgress({ task: 'Reading saves', done: index + 1, total: rows.length });
      const stored = this.readable(id, () => this.timeline.read(id));
      if (stored) this.of(stored.envelope);
      return stored ? [{ ...stored, ...row, isPassedOver: passedOver.has(id) }] : [];
    });
  }

  of({ metadata, buckets }: Envelope): ObjectId[] {
    return Object.values(buckets).flatMap(({ object }) => this.readable(metadata.id, () => this.ofManifest(object)));
  }

  /** What no save holds: the plans of loads under way, pulled copies, and the lasting buckets' own objects. */
  others(): ObjectId[] {
    const journals = this.draft.all<{ journal: string }>('SELECT journal FROM pending_loads');
    const planned = journals.flatMap(({ journal }) => this.ofManifest(journal));
    const pulled = new PulledRefs(this.site.store());
    return [
      ...pulled.all().flatMap((ref) => this.of(pulled.envelopeOf(ref))),
      ...planned.filter((id) => this.draft.objects.has(id)),
      ...this.site.lasting.flatMap((bucket) => bucket.objects?.(bucketContext(this.site, this.draft)) ?? []),
    ];
  }

  /** Gives the chunks and links that were not marked before. */
  mark(marks: Marks, envelope: Envelope): Set<string> {
    const names = marks.unmarked(this.of(envelope));
    this.readable(envelope.metadata.id, () => {
      if (!marks.hasAll(names)) throw new QuicksaveError('damaged', 'Part of its content is missing.', '');
    });
    marks.mark(names);
    return names;
  }

  private ofManifest(object: ObjectId): ObjectId[] {
    const ids = this.known.get(object) ?? objectsOfManifest(this.draft.objects, object);
    this.known.set(object, ids);
    return ids;
  }

  private readable<Result>(id: string, read: () => Result): Result {
    try {
      return read();
    } catch (error) {
      if (!(error instanceof SyntaxError || (error instanceof QuicksaveError && error.kind === 'damaged'))) throw error;
      throw new QuicksaveError(
        'damaged',
        `Nothing was deleted, because there is no telling what save ${shortId(id)} refers to. ${messageOf(error)}`,
        `Run \`quicksave verify\`. If you can do without that save, run \`quicksave rm ${shortId(id)}\` and try again.`,
      );
    }
  }
}
