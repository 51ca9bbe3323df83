import { isDeepStrictEqual } from 'node:util';
import type { RunnableConfig } from '@langchain/core/runnables';
import {
  BaseCheckpointSaver,
  type ChannelVersions,
  type Checkpoint,
  type CheckpointListOptions,
  type CheckpointMetadata,
  type CheckpointPendingWrite,
  type CheckpointTuple,
  maxChannelVersion,
  type PendingWrite,
  type SerializerProtocol,
  TASKS,
  WRITES_IDX_MAP,
} from '@langchain/langgraph-checkpoint';
import { QuicksaveError } from '../model/errors.js';
import type { Project } from '../project/project.js';
import type { ProjectSite } from '../project/project-site.js';
import { siteOf } from '../project/site-of.js';
import type { LoadResult } from '../saves/load.js';
import type { Piece } from '../threads/pieces.js';
import { findCheckpoints, type ThreadReader } from '../threads/reader.js';
import { type CheckpointRecord, mapState, piecesIn, type State, type WriteRecord } from '../threads/records.js';
import { Threads } from '../threads/threads.js';
import { addressOf, configFor, nameFrom, required } from './address.js';
import { type Tie, TiedFiles } from './files.js';
import { Values } from './values.js';

export interface SaverOptions {
  /**
   * Saves the project's files with each checkpoint, and puts them back when a run goes on from an earlier one.
   * The graph must then run with `durability: 'sync'`.
   */
  files?: boolean;
  /**
   * What a stored checkpoint outlasts. `power-cut`, the default, waits for the disk. `crash` does not: a killed process
   * loses nothing, and a power cut may lose the last few steps.
   */
  survives?: 'power-cut' | 'crash';
  /** In place of LangGraph's own. Lists are stored once only in values that it gives the type `json`. */
  serde?: SerializerProtocol;
}

/** Before this version of a checkpoint, its pending sends were kept among its parent's writes. */
const SENDS_IN_CHANNEL = 4;

/** A LangGraph checkpointer that keeps threads in a project's store, from where they travel with its saves. */
export class QuicksaveSaver extends BaseCheckpointSaver {
  readonly #site: ProjectSite;
  readonly #values: Values;
  readonly #files: TiedFiles;
  readonly #tiesFiles: boolean;
  readonly #isFlushed: boolean;
  /** LangGraph copies a checkpoint by putting it under its `parentConfig`, with no other word of which it was. */
  readonly #childOf = new WeakMap<RunnableConfig, string>();

  constructor(project: Project, { files = false, survives = 'power-cut', serde }: SaverOptions = {}) {
    super(serde);
    if (survives !== 'power-cut' && survives !== 'crash')
      throw new QuicksaveError(
        'bad-argument',
        `There is no \`survives: '${survives}'\`.`,
        "Give 'power-cut' or 'crash'.",
      );
    this.#site = siteOf(project);
    this.#values = new Values(this, serde !== undefined);
    this.#files = new TiedFiles(this.#site);
    this.#tiesFiles = files;
    this.#isFlushed = survives === 'power-cut';
  }

  async getTuple(config: RunnableConfig): Promise<CheckpointTuple | undefined> {
    const { thread, namespace = '', id } = addressOf(config);
    if (thread === undefined) return undefined;
    if (this.#tiesFiles) await this.#files.beforeRead(config, thread, id);
    return this.#tuple(thread, namespace, id);
  }

  async *list(
    config: RunnableConfig,
    { before, limit, filter = {} }: CheckpointListOptions = {},
  ): AsyncGenerator<CheckpointTuple> {
    const query = { ...addressOf(config), before: before && addressOf(before).id };
    let left = limit ?? Number.POSITIVE_INFINITY;
    for (const { thread, namespace, id } of findCheckpoints(this.#site.storeNow('read'), query)) {
      if (left <= 0) return;
      const tuple = (await this.#matches(thread, namespace, id, filter)) && (await this.#tuple(thread, namespace, id));
      if (!tuple) continue;
      left--;
      yield tuple;
    }
  }

  async put(
    config: RunnableConfig,
    checkpoint: Checkpoint,
    metadata: CheckpointMetadata,
    newVersions: ChannelVersions,
  ): Promise<RunnableConfig> {
    const { thread: given, namespace = '', id: from } = addressOf(config);
    const [thread, id] = [required(given, 'thread_id'), nameFrom(checkpoint.id, 'checkpoint id')];
    const stored = from === undefined ? undefined : this.#record(thread, namespace, from);
    // A checkpoint that is stored again keeps its parent.
    const parent = (from === id ? stored?.parent : from) ?? null;
    const isFirstInput = from === undefined && metadata?.source === 'input';
    const channels = Object.entries(checkpoint.channel_values ?? {}).flatMap(([name, value]) => {
      const version = checkpoint.channel_versions?.[name] ?? null;
      const isUnchanged = version !== null && newVersions !== undefined && !Object.hasOwn(newVersions, name);
      if (isUnchanged && isFirstInput) return [];
      // Versions repeat from one fork to another, so only the parent can vouch for one.
      const [, , kept] =
        (isUnchanged && stored?.state.channels.find((one) => one[0] === name && one[1] === version)) || [];
      return (async (): Promise<State<Piece | string>['channels'][number]> => [
        name,
        version,
        kept ?? (await this.#values.dump(value, `${thread}\0${name}`)),
      ])();
    });
    const [head, dumpedMetadata, dumpedChannels] = await Promise.all([
      this.#values.dump({ ...checkpoint, channel_values: {} }),
      this.#values.dump(metadata),
      Promise.all(channels),
    ]);
    const state = { head, metadata: dumpedMetadata, channels: dumpedChannels };
    let tie: Tie = { save: null, rewinds: false };
    try {
      if (this.#tiesFiles) {
        const copied = metadata.source === 'fork' ? this.#childOf.get(config) : from;
        tie = await this.#files.tieFor(config, thread, metadata.source, (reader) =>
          copied === undefined
            ? reader.checkpoints('AND namespace = ? AND parent IS NULL LIMIT 1', namespace)[0]
            : reader.checkpoint(namespace, copied),
        );
      }
    } finally {
      // Even if the files could not be saved, or the step would run again.
      this.#threads('write').put(thread, { namespace, id, parent, state, ...tie });
    }
    return configFor(thread, namespace, id);
  }

  async putWrites(config: RunnableConfig, writes: PendingWrite[], taskId: string, taskPath = ''): Promise<void> {
    const { thread, namespace = '', id } = addressOf(config);
    const [name, checkpoint] = [required(thread, 'thread_id'), required(id, 'checkpoint_id')];
    const place = { namespace, checkpoint, task: nameFrom(taskId, 'task id'), path: nameFrom(taskPath, 'task path') };
    const dumped = await Promise.all(
      writes.map(async ([channel, value], index) => {
        const [type, piece] = await this.#values.dump(value);
        const position = Object.hasOwn(WRITES_IDX_MAP, channel) ? (WRITES_IDX_MAP[channel] as number) : index;
        return { position, channel: nameFrom(channel, 'channel'), type, piece };
      }),
    );
    this.#threads('write').putWrites(name, place, dumped);
  }

  /** Erases the thread. No save file or remote brings it back, and its id can be used for a new one. */
  async deleteThread(threadId: string): Promise<void> {
    this.#threads('read').delete(nameFrom(threadId, 'thread_id'));
  }

  /** The id of the save that holds a checkpoint's files, for `project.diff` and the like. Null if it was made without. */
  async saveOf(config: RunnableConfig): Promise<string | null> {
    return this.#addressed(config).record.save;
  }

  /** Puts a checkpoint's files back now, as `quicksave load` would. Without a `checkpoint_id`, the latest one's. */
  async restoreFiles(config: RunnableConfig): Promise<LoadResult> {
    const { thread, record } = this.#addressed(config);
    return this.#files.restore(thread, record);
  }

  #threads(access: 'read' | 'write'): Threads {
    return new Threads(this.#site.storeNow(access), this.#isFlushed);
  }

  #record(thread: string, namespace: string, id: string | undefined): CheckpointRecord | undefined {
    return this.#threads('read').read(thread, (reader) => reader.checkpoint(namespace, id));
  }

  #addressed(config: RunnableConfig): { thread: string; record: CheckpointRecord } {
    const { thread: given, namespace = '', id } = addressOf(config);
    const thread = required(given, 'thread_id');
    const record = this.#record(thread, namespace, id);
    if (record) return { thread, record };
    const message = `The thread "${thread}" has no checkpoint${id === undefined ? '' : ` ${id}`}.`;
    throw new QuicksaveError('not-found', message, 'Take a config from graph.getStateHistory.');
  }

  async #matches(thread: string, namespace: string, id: string, filter: Record<string, unknown>): Promise<boolean> {
    const wanted = Object.entries(filter);
    if (wanted.length === 0) return true;
    const value = this.#threads('read').read(thread, (reader): State<Piece>['metadata'] | undefined => {
      const [type, piece] = reader.checkpoint(namespace, id)?.state.metadata ?? [];
      return type === undefined || piece === undefined ? undefined : [type, reader.pieces([piece])(piece)];
    });
    const metadata = value && (await this.#values.load<Record<string, unknown> | undefined>(value));
    return wanted.every(([key, one]) => isDeepStrictEqual(metadata?.[key], one));
  }

  #pendingWrites(reader: ThreadReader, writes: WriteRecord[]): () => Promise<CheckpointPendingWrite[]> {
    const pieceNamed = reader.pieces(writes.map(({ piece }) => piece));
    return () =>
      Promise.all(
        writes.map(async ({ task, channel, type, piece }) => [
          task,
          channel,
          await this.#values.load([type, pieceNamed(piece)]),
        ]),
      );
  }

  async #tuple(thread: string, namespace: string, wanted: string | undefined): Promise<CheckpointTuple | undefined> {
    const found = this.#threads('read').read(thread, (reader) => {
      const record = reader.checkpoint(namespace, wanted);
      if (!record) return undefined;
      const state = mapState(record.state, reader.pieces(piecesIn(record.state)));
      return { ...record, state, loadWrites: this.#pendingWrites(reader, reader.writesTo(namespace, record.id)) };
    });
    if (!found) return undefined;
    const { id, parent, state, loadWrites } = found;
    const checkpoint = await this.#values.load<Checkpoint>(state.head);
    const values: [string, unknown][] = [];
    for (const [name, , value] of state.channels) values.push([name, await this.#values.load(value)]);
    checkpoint.channel_values = Object.fromEntries(values);
    const tuple: CheckpointTuple = {
      config: configFor(thread, namespace, id),
      checkpoint,
      metadata: await this.#values.load(state.metadata),
      pendingWrites: await loadWrites(),
    };
    if (parent === null) return tuple;
    if (checkpoint.v < SENDS_IN_CHANNEL) await this.#migrateSends(checkpoint, thread, namespace, parent);
    tuple.parentConfig = configFor(thread, namespace, parent);
    this.#childOf.set(tuple.parentConfig, id);
    return tuple;
  }

  async #migrateSends(checkpoint: Checkpoint, thread: string, namespace: string, parent: string): Promise<void> {
    const loadSends = this.#threads('read').read(thread, (reader) => {
      const sends = reader.writesTo(namespace, parent).filter(({ channel }) => channel === TASKS);
      return this.#pendingWrites(reader, sends);
    });
    const versions = Object.values(checkpoint.channel_versions ?? {});
    checkpoint.channel_values[TASKS] = ((await loadSends?.()) ?? []).map(([, , send]) => send);
    checkpoint.channel_versions = {
      ...checkpoint.channel_versions,
      [TASKS]: versions.length > 0 ? maxChannelVersion(...versions) : this.getNextVersion(undefined),
    };
  }
}
