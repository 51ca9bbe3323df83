import type { BucketDefinition } from '../app-state/codec.js';
import type { OnceFunction, OnceFunctionOptions } from '../effects/once-function.js';
import type { Brief } from '../model/brief.js';
import type { AsJson } from '../model/json.js';
import type { BriefNote } from '../model/note.js';
import type { Save } from '../model/save.js';
import type { SaveOptions, SaveResult } from '../saves/capture.js';
import type { GcResult } from '../saves/gc.js';
import type { DiffResult, ShowResult } from '../saves/inspect.js';
import type { LoadResult } from '../saves/load.js';
import type { VerifyResult } from '../saves/verify.js';
import type { SearchHit } from '../sessions/search/query.js';
import { asCall, type CallOptions } from '../store/call.js';
import type { Browse } from './browse/api.js';
import { browseOperations } from './browse/operations.js';
import type { CustomBucket } from './custom-bucket.js';
import { callOnceOn, type Effects, effectsOf } from './effects.js';
import type { ExportOptions, ExportResult } from './export.js';
import type { GcOptions } from './gc.js';
import { listSaves, saveTree, type TimelineEntry } from './history.js';
import { type Keys, machineKeys } from './keys.js';
import { known } from './known-options.js';
import type { LoadOptions } from './load.js';
import type { Memories } from './memory/api.js';
import { memoriesOf } from './memory/memories.js';
import { type PlanOperations, planOperations } from './plan/operations.js';
import { type OpenOptions, ProjectSite } from './project-site.js';
import type { PullResult, PushOptions, PushResult, Remotes } from './remotes/api.js';
import { remoteOperations } from './remotes/operations.js';
import type { RepairResult } from './repair/repair.js';
import type { ReportOptions, ReportResult } from './report/api.js';
import type { Runs, WorkQueue } from './runs/api.js';
import { queueOperations, runOperations } from './runs/operations.js';
import { diff, nameSave, remove, save, show, verify } from './saves.js';
import { type Sessions, sessionsOf } from './sessions/operations.js';
import type { DoctorResult } from './setup/doctor.js';
import type { InitResult } from './setup/init.js';
import type { UninstallResult } from './setup/uninstall.js';
import { backedBy } from './site-of.js';
import type { Status } from './status.js';

/** The commands' operations. A save is named by its id, an id prefix or a slot; the default is this worktree's head. */
export interface Project {
  readonly root: string;
  readonly sessions: Sessions;
  readonly browse: Browse;
  readonly effects: Effects;
  readonly memory: Memories;
  readonly plan: PlanOperations;
  readonly runs: Runs;
  readonly queue: WorkQueue;
  readonly remotes: Remotes;
  readonly keys: Keys;
  /** Sets up autosave for these agents, or else for the plan's and all that are found. */
  init(options?: { agents?: readonly string[] }): Promise<InitResult>;
  /** `purge` also deletes the store and its refs. */
  uninstall(options?: { purge?: boolean }): Promise<UninstallResult>;
  status(): Promise<Status>;
  doctor(): Promise<DoctorResult>;
  brief(save?: string): Promise<Brief>;
  /** Notes a decision or the next step, for the briefs of this line of work. */
  note(kind: BriefNote['kind'], text: string): Promise<BriefNote>;
  /** Best first. */
  search(text: string, options?: { limit?: number } & CallOptions): Promise<SearchHit[]>;
  gc(options?: GcOptions & CallOptions): Promise<GcResult>;
  save(options?: SaveOptions & CallOptions): Promise<SaveResult>;
  /** Newest first. */
  list(): Promise<Save[]>;
  /** The saves as a tree: each comes before those that it follows. */
  timeline(): Promise<TimelineEntry[]>;
  /** The id of this worktree's latest save, or of the one last loaded. */
  head(): Promise<string | null>;
  show(saveOrFile?: string, options?: CallOptions): Promise<ShowResult>;
  /** Without `to`, compares with the present. */
  diff(from?: string, to?: string, options?: CallOptions): Promise<DiffResult>;
  load(saveOrFile?: string, options?: LoadOptions & CallOptions): Promise<LoadResult>;
  undo(options?: Pick<LoadOptions, 'dryRun' | 'replace'> & CallOptions): Promise<LoadResult>;
  /** Gives a save a slot, in place of any that it had. A save that had the name keeps its id. */
  name(save: string, slot: string): Promise<SaveResult>;
  /** Writes one HTML page of a save or a run, without its secrets. */
  report(options: ReportOptions & CallOptions): Promise<ReportResult>;
  rm(save: string): Promise<{ id: string }>;
  export(options: ExportOptions & CallOptions): Promise<ExportResult>;
  push(options?: PushOptions & CallOptions): Promise<PushResult>;
  /** Takes other machines' saves into the store. It touches no file of the project. */
  pull(options?: { remote?: string } & CallOptions): Promise<PullResult>;
  /** Checks a save file, or else the whole store. */
  verify(file?: string, options?: CallOptions): Promise<VerifyResult>;
  /** Checks the store, mends what it can, and builds its indexes again. */
  repair(options?: CallOptions): Promise<RepairResult>;
  /**
   * Calls `act` at most once for the key, and gives every caller its first result, as JSON keeps it.
   * If that call was cut short, it throws an `InDoubtError`, and does not call it again.
   */
  once<Result>(key: string, act: OnceFunction<Result>, options?: OnceFunctionOptions): Promise<AsJson<Result>>;
  /** Registers state of your own, which is then saved, loaded and carried by its rules. */
  bucket<Value = unknown>(definition: BucketDefinition<Value>): Promise<CustomBucket<Value>>;
  close(): void;
}

/** Opens the project that holds `folder`. Nothing is written until something is saved or loaded. */
export async function open(folder = '.', options: OpenOptions = {}): Promise<Project> {
  return projectOn(new ProjectSite(folder, options, { isForProgram: true }));
}

/** For the command line and the servers, which may have been started anywhere. */
export async function openAsFound(folder: string, options: OpenOptions = {}): Promise<Project> {
  return projectOn(new ProjectSite(folder, options));
}

export function projectOn(site: ProjectSite): Project {
  return backedBy<Project>(site, {
    root: site.root,
    sessions: sessionsOf(site),
    browse: browseOperations(site),
    effects: effectsOf(site),
    memory: memoriesOf(site),
    plan: planOperations(site),
    runs: runOperations(site),
    queue: queueOperations(site),
    remotes: remoteOperations(site),
    keys: machineKeys,
    init: async ({ agents = [] } = {}) => (await import('./setup/init.js')).init(site, agents),
    uninstall: async (options = {}) =>
      (await import('./setup/uninstall.js')).uninstall(site, { purge: known('uninstall', options).purge ?? false }),
    status: async () => (await import('./status.js')).status(site),
    doctor: async () => (await import('./setup/doctor.js')).doctor(site),
    brief: async (name) => (await import('./brief.js')).briefOfSave(site, name),
    note: async (kind, text) => (await import('./note.js')).addNote(site, kind, text),
    search: (text, options = {}) =>
      asCall(options, async () => (await import('./search.js')).search(site, text, options.limit)),
    gc: async (options = {}) => asCall(known('gc', options), async () => (await import('./gc.js')).gc(site, options)),
    save: async (options = {}) => asCall(known('save', options), () => save(site, options)),
    list: () => site.run('read', async () => listSaves(site)),
    timeline: () => site.run('read', async () => saveTree(site)),
    head: () => site.run('read', async () => site.timeline().head()),
    show: (name, options = {}) => asCall(options, () => show(site, name)),
    diff: (from, to, options = {}) => asCall(options, () => diff(site, from, to)),
    load: async (name, options = {}) =>
      asCall(known('load', options), async () => (await import('./load.js')).load(site, name, options)),
    undo: async (options = {}) =>
      asCall(known('undo', options), async () => (await import('./load.js')).undo(site, options)),
    name: (name, slot) => nameSave(site, name, slot),
    report: (options) => asCall(options, async () => (await import('./report/report.js')).writeReport(site, options)),
    rm: (name) => remove(site, name),
    export: async (options) =>
      asCall(known('export', options), async () => (await import('./export.js')).exportSave(site, options)),
    push: async (options = {}) =>
      asCall(known('push', options), async () => (await import('./remotes/push.js')).push(site, options)),
    pull: async (options = {}) =>
      asCall(known('pull', options), async () => (await import('./remotes/pull.js')).pull(site, options)),
    verify: (file, options = {}) => asCall(options, () => verify(site, file)),
    repair: (options = {}) => asCall(options, async () => (await import('./repair/repair.js')).repair(site)),
    once: (key, act, options = {}) => asCall(options, () => callOnceOn(site, key, act, options)),
    bucket: async (definition) => (await import('./custom-bucket.js')).openBucket(site, definition),
    close: () => site.close(),
  });
}
