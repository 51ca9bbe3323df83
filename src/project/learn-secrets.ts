// Learns from what saves hold, each part once, so that a secret is known though its source has since been cleaned or rewound.
import { QuicksaveError } from '../model/errors.js';
import type { Envelope } from '../model/save.js';
import type { ObjectId, Objects } from '../model/storage.js';
import { shortId } from '../model/text.js';
import { soundManifest } from '../saves/capture.js';
import { showBucket } from '../saves/travel.js';
import { Listener } from '../secrets/findings.js';
import { LearntSecrets } from '../secrets/learnt.js';
import { findSecrets } from '../secrets/rules.js';
import { type FileTerms, StoredFileSearch } from '../secrets/stored-file.js';
import { learnFromSession } from '../sessions/learn-secrets.js';
import type { StoreDraft } from '../store/store-draft.js';
import { Disk } from '../workspace/disk.js';
import { excludedByAny } from '../workspace/excluded.js';
import type { WorkspaceManifest } from '../workspace/manifest.js';
import { learnFromBases } from '../workspace/travel/earlier-credentials.js';
import { versionsIn } from '../workspace/travel/versions.js';
import { storeFolder } from './location.js';
import type { ProjectSite } from './project-site.js';
import { sessionIn } from './sessions/saved.js';

/** So that a search that is stopped need not start again. */
const WRITE_EVERY_MS = 1000;
/** Of the sweep that a hook makes, most often once a day as a session ends. */
const MOST_MS_IN_HOOK = 2000;

export function workspaceIn(
  site: ProjectSite,
  { objects }: StoreDraft,
  save: Envelope | undefined,
): WorkspaceManifest | null {
  return soundManifest(save, site.workspace, objects) as WorkspaceManifest | null;
}

/** Whether it could all be read. What is damaged or too new is no reason to keep other saves from leaving. */
export async function isReadable(learn: () => unknown): Promise<boolean> {
  try {
    await learn();
    return true;
  } catch (error) {
    if (error instanceof QuicksaveError && (error.kind === 'damaged' || /^(too-new|git-failed)$/.test(error.code)))
      return false;
    throw error;
  }
}

/** A project ignores `database.yml` or `local_settings.py` for the passwords in it. */
function filesIn(manifest: WorkspaceManifest | null): { path: string; object: ObjectId }[] {
  const ignored = (manifest?.local?.files ?? []).flatMap(({ path, content }) =>
    content.type === 'file' ? [{ path, object: content.object }] : [],
  );
  return [...versionsIn(manifest), ...ignored];
}

interface Terms extends FileTerms {
  /** What is left for another search. */
  isSpared?(object: ObjectId, path?: string): boolean;
  /** Hears of a file with more secrets than the limit, which is otherwise a reason to refuse. */
  onTooMany?(path: string): void;
}

class SaveSearch {
  private readonly objects: Objects;
  private readonly files: StoredFileSearch;
  /** Most saves share most of their files, and this is quicker to ask than `learnt`. */
  private readonly met = new Set<string>();

  constructor(
    private readonly site: ProjectSite,
    private readonly draft: StoreDraft,
    private readonly learnt: LearntSecrets,
    private readonly terms: Terms,
  ) {
    this.objects = draft.objects;
    this.files = new StoredFileSearch(draft.objects, learnt, terms);
  }

  /** Whether every part of the save was read. */
  async of(save: Envelope, manifest: WorkspaceManifest | null): Promise<boolean> {
    const { site, draft, learnt, objects } = this;
    const { isSpared = () => false } = this.terms;
    learnt.add(findSecrets(save.metadata.message ?? ''));
    let isWhole = manifest !== null || !(site.workspace.name in save.buckets);
    for (const { path, object } of filesIn(manifest)) {
      if (this.met.has(object + path) || isSpared(object, path)) continue;
      await isReadable(() => this.ofFile(save, path, object));
      isWhole &&= this.met.has(object + path);
    }
    for (const bucket of site.buckets.filter((one) => one !== site.workspace)) {
      const object = save.buckets[bucket.name]?.object;
      if (!object || isSpared(object) || learnt.isSearched(bucket.name, object)) continue;
      const search = async (): Promise<void> => {
        if (bucket === site.sessions) {
          const session = sessionIn(site, objects, save);
          const files = session?.manifest.files.filter((file) => !isSpared(file.object)) ?? [];
          if (session) await learnFromSession(session.agent, { ...session.manifest, files }, objects, learnt);
          return;
        }
        const listener = new Listener();
        await showBucket(site, draft, save, bucket, listener);
        learnt.add(listener.heard);
        learnt.noteSearched(bucket.name, object);
      };
      if (!(await isReadable(search))) isWhole = false;
    }
    return isWhole;
  }

  private ofFile({ metadata }: Envelope, path: string, object: ObjectId): void {
    const { site, terms } = this;
    try {
      if (!this.files.of(path, object)) return;
    } catch (error) {
      if (!(error instanceof QuicksaveError && error.code === 'too-large')) throw error;
      if (!excludedByAny([site.plan.paths], new Disk(site.root))(path)) {
        const message = `In save ${shortId(metadata.id)}, ${error.message}`;
        if (!terms.onTooMany)
          throw new QuicksaveError(error.code, message, `${error.hint} Or remove each save that holds it.`);
        terms.onTooMany(path);
      }
    }
    this.met.add(object + path);
  }
}

/** Gives the saves that were read whole. */
export async function learnFromSaves(
  site: ProjectSite,
  draft: StoreDraft,
  saves: Iterable<Envelope>,
  learnt: LearntSecrets,
  terms: Terms,
): Promise<string[]> {
  const search = new SaveSearch(site, draft, learnt, terms);
  const bases = new Map<string, Set<string>>();
  const whole: string[] = [];
  let writtenAt = performance.now();
  for (const save of saves) {
    const manifest = workspaceIn(site, draft, save);
    if (await search.of(save, manifest)) whole.push(save.metadata.id);
    for (const { path, commit } of manifest?.repositories ?? [])
      if (commit) bases.set(path, (bases.get(path) ?? new Set<string>()).add(commit));
    if (performance.now() - writtenAt < WRITE_EVERY_MS) continue;
    learnt.write();
    writtenAt = performance.now();
  }
  let areBasesRead = true;
  for (const [path, commits] of bases)
    if (!(await isReadable(() => learnFromBases(site.root, path, [...commits], learnt)))) areBasesRead = false;
  return areBasesRead ? whole : [];
}

/** From every save in the store that has not been searched yet. */
export async function learnFromStore(
  site: ProjectSite,
  draft: StoreDraft,
  learnt: LearntSecrets,
  terms: Terms,
): Promise<void> {
  const timeline = site.timeline();
  const ids = timeline.ids().filter((id) => !learnt.isSearched('save', id));
  function* saves(): Generator<Envelope> {
    for (const [at, id] of ids.entries()) {
      site.onProgress({ task: 'Learning secrets from saves', done: at + 1, total: ids.length });
      const stored = timeline.readIfSound(id);
      if (stored) yield stored.envelope;
    }
  }
  for (const id of await learnFromSaves(site, draft, saves(), learnt, terms)) learnt.noteSearched('save', id);
}

/**
 * Call before these saves go, since they may be the last to show that a value is a secret.
 * Gives those that a hook had no time to search.
 */
export async function learnBeforeRemoval(
  site: ProjectSite,
  draft: StoreDraft,
  newestFirst: readonly Envelope[],
  isKept?: (object: ObjectId) => boolean,
): Promise<string[]> {
  const learnt = new LearntSecrets(storeFolder(site.root));
  const waiting = newestFirst.filter(({ metadata }) => !learnt.isSearched('save', metadata.id));
  const stopAt = performance.now() + (site.isHook ? MOST_MS_IN_HOOK : Number.POSITIVE_INFINITY);
  const searched = new Set<Envelope>();
  let isCutShort = false;
  const hasTime = (ms: number): boolean => {
    const fits = performance.now() + ms < stopAt;
    isCutShort ||= !fits;
    return fits;
  };
  function* inTime(): Generator<Envelope> {
    for (const save of waiting.toReversed()) {
      isCutShort = false;
      if (!hasTime(0)) return;
      yield save;
      if (!isCutShort) searched.add(save);
    }
  }
  const timeline = site.timeline();
  const head = workspaceIn(site, draft, timeline.readIfSound(timeline.head() ?? '')?.envelope);
  const kept = new Map(filesIn(head).flatMap(({ path, object }) => (isKept?.(object) ? [[path, object]] : [])));
  const passedOver = new Set<string>();
  await learnFromSaves(site, draft, inTime(), learnt, {
    isSpared: isKept,
    hasTime,
    keptVersionOf: (path) => kept.get(path),
    onTooMany: (path) => passedOver.add(path),
  });
  for (const path of passedOver)
    site.onNotice(
      `A save that is being removed has more secrets in ${path} than can be remembered. An export will not know those that are nowhere else.`,
    );
  learnt.write();
  return waiting.filter((save) => !searched.has(save)).map(({ metadata }) => metadata.id);
}
