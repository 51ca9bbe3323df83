import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { AGENTS } from '../agents/registry.js';
import { Ledger } from '../effects/ledger.js';
import type { AskPassphrase } from '../keys/passphrase.js';
import type { Bucket } from '../model/bucket.js';
import { messageOf, QuicksaveError, systemCode } from '../model/errors.js';
import type { HookSession } from '../model/hook.js';
import type { LastingBucket } from '../model/lasting.js';
import type { PathRules } from '../model/layers.js';
import { type CaptureLimits, DEFAULT_CAPTURE_LIMITS } from '../model/limits.js';
import type { Recall } from '../model/memory.js';
import { DEFAULT_PLAN, type Plan } from '../model/plan.js';
import type { Envelope, OnProgress } from '../model/save.js';
import type { Objects, Schema } from '../model/storage.js';
import { finishKilledLoad, hasPendingLoad } from '../saves/apply-load.js';
import { completeSaves } from '../saves/complete.js';
import type { Site } from '../saves/site.js';
import { TIMELINE_SCHEMA } from '../saves/tables.js';
import { Timeline } from '../saves/timeline.js';
import { Presence } from '../sessions/presence.js';
import { reporting, stopIfAborted, waitUnlessAborted } from '../store/call.js';
import type { Database } from '../store/database.js';
import { BASES_FOLDER, hasStore, storeIdentity } from '../store/folder.js';
import { lock, type Unlock } from '../store/lock.js';
import { openEmptyStore, openStore } from '../store/open-store.js';
import { type StoreDraft, withDraft } from '../store/store-draft.js';
import { REMOTE_SCHEMA } from '../sync/tables.js';
import { gitFoldersAt } from '../workspace/git/folders.js';
import { bucketsOf } from './buckets.js';
import { liveFolder, locate, requireProjectFolder, storeFolder } from './location.js';
import { hasProjectMemory, hasUserMemory } from './memory/places.js';
import type { ProjectShelves } from './memory/shelves.js';
import { pathRules } from './path-rules.js';
import { requireOwnProject } from './plain-neighbours.js';
import { planOf } from './plan/plan-of.js';
import { worktreeName } from './worktree-names.js';

export interface OpenOptions {
  onProgress?: OnProgress;
  /** Hears what the caller did not ask about, such as that a killed load was finished. */
  onNotice?: (text: string) => void;
  /** Called where QUICKSAVE_PASSPHRASE is not set. */
  askPassphrase?: AskPassphrase;
  limits?: Partial<CaptureLimits>;
}

/** Under a second's work. */
const MEMORY_FILES_A_HOOK = 800;

interface SiteOptions {
  /** The folder is the project's top, whatever lies above it. */
  isRoot?: boolean;
  /** A hook never finishes a killed load, since that would change files under the agent. */
  isHook?: boolean;
  /** An application has opened it, and not a command that was typed wherever its user stood. */
  isForProgram?: boolean;
  /** How long to wait for another process. */
  patienceMs?: number;
}

/** One worktree of a project: its store and lock, and the operations that take turns on them. */
export class ProjectSite implements Site {
  readonly root: string;
  readonly currentFolder: string;
  readonly worktree: string;
  readonly rules: PathRules;
  readonly workspace: Bucket;
  readonly sessions: Bucket;
  readonly buckets: readonly Bucket[];
  readonly lasting: readonly LastingBucket[];
  /** As it was when the present operation began. */
  plan: Plan = DEFAULT_PLAN;
  private planWarning: string | null = null;
  readonly onProgress: OnProgress;
  readonly onNotice: (text: string) => void;
  readonly isHook: boolean;
  readonly isForProgram: boolean;
  private readonly patienceMs: number;
  private opened: { folder: string; store: Database; identity: number | undefined } | null = null;
  /** Connections from before the store moved. An action of `once` that is under way may still have to record its end on one. */
  private readonly moved: Database[] = [];
  private standIn: Database | null = null;
  private memory: ProjectShelves | null = null;
  private unlock: Unlock | null = null;
  /** Calls on one project take turns, as separate processes do. */
  private lastCall: Promise<unknown> = Promise.resolve();
  private callsUnderWay = 0;
  private isClosing = false;

  constructor(
    folder: string,
    readonly options: OpenOptions,
    { isRoot = false, isHook = false, isForProgram = false, patienceMs = 120_000 }: SiteOptions = {},
  ) {
    this.isHook = isHook;
    this.isForProgram = isForProgram;
    this.patienceMs = patienceMs;
    ({ root: this.root, currentFolder: this.currentFolder } = locate(folder, isRoot));
    this.worktree = worktreeName(this.root);
    this.onProgress = reporting(options.onProgress);
    this.onNotice = options.onNotice ?? (() => undefined);
    this.rules = pathRules(this.root, AGENTS);
    const registry = bucketsOf(this, { ...DEFAULT_CAPTURE_LIMITS, ...options.limits });
    ({ workspace: this.workspace, sessions: this.sessions, buckets: this.buckets, lasting: this.lasting } = registry);
  }

  store(): Database {
    return this.opened?.store ?? this.emptyStore();
  }

  /** The store with none of an operation's preparation and no lock, for work that is one transaction. */
  storeNow(access: 'read' | 'write'): Database {
    if (access === 'write' && !this.opened) requireProjectFolder(this.root, this);
    this.connect(access === 'write');
    return this.store();
  }

  openedStore(): Database | null {
    return this.opened?.store ?? null;
  }

  emptyStore(): Database {
    this.standIn ??= openEmptyStore(this.schemas());
    return this.standIn;
  }

  /** Reads and checks a save file. Nothing is written but to `objects`. */
  async readFile(path: string, objects: Objects): Promise<Envelope> {
    const { readSaveFile } = await import('../savefile/read.js');
    const reader = { onProgress: this.onProgress, askPassphrase: this.options.askPassphrase };
    return readSaveFile(path, objects, [...this.buckets, ...this.lasting], reader);
  }

  timeline(): Timeline {
    return new Timeline(this.store(), this.worktree);
  }

  ledger(): Ledger {
    return new Ledger(this.store(), this.worktree);
  }

  async shelves(): Promise<ProjectShelves> {
    const limits = {
      patienceMs: this.patienceMs,
      mostFiles: this.isHook ? MEMORY_FILES_A_HOOK : Number.POSITIVE_INFINITY,
    };
    this.memory ??= new (await import('./memory/shelves.js')).ProjectShelves(this, limits);
    return this.memory;
  }

  /** Null where there is no memory to recall. Call with the store open. */
  async recaller(listener: HookSession | null, { isHurried = false } = {}): Promise<Recall | null> {
    const store = this.openedStore();
    if (!hasUserMemory() && !(store && hasProjectMemory(this.root, store))) return null;
    return (await import('./memory/recaller.js')).recallerFor(await this.shelves(), this.store(), listener, isHurried);
  }

  /** Takes in memory files that have been edited, and writes those that are missing. A fault in that stops nothing else. */
  async tendMemory({ isHurried = false } = {}): Promise<void> {
    try {
      const store = this.openedStore();
      if (store && hasProjectMemory(this.root, store))
        await (await this.shelves()).for('project').refresh({ isHurried });
    } catch (error) {
      if (!systemCode(error)) throw error;
      this.onNotice(`The memory files could not be brought up to date: ${messageOf(error)}`);
    }
  }

  presence(): Presence {
    return new Presence(liveFolder(this.root));
  }

  async writableStore(): Promise<Database> {
    requireProjectFolder(this.root, this);
    this.connect(true);
    await this.takeLock();
    stopIfAborted();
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
   * `read` takes no lock; `inspect` locks the worktree if there is a store; `write` makes the store first;
   * `record` makes the store and takes no lock, for the ledger.
   */
  run<Result>(
    access: 'read' | 'inspect' | 'write' | 'record',
    work: (draft: StoreDraft) => Promise<Result>,
    { isAboutMemory = false } = {},
  ): Promise<Result> {
    const call = async (): Promise<Result> => {
      try {
        if (access !== 'read') requireProjectFolder(this.root, this);
        this.connect(access === 'write' || access === 'record');
        await this.readPlan();
        await this.migrateBases();
        const isLocking = access === 'inspect' || access === 'write';
        if (this.opened && (isLocking || (!this.isHook && hasPendingLoad(this)))) {
          await this.takeLock();
          if (!this.isHook) await finishKilledLoad(this);
          await completeSaves(this);
        }
        if (!this.isHook && !isAboutMemory) await this.tendMemory();
        return await withDraft(this.store(), work).catch((error: unknown) => {
          // Nothing was committed, and a second draft copies in what `gc` took from under the first.
          if (isLocking && error instanceof QuicksaveError && error.code === 'collected')
            return withDraft(this.store(), work);
          throw error;
        });
      } finally {
        this.unlock?.();
        this.unlock = null;
      }
    };
    const result = this.keptOpen(() => waitUnlessAborted(this.lastCall).then(call));
    this.lastCall = Promise.allSettled([this.lastCall, result]).then(() => undefined);
    return result;
  }

  async readPlan(): Promise<Plan> {
    const { plan, warning } = await planOf(this.root);
    if (!this.isHook && warning !== null && warning !== this.planWarning) this.onNotice(warning);
    [this.plan, this.planWarning] = [plan, warning];
    return plan;
  }

  /** Puts off `close` until the work is over. What it wrote after that would go to the stand-in, and be lost. */
  async keptOpen<Result>(work: () => Promise<Result>): Promise<Result> {
    this.callsUnderWay++;
    try {
      return await work();
    } finally {
      if (--this.callsUnderWay === 0 && this.isClosing) this.close();
    }
  }

  close(): void {
    this.isClosing = this.callsUnderWay > 0;
    if (this.isClosing) return;
    this.opened?.store.close();
    for (const store of this.moved.splice(0)) store.close();
    this.standIn?.close();
    this.memory?.close();
    this.opened = null;
    this.standIn = null;
  }

  schemas(): Schema[] {
    return [TIMELINE_SCHEMA, REMOTE_SCHEMA, ...[...this.buckets, ...this.lasting].map(({ schema }) => schema)];
  }

  private connect(create: boolean): void {
    if (this.opened && this.unlock) return;
    // The folder may have become a repository since the store was opened, and the store then moves into that.
    const folder = storeFolder(this.root);
    if (this.opened?.folder === folder && this.opened.identity === storeIdentity(folder)) return;
    if (this.opened) this.moved.push(this.opened.store);
    const isNew = create && !hasStore(folder);
    if (isNew && !gitFoldersAt(this.root)) requireOwnProject(this.root, this.onNotice);
    const store = isNew || hasStore(folder) ? openStore(folder, this.schemas(), this.patienceMs) : null;
    // A worktree's name is kept only once there is a store.
    if (isNew) worktreeName(this.root);
    this.opened = store && { folder, store, identity: storeIdentity(folder) };
  }

  private async migrateBases(): Promise<void> {
    const done = this.opened && join(this.opened.folder, BASES_FOLDER, 'migrated');
    if (done && !existsSync(done)) await (await import('./migrate-bases.js')).moveBasesIntoStore(this, done);
  }

  private async takeLock(): Promise<void> {
    if (!this.opened || this.unlock) return;
    const cache = join(this.opened.folder, 'cache', this.worktree);
    mkdirSync(cache, { recursive: true, mode: 0o700 });
    this.unlock = await lock(join(cache, 'lock'), this.patienceMs);
  }
}
