// Sends what a remote lacks, in the packs of one lane.
import type { ObjectId } from '../model/storage.js';
import type { Entry } from './backends/backend.js';
import { makeDelta } from './delta.js';
import type { Link } from './link.js';
import { encodePack, PACK_BYTES, type Pack, type PackedChunk, packKey } from './pack.js';

/** About what a chunk or link adds to a pack's list, and a delta a second time. */
const ENTRY_BYTES = 170;

export class PackWriter {
  private pack: Pack = { links: [], chunks: [] };
  private names: string[] = [];
  private bytes = 0;
  private total = 0;
  private upload: Promise<void> = Promise.resolve();

  constructor(
    private readonly link: Link,
    private readonly lane: string,
    private last: number,
    /** The chunks and links that the remote has, and will keep. */
    private readonly held: Set<string>,
    private readonly onSent: (names: string[], pack: number) => void = () => undefined,
  ) {}

  /** `likes` are objects on the remote that this one may differ little from. */
  async add(id: ObjectId, likes: readonly ObjectId[] = []): Promise<void> {
    const { mirror } = this.link;
    const pieces = mirror.piecesOf(id);
    let others: string[][] | undefined;
    for (const [index, { id: name, chunk, link }] of pieces.entries()) {
      if (!this.held.has(chunk)) {
        others ??= [...new Set(likes)].map((like) => mirror.piecesOf(like).map((piece) => piece.chunk));
        const packed = this.smallestForm(
          chunk,
          others.flatMap((chunks) => chunks[index] ?? []),
        );
        this.pack.chunks.push(packed);
        this.count(chunk, packed.data.length);
      }
      if (link && !this.held.has(name)) {
        this.pack.links.push(link);
        this.count(name, 0);
      }
      if (this.bytes >= PACK_BYTES) await this.flush();
    }
  }

  /** Gives the number of the lane's last pack. */
  async finish(): Promise<number> {
    if (this.names.length > 0) await this.flush();
    await this.upload;
    return this.last;
  }

  /** As `finish`, but where the backend can write the last pack and the pointer in one step, that pack is left to the caller. */
  async finishWithPointer(): Promise<{ last: number; along: Entry[] }> {
    const { remote } = this.link;
    if (!remote.backend.replace || this.names.length === 0) return { last: await this.finish(), along: [] };
    await this.upload;
    // A push that was killed may have taken the number.
    const taken = new Set(await remote.list('packs/'));
    while (taken.has(packKey(this.lane, ++this.last)));
    return { last: this.last, along: [await remote.seal(packKey(this.lane, this.last), encodePack(this.pack))] };
  }

  private smallestForm(hash: string, bases: readonly string[]): PackedChunk {
    const { mirror } = this.link;
    const bytes = mirror.readChunk(hash);
    let [best, most]: [PackedChunk, number] = [{ data: bytes }, 0.9 * bytes.length - ENTRY_BYTES];
    for (const base of most > 0 ? bases.filter((one) => this.held.has(one)) : []) {
      const data = makeDelta(mirror.readChunk(base), bytes);
      if (data.length < most) [best, most] = [{ data, delta: { base, hash } }, data.length];
    }
    return best;
  }

  private count(name: string, bytes: number): void {
    this.held.add(name);
    this.names.push(name);
    this.bytes += bytes + ENTRY_BYTES;
  }

  /** One pack is on its way while the next is made. */
  private async flush(): Promise<void> {
    const { remote, onProgress } = this.link;
    const [packed, names] = [encodePack(this.pack), this.names];
    [this.pack, this.names, this.bytes] = [{ links: [], chunks: [] }, [], 0];
    await this.upload;
    this.upload = (async () => {
      // A push that was killed may have taken the number.
      while (!(await remote.put(packKey(this.lane, ++this.last), packed)));
      this.onSent(names, this.last);
      this.total += packed.length;
      onProgress({ task: 'Uploading', done: this.total, total: null });
    })();
    this.upload.catch(() => undefined);
    await new Promise(setImmediate);
  }
}
