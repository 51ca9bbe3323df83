// Merges threads from a save file by id. Nothing is erased, and a checkpoint that is here stays as it is.
import type { SaveContext } from '../model/lasting.js';
import type { Draft } from '../model/storage.js';
import { bytesOf, linesOf } from './logs.js';
import type { CarriedPiece, CarriedThread, ThreadsManifest } from './manifest.js';
import { isRedacted, Originals } from './originals.js';
import { type Piece, pieceOver, textPiece } from './pieces.js';
import { type ThreadReader, threadsWhere } from './reader.js';
import { type CheckpointRecord, mapState, type WriteRecord } from './records.js';
import { ThreadWriter } from './writer.js';

const taskOf = ({ namespace, checkpoint, task, position }: WriteRecord<unknown>): string =>
  // A task's results go together, so that two runs of it are never mixed.
  JSON.stringify([namespace, checkpoint, task, Math.min(position, 0)]);

/** They take a thread, a namespace, a checkpoint, and a list of those whose place as the latest it may take. */
const RIVAL_IS_LATEST = `(SELECT id FROM thread_checkpoints WHERE thread = (SELECT number FROM threads WHERE id = ?1)
  AND namespace = ?2 ORDER BY era DESC, id DESC LIMIT 1) IN (SELECT value FROM json_each(?4) WHERE value != ?3)`;
const MAKE_LATEST = [
  `UPDATE threads SET era = era + 1 WHERE id = ?1 AND ${RIVAL_IS_LATEST}`,
  `UPDATE thread_checkpoints SET era = (SELECT era FROM threads WHERE id = ?1)
   WHERE thread = (SELECT number FROM threads WHERE id = ?1) AND namespace = ?2 AND id = ?3 AND ${RIVAL_IS_LATEST}`,
];

class Arrival {
  readonly warnings: string[] = [];
  /** The names that this load gives out or, with false, frees. */
  private readonly names = new Map<string, boolean>();

  constructor(
    private readonly draft: Draft,
    private readonly saveFor: (sent: string | null) => string | null,
  ) {}

  /** A file may come from anyone, so what it says was deleted is only moved out of the way. */
  noteDeletion(id: string): void {
    const [here] = this.isDeleted(id) ? [] : threadsWhere(this.draft, 'id = ?', id);
    this.draft.queue('INSERT OR IGNORE INTO deleted_threads VALUES (?)', id);
    if (!here) return;
    const { name } = here.thread;
    const aside = this.freeName(name, id);
    this.names.set(name, false);
    this.draft.queue('UPDATE threads SET name = ? WHERE id = ?', aside, id);
    this.warnings.push(
      `The thread "${name}" was deleted there. It is set aside here as "${aside}", until you delete that.`,
    );
  }

  take(thread: CarriedThread): void {
    const { draft } = this;
    if (this.isDeleted(thread.id))
      return void this.warnings.push(`The thread "${thread.name}" in the save has been deleted, and stays so.`);
    const [here] = threadsWhere(draft, 'id = ?', thread.id);
    const name = here?.thread.name ?? this.begin(thread);
    const checkpoints = [...linesOf<CheckpointRecord<number>>(draft.objects, thread.checkpoints)];
    const fresh = checkpoints.filter(({ namespace, id }) => !here?.checkpoint(namespace, id));
    const revisions = new Map(here?.writes().map((write) => [taskOf(write), write.revision]));
    const writes = [...linesOf<WriteRecord<number>>(draft.objects, thread.writes)].filter((write) => {
      const ours = revisions.get(taskOf(write));
      return ours === undefined || (write.position < 0 && write.revision > ours);
    });
    if (fresh.length + writes.length === 0) return;
    if (this.add(thread, here, this.piecesOf(thread, here, checkpoints), fresh, writes))
      this.warnings.push(
        `Secrets were taken out of the thread "${name}". Its new checkpoints have markers in their place.`,
      );
    this.settleLatest(thread, here, checkpoints, fresh);
    const latest = here?.checkpoint('')?.id;
    const theirs = checkpoints.findLast(({ namespace }) => namespace === '');
    if (latest && theirs && fresh.includes(theirs) && !checkpoints.some(({ id }) => id === latest))
      this.warnings.push(
        `The thread "${name}" has gone on both here and there. It now stands where it did there, and checkpoint ${latest} in its history is where it stood here.`,
      );
  }

  /**
   * The last of a namespace in the save is its latest. If that is new the thread moves to it, and otherwise it stays:
   * what is new is then a line that the save had left, however late its ids are.
   */
  private settleLatest(
    thread: CarriedThread,
    here: ThreadReader | undefined,
    checkpoints: CheckpointRecord<number>[],
    fresh: CheckpointRecord<number>[],
  ): void {
    const last = new Map(checkpoints.map(({ namespace, id }) => [namespace, id]));
    const added = new Map(fresh.map(({ namespace }) => [namespace, [] as string[]]));
    for (const { namespace, id } of fresh) added.get(namespace)?.push(id);
    for (const [namespace, ids] of added) {
      const [ours, theirs] = [here?.checkpoint(namespace)?.id, last.get(namespace) as string];
      if (ours === undefined && ids.every((id) => id <= theirs)) continue;
      const wanted = ours === undefined || ids.includes(theirs) ? theirs : ours;
      // Not over a checkpoint that a graph has added meanwhile.
      const rivals = JSON.stringify([...ids, ours ?? wanted]);
      for (const sql of MAKE_LATEST) this.draft.queue(sql, thread.id, namespace, wanted, rivals);
    }
  }

  /** Gives the piece on a line, with the exact texts that are here in place of their redacted copies. */
  private piecesOf(
    thread: CarriedThread,
    here: ThreadReader | undefined,
    checkpoints: CheckpointRecord<number>[],
  ): (line: number) => Piece {
    const pieces: Piece[] = [];
    const pieceAt = (line: number): Piece => pieces[line] as Piece;
    for (const piece of linesOf<CarriedPiece>(this.draft.objects, thread.pieces))
      pieces.push('kind' in piece ? pieceOver(piece.kind, piece.parts.map(pieceAt)) : textPiece(bytesOf(piece)));
    if (!here) return pieceAt;
    const originals = new Originals(here);
    for (const { namespace, id, state } of checkpoints) {
      const ours = here.checkpoint(namespace, id)?.state.channels;
      for (const [name, , [, line]] of state.channels) {
        const [, , value] = ours?.find(([channel]) => channel === name) ?? [];
        if (value) originals.compare(pieceAt(line), value[1]);
      }
    }
    return (line) => originals.restore(pieceAt(line));
  }

  /** Gives whether anything that it adds was redacted. */
  private add(
    thread: CarriedThread,
    here: ThreadReader | undefined,
    pieceAt: (line: number) => Piece,
    checkpoints: CheckpointRecord<number>[],
    writes: WriteRecord<number>[],
  ): boolean {
    const { draft } = this;
    let hasMarkers = false;
    const writer = new ThreadWriter(
      {
        run: (sql, ...values) => draft.queue(sql, ...values),
        runWithBytes(sql, threadId, id, bytes) {
          hasMarkers ||= isRedacted(bytes);
          draft.queue(sql, threadId, id, bytes.toString('hex'));
        },
        hasPiece: (id) => here?.hasPiece(id) ?? false,
      },
      thread.id,
    );
    const stored = (line: number): string => writer.addPiece(pieceAt(line));
    for (const record of checkpoints)
      writer.addCheckpoint({ ...record, state: mapState(record.state, stored), save: this.saveFor(record.save) });
    for (const record of writes) writer.addWrite({ ...record, piece: stored(record.piece) });
    return hasMarkers;
  }

  /** Two threads that were begun apart under one name are two conversations, and are not mixed. */
  private begin({ id, name: wanted }: CarriedThread): string {
    const name = this.freeName(wanted, id);
    if (name !== wanted) this.warnings.push(`Another thread is called "${wanted}" here, so the save's is "${name}".`);
    // A graph may have taken the name since it was looked up.
    const insert = `INSERT INTO threads (id, name) SELECT ?1, iif(EXISTS (SELECT 1 FROM threads WHERE name = ?2), ?2 || '@' || ?1, ?2)
      WHERE ?1 NOT IN (SELECT id FROM deleted_threads UNION ALL SELECT id FROM threads)`;
    this.draft.queue(insert, id, name);
    return name;
  }

  private freeName(wanted: string, id: string): string {
    let name = wanted;
    while (this.names.get(name) ?? threadsWhere(this.draft, 'name = ?', name).length > 0) name += `@${id.slice(0, 6)}`;
    this.names.set(name, true);
    return name;
  }

  private isDeleted(id: string): boolean {
    return this.draft.get('SELECT 1 FROM deleted_threads WHERE id = ?', id) !== undefined;
  }
}

/** Queues the merge on the draft, and gives what the user should know of it. */
export function mergeThreads({ threads, deleted, sameFiles }: ThreadsManifest, { draft, save }: SaveContext): string[] {
  const { id, travel } = save.metadata;
  const carried = new Set(travel && !travel.layers.includes('workspace') ? [] : sameFiles);
  const arrival = new Arrival(draft, (sent) => (sent !== null && carried.has(sent) ? id : sent));
  for (const thread of new Set(deleted)) arrival.noteDeletion(thread);
  for (const thread of threads) arrival.take(thread);
  return arrival.warnings;
}
