import type { Elsewhere } from '../continuity/situation.js';
import { QuicksaveError } from '../model/errors.js';
import type { Envelope } from '../model/save.js';
import type { ObjectId } from '../model/storage.js';
import { admit, type Incoming } from '../saves/arrival.js';
import { type LoadRequest, type LoadResult, loadSave } from '../saves/load.js';
import { bucketContext, manifestIn } from '../saves/site.js';
import { pastReturn } from '../store/call.js';
import { objectsOfSave } from '../store/envelope.js';
import type { StoreDraft } from '../store/store-draft.js';
import type { WorkspaceManifest } from '../workspace/manifest.js';
import { inNewWorktree, requireFreeFolder } from '../workspace/new-worktree.js';
import { keepWired, runToResume, setUpWarnings, wireLike } from './after-load.js';
import { absolutePath, fileNamed, ifInProject, isSaveFileName, projectPaths } from './arguments.js';
import { newSessionFor, requireSessionOptions, type SessionOptions, sessionToBring } from './new-session.js';
import { requireOneSessionAtMost, tellOpenSessions } from './open-sessions.js';
import { type Foreseen, lacksAfterLoad } from './plan/lacks.js';
import { presentAsSave } from './present.js';
import { ProjectSite } from './project-site.js';
import { newsOf } from './remotes/bulletins/load.js';
import { requireNoSupervisor } from './runs/locks.js';
import { fromStore, waitingHeads, withOffer } from './save-to-load.js';
import { wiredAgents } from './setup/chosen-agents.js';

export interface LoadOptions extends SessionOptions {
  only?: 'files' | 'conversation';
  /** Restores these files or folders and nothing else. */
  paths?: readonly string[];
  /** Restores the files over the present HEAD. */
  keepHead?: boolean;
  /** Keeps the permission mode, scheduled prompts and running goal of a session that came from elsewhere. */
  asSent?: boolean;
  /** Joins the save with the work here. */
  merge?: boolean;
  /** Takes a save from elsewhere even where it displaces uncommitted work. */
  replace?: boolean;
  /** Loads into a new worktree at this path, and leaves this one alone. */
  worktree?: string;
  dryRun?: boolean;
}

type Request = LoadRequest & { session: SessionOptions; elsewhere?: Elsewhere[] };

function toRequest(site: ProjectSite, options: LoadOptions): Request {
  const { only, paths = [], keepHead = false, merge, replace, worktree, dryRun = false } = options;
  if ([merge, replace, worktree].filter(Boolean).length > 1) {
    throw new QuicksaveError(
      'bad-argument',
      '--merge, --replace and --worktree each settle a conflict in their own way.',
      'Give only one of them.',
    );
  }
  if (only === 'conversation' && (paths.length > 0 || merge || keepHead)) {
    throw new QuicksaveError(
      'bad-argument',
      '--path, --merge and --keep-head are about files, which --only conversation leaves alone.',
      'Leave out one or the other.',
    );
  }
  requireSessionOptions(options, only === 'files' || paths.length > 0);
  const onConflict = merge ? 'merge' : replace || worktree ? 'replace' : 'refuse';
  return {
    only: paths.length > 0 ? 'files' : only,
    paths: projectPaths(site, paths, '--path'),
    keepHead,
    asSent: options.asSent,
    onConflict,
    dryRun,
    overlook: [],
    openSessions: [],
    session: options,
  };
}

async function loadAndCheck(
  site: ProjectSite,
  draft: StoreDraft,
  incoming: Incoming,
  request: LoadRequest,
): Promise<LoadResult & { foreseen: Foreseen }> {
  const files = new Map<string, ObjectId | null>();
  const result = await loadSave(site, draft, incoming, {
    ...request,
    foresee: (path, object) => files.set(path, object),
  });
  const foreseen = { files, objects: draft.objects };
  const { missing, warnings } = await lacksAfterLoad(site, foreseen, result.foreign);
  return { ...result, foreseen, missing: [...missing, ...result.missing], warnings: [...result.warnings, ...warnings] };
}

async function loadHere(
  site: ProjectSite,
  draft: StoreDraft,
  incoming: Incoming,
  given: Request,
  elder?: string,
): Promise<LoadResult> {
  const [open, wired] = [site.presence().liveSessions(), wiredAgents(site.root)];
  const warnings = [
    ...requireNoSupervisor(site, given),
    ...requireOneSessionAtMost(site.presence().openSessions(), given),
  ];
  const request = { ...given, openSessions: open.map(({ id }) => id) };
  request.newSession = await newSessionFor(
    site,
    draft,
    incoming.envelope,
    { ...given.session, elsewhere: given.elsewhere },
    (newSession) => loadAndCheck(site, draft, incoming, { ...request, newSession, dryRun: true }),
  );
  const { foreseen: _, ...result } = await loadAndCheck(site, draft, incoming, request);
  tellOpenSessions(site, open, result);
  if (given.session.agent !== undefined && !result.session)
    warnings.push('The save holds no conversation to carry on. Start your agent as usual.');
  if (!given.dryRun) warnings.push(...(await pastReturn(() => keepWired(site, wired, result))));
  if (!given.dryRun && elder) warnings.push(...(await pastReturn(() => wireLike(site, elder, result))));
  if (!given.dryRun || !elder) warnings.push(...(await setUpWarnings(result)));
  return { ...result, resumeRun: runToResume(site, result), warnings: [...result.warnings, ...warnings] };
}

async function loadBeside(
  site: ProjectSite,
  draft: StoreDraft,
  incoming: Incoming,
  request: Request,
  folder: string,
): Promise<LoadResult> {
  requireFreeFolder(folder);
  // A dry run still needs a checkout to compare with, so it gets one that is removed again.
  const outcome = await inNewWorktree(site.root, folder, { keep: !request.dryRun }, async () => {
    const other = new ProjectSite(folder, site.options, { isRoot: true });
    try {
      return await other.run('inspect', async (itsDraft) => {
        for (const envelope of [incoming.envelope, incoming.carried ?? []].flat())
          for (const id of objectsOfSave(draft.objects, envelope)) itsDraft.objects.adopt(draft.objects, id);
        const files = incoming.imported ? null : manifestIn(incoming.envelope, site.workspace, draft.objects);
        const [timeline, { id }] = [site.timeline(), incoming.envelope.metadata];
        const head = timeline.head() ?? id;
        if (files)
          await (await import('../workspace/local/returning.js')).shieldBeside(
            files as WorkspaceManifest,
            bucketContext(site, draft),
            bucketContext(other, itsDraft),
            head === id || !timeline.lineage([id]).has(head),
          );
        const isNew = incoming.isNew || other.timeline().readIfSound(incoming.envelope.metadata.id) === null;
        return loadHere(other, itsDraft, { ...incoming, isNew }, { ...request, overlook: [] }, site.root);
      });
    } catch (error) {
      // A submodule can be checked out only once the worktree is there, so the worktree stays for that.
      if (error instanceof QuicksaveError && error.code === 'missing-base' && error.paths.length > 0) return error;
      throw error;
    } finally {
      other.close();
    }
  });
  // The safety save is the new worktree's, and `undo` here would not find it.
  if (!(outcome instanceof QuicksaveError)) return { ...outcome, safety: null };
  throw new QuicksaveError(
    outcome.code,
    outcome.message,
    `In the new worktree ${folder}, and without --worktree: ${outcome.hint}`,
  );
}

/** Someone who names one of the project's own files most likely wants it back from a save. */
async function readNamedFile(site: ProjectSite, draft: StoreDraft, file: string): Promise<Envelope> {
  try {
    return await site.readFile(file, draft.objects);
  } catch (error) {
    const isOfProject = !isSaveFileName(file) && ifInProject(site, file).length > 0;
    if (!isOfProject || !(error instanceof QuicksaveError) || error.kind !== 'damaged') throw error;
    const hint = `${error.hint} To bring one file back from a save, run \`quicksave load SAVE --path FILE\`.`;
    throw new QuicksaveError(error.code, error.message, hint, error.paths);
  }
}

export async function load(site: ProjectSite, name: string | undefined, options: LoadOptions): Promise<LoadResult> {
  const request = toRequest(site, options);
  const isOfPresent = name === undefined && options.agent !== undefined;
  const loadInto = async (draft: StoreDraft): Promise<LoadResult> => {
    const file = fileNamed(site, name);
    let incoming: Incoming;
    if (isOfPresent) {
      const source = sessionToBring(site.root, options);
      request.elsewhere = source?.elsewhere;
      const { envelope, keep } = await presentAsSave(site, draft, [], source?.id);
      if (!request.dryRun) await keep();
      incoming = { envelope, imported: false, isNew: !site.timeline().has(envelope.metadata.id) };
    } else if (file === null) incoming = fromStore(site, draft, name);
    else {
      const carried = await readNamedFile(site, draft, file);
      incoming = { ...admit(carried, site.timeline(), draft), carried };
      request.overlook = ifInProject(site, file);
    }
    incoming.withNews = newsOf(draft, incoming.envelope);
    if (options.worktree) return loadBeside(site, draft, incoming, request, absolutePath(site, options.worktree));
    const waiting = name === undefined && !isOfPresent ? waitingHeads(site) : [];
    const result = await loadHere(site, draft, incoming, request);
    return { ...result, warnings: [...result.warnings, ...waiting] };
  };
  return site.run(isOfPresent && !request.dryRun ? 'write' : 'inspect', (draft) =>
    loadInto(draft).catch((error: unknown) => {
      throw withOffer(site, draft, name, error);
    }),
  );
}

export function undo(site: ProjectSite, options: Pick<LoadOptions, 'dryRun' | 'replace'>): Promise<LoadResult> {
  return site.run('inspect', async (draft) => {
    const nothingToUndo = (cause: string): QuicksaveError =>
      new QuicksaveError('not-found', cause, 'To go back to a save, run `quicksave load SAVE`.');
    const last = site.timeline().lastLoad();
    if (!last) throw nothingToUndo('There is no load to undo in this folder.');
    const { safety, only, paths } = last;
    const stored = safety === null ? null : site.timeline().read(safety);
    if (safety !== null && !stored) throw nothingToUndo('The safety save of the last load has been removed.');
    if (!stored || (only === 'conversation' && !stored.envelope.metadata.summary.session)) {
      throw nothingToUndo('The last load changed no file, so there is nothing to undo.');
    }
    const { dryRun, replace } = options;
    return loadHere(site, draft, { ...stored, isNew: false }, { ...toRequest(site, { dryRun, replace }), only, paths });
  });
}
