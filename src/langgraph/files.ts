// Ties the project's files to a thread's checkpoints.
import type { RunnableConfig } from '@langchain/core/runnables';
import { fieldsOf } from '../agents/records.js';
import { QuicksaveError } from '../model/errors.js';
import { shortId } from '../model/text.js';
import type { ProjectSite } from '../project/project-site.js';
import { autosave } from '../saves/autosave.js';
import type { LoadResult } from '../saves/load.js';
import type { ThreadReader } from '../threads/reader.js';
import type { CheckpointRecord } from '../threads/records.js';
import { Threads } from '../threads/threads.js';

export type Tie = Pick<CheckpointRecord, 'save' | 'rewinds'>;

/**
 * A saver is not told that a run begins, and by its first `put` the nodes are running. But a run waits for its first
 * `getTuple`, whose config has what `getState` is never given: a stream writer. A node's config has one too.
 */
function isOfRun(config: RunnableConfig): boolean {
  return typeof fieldsOf(config).writer === 'function';
}

function isOfNode(config: RunnableConfig): boolean {
  return config.configurable?.__pregel_read !== undefined || fieldsOf(config).executionInfo !== undefined;
}

function requireSyncDurability(config: RunnableConfig): void {
  if ((fieldsOf(config).durability ?? config.configurable?.__pregel_durability) === 'sync') return;
  throw new QuicksaveError(
    'bad-argument',
    'To tie files to checkpoints, each step has to wait until the one before is saved.',
    "Run the graph with { durability: 'sync' }, or set that once with graph.withConfig({ durability: 'sync' }).",
  );
}

function isPast(reader: ThreadReader, { namespace, id, rewinds }: CheckpointRecord): boolean {
  return rewinds || reader.checkpoint(namespace)?.id !== id;
}

/** The checkpoint that a run's config names, and then the one in each subgraph that it names, the deepest last. */
function namedBy(reader: ThreadReader, config: RunnableConfig, id: string | undefined): CheckpointRecord[] {
  const nested = Object.entries(fieldsOf(config.configurable?.checkpoint_map))
    .filter(([namespace]) => namespace !== '')
    .sort(([a], [b]) => a.length - b.length);
  return [
    reader.checkpoint('', id),
    ...nested.map(([namespace, inner]) => reader.checkpoint(namespace, String(inner))),
  ].filter((record) => record !== undefined);
}

/**
 * The deepest that the run really goes on from. A subgraph's namespace has its task's id after a colon, unless it has a
 * checkpointer of its own. A fork gives each task a new id, so such a subgraph then starts again, and every graph on
 * the way forks, but for a top one that is at its latest checkpoint.
 */
function startingPoint(reader: ThreadReader, named: readonly CheckpointRecord[]): CheckpointRecord | undefined {
  const isTopAtLatest = named[0]?.id === reader.checkpoint('')?.id;
  return named.findLast(({ namespace }, depth) => !namespace.includes(':') || (depth === 1 && isTopAtLatest));
}

export class TiedFiles {
  /** The save that each run began with, by its abort signal, which is the one thing in its config that is its own. */
  private readonly runs = new WeakMap<object, string | null>();

  constructor(private readonly site: ProjectSite) {}

  /** Hears of every read. Only the one that begins a run from an earlier checkpoint changes files. */
  async beforeRead(config: RunnableConfig, thread: string, id: string | undefined): Promise<void> {
    const { signal } = config;
    if (!isOfRun(config) || isOfNode(config) || !signal || this.runs.has(signal)) return;
    requireSyncDurability(config);
    const { named = [], target } =
      this.threads().read(thread, (reader) => {
        const all = namedBy(reader, config, id);
        return { named: all, target: all.some((one) => isPast(reader, one)) ? startingPoint(reader, all) : undefined };
      }) ?? {};
    if (target) {
      const { safety, warnings } = await this.restore(thread, target);
      const kept = `The files are back at checkpoint ${target.id}. \`quicksave undo\` returns to what was here.`;
      for (const notice of [...(safety === null ? [] : [kept]), ...warnings]) this.site.onNotice(notice);
      for (const record of named) this.threads().markRewound(thread, record);
    }
    this.runs.set(signal, await this.save(thread));
  }

  /** `edited` finds the checkpoint that `updateState` started from. */
  async tieFor(
    config: RunnableConfig,
    thread: string,
    source: string,
    edited: (reader: ThreadReader) => CheckpointRecord | undefined,
  ): Promise<Tie> {
    // LangGraph does not wait for a run's first checkpoint, so by now a node may have changed something.
    const atStart = source !== 'loop' && config.signal ? this.runs.get(config.signal) : undefined;
    if (atStart !== undefined) return { save: atStart, rewinds: false };
    const isEdit = source === 'update' || (source === 'fork' && !isOfRun(config));
    const inherited = this.threads().read(thread, (reader) => {
      const record = isEdit ? edited(reader) : undefined;
      return record && { save: record.save, rewinds: isPast(reader, record) };
    });
    return inherited ?? { save: await this.save(thread), rewinds: false };
  }

  async restore(thread: string, { id, save }: CheckpointRecord): Promise<LoadResult> {
    const { site } = this;
    if (save === null || !site.timeline().has(save)) {
      const cause =
        save === null
          ? 'it was made without `files: true`'
          : `its save ${shortId(save)} has been removed, or is on another machine`;
      throw new QuicksaveError(
        'not-found',
        `The files of checkpoint ${id} in the thread "${thread}" cannot be put back: ${cause}.`,
        'Nothing was changed. To go on from it with the files as they are, use a saver without `files: true`.',
      );
    }
    const { load } = await import('../project/load.js');
    return load(site, save, { only: 'files' }).catch((error: unknown) => {
      // Later work is what going back displaces, wherever the save was made. The safety save has it.
      if (!(error instanceof QuicksaveError && error.code === 'unsaved-work')) throw error;
      return load(site, save, { only: 'files', replace: true });
    });
  }

  private threads(): Threads {
    return new Threads(this.site.storeNow('read'));
  }

  /** Steps that change no file share a save. */
  private save(thread: string): Promise<string | null> {
    const { site } = this;
    return site.run('write', async (draft) => {
      await autosave(site, draft, { trigger: 'checkpoint', message: `Thread ${thread}`, watched: 'files' }, true);
      return site.timeline().head();
    });
  }
}
