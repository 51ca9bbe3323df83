import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { AGENTS } from '../agents/registry.js';
import type { Bucket } from '../model/bucket.js';
import { type CaptureLimits, DEFAULT_CAPTURE_LIMITS } from '../model/limits.js';
import type { OnProgress } from '../model/save.js';
import type { Schema } from '../model/storage.js';
import { finishKilledLoad, hasPendingLoad } from '../saves/apply-load.js';
import type { Site } from '../saves/site.js';
import { TIMELINE_SCHEMA, Timeline } from '../saves/timeline.js';
import { sessionsBucket } from '../sessions/bucket.js';
import type { Database } from '../store/database.js';
import { lock, type Unlock } from '../store/lock.js';
import { hasStore, openEmptyStore, openStore } from '../store/open-store.js';
import { type StoreDraft, withDraft } from '../store/store-draft.js';
import { workspaceBucket } from '../workspace/bucket.js';
import { locate, requireProjectFolder, storeFolder, worktreeName } from './location.js';
import { pathRules } from './path-rules.js';

export interface OpenOptions {
  onProgress?: OnProgress;
  /** Hears what the caller did not ask about, such as that a killed load was finished. */
  onNotice?: (text: string) => void;
  limits?: Partial<CaptureLimits>;
}

const LOCK_PATIENCE_MS = 120_000;

/** The bucket registry, and the store and lock of one worktree. */
export class ProjectSite implements Site {
  readonly root: string;
  readonly currentFolder: string;
  readonly worktree: string;
  readonly buckets: readonly Bucket[];
  readonly onProgress: OnProgress;
  readonly onNotice: (text: string) => void;
  private opened: { folder: string; store: Database } | null = null;
  private standIn: Database | null = null;
  private unlock: Unlock | null = null;
  /** Calls on one project take turns, as separate processes do. */
  private lastCall: Promise<unknown> = Promise.resolve();

  constructor(
    folder: string,
    readonly options: OpenOptions,
    { isRoot = false } = {},
  ) {
    ({ root: this.root, currentFolder: this.currentFolder } = locate(folder, isRoot));
    this.worktree = worktreeName(this.root);
    this.onProgress = options.onProgress ?? (() => undefined);
    this.onNotice = options.onNotice ?? (() => undefined);
    const limits = { ...DEFAULT_CAPTURE_LIMITS, ...options.limits };
    // A load plans them in this order, and the workspace's git runs while the later ones capture.
    this.buckets = [workspaceBucket({ rules: pathRules(this.root, AGENTS), limits }), sessionsBucket(AGENTS)];
  }

  store(): Database {
    return this.opened?.store ?? this.emptyStore();
  }

  emptyStore(): Database {
    this.standIn ??= openEmptyStore(this.schemas());
    return this.standIn;
  }

  timeline(): Timeline {
    return new Timeline(this.store(), this.worktree);
  }

  async writableStore(): Promise<Database> {
    requireProjectFolder(this.root);
    this.connect(true);
    await this.takeLock();
    return this.store();
  }

  cacheFolder(): string | null {
    return this.opened && this.unlock ? join(this.opened.folder, 'cache', this.worktree) : null;
  }

  dropCaches(): void {
    const caches = this.opened && join(this.opened.folder, 'cache');
    for (const name of caches && existsSync(caches) ? readdirSync(caches, { recursive: true, encoding: 'utf8' }) : []) {
      if (caches && name.endsWith('.json')) rmSync(join(caches, name), { force: true });
    }
  }

  /**
   * Runs one operation over a fresh draft, after finishing any load that was killed.
   * `read` takes no lock; `inspect` locks the worktree if there is a store; `write` makes the store first.
   */
  run<Result>(access: 'read' | 'inspect' | 'write', work: (draft: StoreDraft) => Promise<Result>): Promise<Result> {
    const call = async (): Promise<Result> => {
      try {
        if (access !== 'read') requireProjectFolder(this.root);
        this.connect(access === 'write');
        if (this.opened && (access !== 'read' || hasPendingLoad(this))) {
          await this.takeLock();
          await finishKilledLoad(this);
        }
        return await withDraft(this.store(), work);
      } finally {
        this.unlock?.();
        this.unlock = null;
      }
    };
    const result = this.lastCall.then(call);
    this.lastCall = result.catch(() => undefined);
    return result;
  }

  close(): void {
    this.opened?.store.close();
    this.standIn?.close();
    this.opened = null;
    this.standIn = null;
  }

  private schemas(): Schema[] {
    return [TIMELINE_SCHEMA, ...this.buckets.map(({ schema }) => schema)];
  }

  private connect(create: boolean): void {
    // Another process may have moved the store into a new repository since it was opened.
    if (this.opened && (this.unlock || hasStore(this.opened.folder))) return;
    this.opened?.store.close();
    const folder = storeFolder(this.root);
    this.opened = create || hasStore(folder) ? { folder, store: openStore(folder, this.schemas()) } : null;
  }

  private async takeLock(): Promise<void> {
    if (!this.opened || this.unlock) return;
    const cache = join(this.opened.folder, 'cache', this.worktree);
    mkdirSync(cache, { recursive: true, mode: 0o700 });
    this.unlock = await lock(join(cache, 'lock'), LOCK_PATIENCE_MS);
  }
}
