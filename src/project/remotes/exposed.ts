// A value may be pushed before it is known to be a secret. The push that first knows it takes it off the remote.

import { messageAndHint, QuicksaveError } from '../../model/errors.js';
import { MAX_SECRET_BYTES } from '../../model/limits.js';
import type { Secret } from '../../model/secrets.js';
import type { ObjectId } from '../../model/storage.js';
import { KnownValues } from '../../secrets/known-values.js';
import { sha256 } from '../../store/blocks.js';
import { machineName } from '../../store/machine-folder.js';
import type { Link } from '../../sync/link.js';
import { prune } from '../../sync/prune.js';
import { partsOf, type Ref } from '../../sync/state.js';
import { PurgedFiles } from '../../workspace/travel/commit-secrets.js';
import { nameOfRef } from './names.js';

const [KNOWN, UNTOLD] = ['secrets', 'untold exposures'];

/** Some values, such as the passphrase, must not be written to the disk. */
const markOf = (value: string): string => sha256([value]).slice(0, 8);

export class Exposure {
  private readonly values: KnownValues | null;
  private readonly known: string[];
  private readonly labels = new Set<string>();
  private readonly warnings: string[] = [];

  constructor(
    private readonly link: Link,
    /** The copies that this push has made. */
    private readonly fresh: readonly { object: ObjectId; known: readonly Secret[] }[],
  ) {
    const earlier = new Set(link.mirror.recall<string[]>(KNOWN));
    const news = fresh
      .flatMap(({ known }) => known)
      .filter(({ value, certainty }) => certainty !== 'weak' && !earlier.has(markOf(value)));
    this.known = [...earlier, ...news.map(({ value }) => markOf(value))];
    this.values = news.length > 0 ? new KnownValues(news) : null;
  }

  get hasNewSecrets(): boolean {
    return this.values !== null;
  }

  /**
   * Gives `refs` with each earlier copy that holds a new secret packed again, or dropped if that cannot be done.
   * `choices` are those of this push. `repack` gives null for a save that is no longer here.
   */
  async replace(refs: readonly Ref[], choices: string, repack: (ref: Ref) => Promise<Ref | null>): Promise<Ref[]> {
    if (!this.values) return [...refs];
    const { mirror } = this.link;
    const staying: Ref[] = [];
    const clean = this.fresh.map(({ object }) => object);
    for (const ref of refs) {
      const parts = clean.includes(ref.object) ? [] : [...partsOf(mirror.objects, ref.object)];
      const holdsOne = parts.some(([, object]) => this.secretsIn(mirror.objects.read(object)).length > 0);
      // Commits are compressed, so only packing them again shows what they hold. Other choices may have let a secret through on purpose.
      if (!holdsOne && !(ref.packing === choices && parts.some(([label]) => label.endsWith('/carried')))) {
        staying.push(ref);
        continue;
      }
      let isRefused = false;
      const copy = await repack(ref).catch((error: unknown) => {
        if (!(error instanceof QuicksaveError) || error.kind === 'failed') throw error;
        // A file that was purged after its push is nothing to do with a secret that has just been learnt.
        isRefused = error.code === 'secret' && !(error instanceof PurgedFiles);
        return null;
      });
      if (!holdsOne && !isRefused) staying.push(ref);
      else if (copy) {
        staying.push(copy);
        clean.push(copy.object);
      } else
        this.warnings.push(
          `${nameOfRef(ref, machineName())} held ${holdsOne ? 'a secret' : 'a secret, or a file that must stay here,'} and could not be packed without it, so it was taken off the remote.`,
        );
    }
    // Copies that later pushes have replaced are still in the remote's packs, and in the mirror.
    const objects = clean.flatMap((copy) => [...partsOf(mirror.objects, copy).values()]);
    const sound = new Set(objects.flatMap((object) => mirror.piecesOf(object).map(({ chunk }) => chunk)));
    for (const { hash } of mirror.database.all<{ hash: string }>('SELECT hash FROM chunks'))
      for (const { label } of sound.has(hash) ? [] : this.secretsIn([mirror.readChunk(hash)])) this.labels.add(label);
    return staying;
  }

  /** Call once the new refs are published. Gives what the person must be told, which waits for a push that they watch. */
  async deleteOldCopies(isWatched: boolean): Promise<string[]> {
    const { link, labels, warnings } = this;
    if (labels.size + warnings.length > 0) {
      const said = `An earlier push held what is now known to be ${labels.size > 0 ? `a secret (${[...labels].join(', ')})` : 'private'}.`;
      try {
        await prune(link);
      } catch (error) {
        if (!(error instanceof QuicksaveError)) throw error;
        // The values stay new, so the next push tries again.
        return [...warnings, `${said} The old copies are still on the remote. ${messageAndHint(error)}`];
      }
      warnings.push(
        `${said} This machine's old copies were deleted from the remote. Change ${labels.size > 0 ? 'the' : 'any'} secret if others may have pulled them.`,
      );
    }
    if (this.values) link.mirror.note(KNOWN, this.known);
    const untold = link.mirror.recall<string[]>(UNTOLD) ?? [];
    if (untold.length + warnings.length > 0) link.mirror.note(UNTOLD, isWatched ? [] : [...untold, ...warnings]);
    return [...untold, ...warnings];
  }

  private secretsIn(blocks: Iterable<Buffer>): Secret[] {
    let before = '';
    for (const block of blocks) {
      const text = before + block.toString();
      const found = this.values?.find(text) ?? [];
      if (found.length > 0) return found;
      before = text.slice(-MAX_SECRET_BYTES);
    }
    return [];
  }
}
