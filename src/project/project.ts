import { existsSync } from 'node:fs';
import { AGENTS } from '../agents/registry.js';
import type { Brief } from '../model/brief.js';
import type { BriefNote } from '../model/note.js';
import type { Envelope, Save } from '../model/save.js';
import {
  capturePresent,
  commitSave,
  requireSlotName,
  type SaveOptions,
  type SaveResult,
  sealPresent,
} from '../saves/capture.js';
import type { GcResult } from '../saves/gc.js';
import { type DiffResult, diffSaves, type ShowResult, showSave } from '../saves/inspect.js';
import type { LoadResult } from '../saves/load.js';
import { toSave } from '../saves/timeline.js';
import { problemsIn, type VerifyResult, verifyStore } from '../saves/verify.js';
import { SessionCatalog, type SessionDetails, type SessionInfo } from '../sessions/catalog.js';
import type { SearchHit } from '../sessions/search/query.js';
import { type StoreDraft, withDraft } from '../store/store-draft.js';
import { absolutePath, fileNamed, isSaveFileName } from './arguments.js';
import { type Effects, effectsOf } from './effects.js';
import type { ExportOptions, ExportResult } from './export.js';
import { Faults } from './faults.js';
import type { GcOptions } from './gc.js';
import { listSaves, saveTree, type TimelineEntry } from './history.js';
import { type Keys, machineKeys } from './keys.js';
import type { LoadOptions } from './load.js';
import type { Memories } from './memory/api.js';
import { memoriesOf } from './memory/memories.js';
import { type PlanOperations, planOperations } from './plan/operations.js';
import { type OpenOptions, ProjectSite } from './project-site.js';
import type { PullResult, PushOptions, PushResult, Remotes } from './remotes/api.js';
import { remoteOperations } from './remotes/operations.js';
import { startAutoPush } from './remotes/start-auto-push.js';
import type { Runs, WorkQueue } from './runs/api.js';
import { queueOperations, runOperations } from './runs/operations.js';
import type { DoctorResult } from './setup/doctor.js';
import type { InitResult } from './setup/init.js';
import type { UninstallResult } from './setup/uninstall.js';
import { backedBy } from './site-of.js';
import type { Status } from './status.js';

export interface Sessions {
  /** Most recently active first. */
  list(): Promise<SessionInfo[]>;
  /** Without an id, the most recently active. */
  show(id?: string): Promise<SessionDetails>;
  /** The session that this process is working for, if its agent has begun to record it. */
  calling(): Promise<{ agent: string; id: string } | null>;
  rename(id: string, title: string): Promise<SessionInfo>;
  /** Takes a session off the list. The agent's own file and the saves that hold it stay. */
  rm(id: string): Promise<SessionInfo>;
}

/** The commands' operations. A save is named by its id, an id prefix or a slot; the default is this worktree's head. */
export interface Project {
  readonly root: string;
  readonly sessions: Sessions;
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
  search(text: string, options?: { limit?: number }): Promise<SearchHit[]>;
  gc(options?: GcOptions): Promise<GcResult>;
  save(options?: SaveOptions): Promise<SaveResult>;
  /** Newest first. */
  list(): Promise<Save[]>;
  /** The saves as a tree: each comes before those that it follows. */
  timeline(): Promise<TimelineEntry[]>;
  /** The id of this worktree's latest save, or of the one last loaded. */
  head(): Promise<string | null>;
  show(saveOrFile?: string): Promise<ShowResult>;
  /** Without `to`, compares with the present. */
  diff(from?: string, to?: string): Promise<DiffResult>;
  load(saveOrFile?: string, options?: LoadOptions): Promise<LoadResult>;
  undo(options?: Pick<LoadOptions, 'dryRun' | 'replace'>): Promise<LoadResult>;
  rm(save: string): Promise<{ id: string }>;
  export(options: ExportOptions): Promise<ExportResult>;
  push(options?: PushOptions): Promise<PushResult>;
  /** Takes other machines' saves into the store. It touches no file of the project. */
  pull(options?: { remote?: string }): Promise<PullResult>;
  /** Checks a save file, or else the whole store. */
  verify(file?: string): Promise<VerifyResult>;
  close(): void;
}

/** Reads a save file without opening the store, so that it works anywhere. */
function withSaveFile<Result>(
  site: ProjectSite,
  file: string,
  use: (envelope: Envelope, draft: StoreDraft) => Result,
): Promise<Result> {
  return withDraft(site.emptyStore(), async (draft) =>
    use(await site.readFile(absolutePath(site, file), draft.objects), draft),
  );
}

function sessionsOf(site: ProjectSite): Sessions {
  const ask = <Result>(access: 'read' | 'write', use: (catalog: SessionCatalog) => Result): Promise<Result> =>
    site.run(access, async (draft) => {
      const result = use(new SessionCatalog(AGENTS, [site.root], draft));
      if (access === 'write') draft.commit(site.store(), [], () => undefined);
      return result;
    });
  return {
    list: () => ask('read', (catalog) => catalog.list()),
    show: (id) =>
      ask('read', (catalog) => {
        const details = catalog.show(id);
        const ifKept = (save: string | null): string | null =>
          save !== null && site.timeline().has(save) ? save : null;
        return { ...details, turns: details.turns.map((turn) => ({ ...turn, save: ifKept(turn.save) })) };
      }),
    calling: async () => (await import('./calling.js')).callingSession(site),
    rename: (id, title) => ask('write', (catalog) => catalog.rename(id, title)),
    rm: (id) => ask('write', (catalog) => catalog.remove(id)),
  };
}

/** Opens the project that holds `folder`. Nothing is written until something is saved or loaded. */
export async function open(folder = '.', options: OpenOptions = {}): Promise<Project> {
  return projectOn(new ProjectSite(folder, options));
}

export function projectOn(site: ProjectSite): Project {
  const showFile = (file: string): Promise<ShowResult> =>
    withSaveFile(site, file, (envelope, { objects }) =>
      showSave(toSave({ envelope, imported: true }, envelope.metadata.slot), envelope, site.buckets, objects),
    );

  return backedBy<Project>(site, {
    root: site.root,
    sessions: sessionsOf(site),
    effects: effectsOf(site),
    memory: memoriesOf(site),
    plan: planOperations(site),
    runs: runOperations(site),
    queue: queueOperations(site),
    remotes: remoteOperations(site),
    keys: machineKeys,
    init: async ({ agents = [] } = {}) => (await import('./setup/init.js')).init(site, agents),
    uninstall: async ({ purge = false } = {}) => (await import('./setup/uninstall.js')).uninstall(site, { purge }),
    status: async () => (await import('./status.js')).status(site),
    doctor: async () => (await import('./setup/doctor.js')).doctor(site),
    brief: async (name) => (await import('./brief.js')).briefOfSave(site, name),
    note: async (kind, text) => (await import('./note.js')).addNote(site, kind, text),
    search: async (text, { limit } = {}) => (await import('./search.js')).search(site, text, limit),
    gc: async (gcOptions = {}) => (await import('./gc.js')).gc(site, gcOptions),
    list: () => site.run('read', async () => listSaves(site)),
    timeline: () => site.run('read', async () => saveTree(site)),
    head: () => site.run('read', async () => site.timeline().head()),
    load: async (name, loadOptions = {}) => (await import('./load.js')).load(site, name, loadOptions),
    undo: async (undoOptions = {}) => (await import('./load.js')).undo(site, undoOptions),
    export: async (exportOptions) => (await import('./export.js')).exportSave(site, exportOptions),
    push: async (pushOptions = {}) => (await import('./remotes/push.js')).push(site, pushOptions),
    pull: async (pullOptions = {}) => (await import('./remotes/pull.js')).pull(site, pullOptions),
    close: () => site.close(),

    async save(saveOptions = {}) {
      requireSlotName(saveOptions.slot);
      const given = saveOptions.session;
      const isFile =
        given !== undefined &&
        (/[\\/]|\.jsonl?$/.test(given) || (given !== '' && existsSync(absolutePath(site, given))));
      const session = isFile ? absolutePath(site, given) : given;
      return site.run('write', async (draft) => {
        const present = await capturePresent(site, draft, { session });
        const { slot, message } = saveOptions;
        const saved = await commitSave(site, draft, present, sealPresent(present, draft, 'manual', { slot, message }));
        new Faults(site.root).noteRecovery();
        startAutoPush(site);
        return saved;
      });
    },

    async show(name) {
      if (name !== undefined && isSaveFileName(name)) return showFile(name);
      return site.run('read', async ({ objects }) => {
        const file = fileNamed(site, name);
        if (file !== null) return showFile(file);
        const stored = site.timeline().get(name);
        return showSave(site.timeline().describe(stored), stored.envelope, site.buckets, objects);
      });
    },

    diff: (from, to) =>
      site.run(to === undefined ? 'inspect' : 'read', async (draft) => {
        const older = site.timeline().get(from).envelope;
        if (to !== undefined) return diffSaves(site, draft, older, site.timeline().get(to).envelope);
        return {
          ...(await diffSaves(site, draft, older, sealPresent(await capturePresent(site, draft), draft, 'manual'))),
          to: null,
        };
      }),

    rm: (name) =>
      site.run('inspect', async () => {
        const id = site.timeline().resolve(name);
        site.store().transaction(() => site.timeline().remove(id));
        return { id };
      }),

    async verify(file) {
      let result: VerifyResult = { ok: true, problems: [], saves: 1 };
      const problems = await problemsIn(null, async () => {
        if (file === undefined) result = await site.run('read', () => verifyStore(site));
        else await withSaveFile(site, file, () => undefined);
        return [];
      });
      return problems.length > 0 ? { ok: false, problems, saves: 0 } : result;
    },
  });
}
