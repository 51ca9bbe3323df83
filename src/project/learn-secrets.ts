// Learns from what saves hold, each part once, so that a secret is known though its source has since been cleaned or rewound.
import { QuicksaveError } from '../model/errors.js';
import { MIB } from '../model/limits.js';
import type { Envelope } from '../model/save.js';
import { secretsInFile } from '../model/secrets.js';
import type { ObjectId, Objects } from '../model/storage.js';
import { soundManifest } from '../saves/capture.js';
import { showBucket } from '../saves/travel.js';
import { MAX_CREDENTIAL_FILE_BYTES, secretsInCredentialFile } from '../secrets/credential-files.js';
import { ProjectSecrets } from '../secrets/filter.js';
import { Listener } from '../secrets/findings.js';
import { LearntSecrets } from '../secrets/learnt.js';
import { holdsCredentials } from '../secrets/names.js';
import { findSecrets } from '../secrets/rules.js';
import { learnFromSession } from '../sessions/learn-secrets.js';
import type { StoreDraft } from '../store/store-draft.js';
import type { WorkspaceManifest } from '../workspace/manifest.js';
import { learnFromBases } from '../workspace/travel/earlier-credentials.js';
import { versionsIn } from '../workspace/travel/versions.js';
import { storeFolder } from './location.js';
import type { ProjectSite } from './project-site.js';
import { sessionIn } from './sessions/saved.js';

/** A project ignores `database.yml` or `local_settings.py` for the passwords in it. */
const MAX_IGNORED_BYTES = 256 * 1024;
/** A larger file is data, of which a store may hold many versions. It is searched when a save that holds it leaves. */
const MAX_EARLIER_BYTES = MIB;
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

function filesWorthSearching(manifest: WorkspaceManifest | null): { path: string; object: ObjectId; most: number }[] {
  const changed = versionsIn(manifest).map((file) => ({ ...file, most: MAX_EARLIER_BYTES }));
  const ignored = (manifest?.local?.files ?? []).flatMap(({ path, content }) =>
    content.type === 'file' ? [{ path, object: content.object, most: MAX_IGNORED_BYTES }] : [],
  );
  return [...changed, ...ignored];
}

class SaveSearch {
  private readonly rules = new ProjectSecrets([]);
  private readonly objects: Objects;
  /** Most saves share most of their files, and this is quicker to ask than `learnt`. */
  private readonly met = new Set<string>();

  constructor(
    private readonly site: ProjectSite,
    private readonly draft: StoreDraft,
    private readonly learnt: LearntSecrets,
    private readonly isSpared: (object: ObjectId) => boolean,
  ) {
    this.objects = draft.objects;
  }

  /** Whether every part of the save was read. */
  async of(save: Envelope, manifest: WorkspaceManifest | null): Promise<boolean> {
    const { site, draft, learnt, objects, isSpared } = this;
    learnt.add(findSecrets(save.metadata.message ?? ''));
    let isWhole = manifest !== null || !(site.workspace.name in save.buckets);
    for (const { path, object, most } of filesWorthSearching(manifest)) {
      if (isSpared(object) || this.met.has(object + path)) continue;
      if (await isReadable(() => this.ofFile(path, object, most))) this.met.add(object + path);
      else isWhole = false;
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

  private ofFile(path: string, object: ObjectId, most: number): void {
    const { objects, rules } = this;
    this.learnt.searchOnce([object, path], () => {
      const size = objects.size(object);
      const isSettings = holdsCredentials(path) && size <= MAX_CREDENTIAL_FILE_BYTES;
      return [
        ...(isSettings ? secretsInCredentialFile(path, objects.readAll(object)) : []),
        ...(size <= most ? secretsInFile(path, objects.read(object), rules) : []),
      ];
    });
  }
}

/** Gives the saves that were read whole. Objects that are spared are left for a later search. */
export async function learnFromSaves(
  site: ProjectSite,
  draft: StoreDraft,
  saves: Iterable<Envelope>,
  learnt: LearntSecrets,
  isSpared: (object: ObjectId) => boolean = () => false,
): Promise<string[]> {
  const search = new SaveSearch(site, draft, learnt, isSpared);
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
export async function learnFromStore(site: ProjectSite, draft: StoreDraft, learnt: LearntSecrets): Promise<void> {
  const timeline = site.timeline();
  const ids = timeline.ids().filter((id) => !learnt.isSearched('save', id));
  function* saves(): Generator<Envelope> {
    for (const [at, id] of ids.entries()) {
      site.onProgress({ task: 'Learning secrets from saves', done: at + 1, total: ids.length });
      const stored = timeline.readIfSound(id);
      if (stored) yield stored.envelope;
    }
  }
  for (const id of await learnFromSaves(site, draft, saves(), learnt)) learnt.noteSearched('save', id);
}

/**
 * Call before these saves go, since they may be the last to show that a value is a secret.
 * Gives the newest of them, where a hook has no time left to search those.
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
  function* inTime(): Generator<Envelope> {
    while (waiting.length > 0 && performance.now() < stopAt) yield* waiting.splice(-1);
  }
  await learnFromSaves(site, draft, inTime(), learnt, isKept);
  learnt.write();
  return waiting.map(({ metadata }) => metadata.id);
}
