// The one set of secrets that must be kept out of whatever leaves this machine, and all that it is learnt from.
import { existsSync } from 'node:fs';
import { join, sep } from 'node:path';
import { PASSPHRASE_VARIABLE } from '../keys/passphrase.js';
import { privateMemoryText } from '../memory/travel/private-text.js';
import type { BucketContext } from '../model/bucket.js';
import type { Envelope } from '../model/save.js';
import { type Secret, secretsInFile } from '../model/secrets.js';
import type { ObjectId } from '../model/storage.js';
import { firstFew, slugOf } from '../model/text.js';
import { secretValuesOf } from '../plan/secret-values.js';
import { soundManifest } from '../saves/capture.js';
import { bucketContext } from '../saves/site.js';
import { showLasting } from '../saves/travel.js';
import { MAX_CREDENTIAL_FILE_BYTES, secretsInCredentialFile, secretsOnDisk } from '../secrets/credential-files.js';
import { isTellingWhenFolded } from '../secrets/encodings.js';
import { ProjectSecrets } from '../secrets/filter.js';
import { Findings, Listener } from '../secrets/findings.js';
import { LearntSecrets } from '../secrets/learnt.js';
import { holdsCredentials } from '../secrets/names.js';
import { isWord, isWordy } from '../secrets/values.js';
import type { SessionManifest } from '../sessions/manifest.js';
import type { StoreDraft } from '../store/store-draft.js';
import { splitUrl, withPassword } from '../sync/address.js';
import { remotesIn } from '../sync/tables.js';
import { worktreeFolders } from '../workspace/git/folders.js';
import { localTree } from '../workspace/local-tree.js';
import type { WorkspaceManifest } from '../workspace/manifest.js';
import { learnFromHistory } from '../workspace/travel/earlier-credentials.js';
import { publishedValues } from '../workspace/travel/published.js';
import { versionsIn } from '../workspace/travel/versions.js';
import { isReadable, learnFromSaves, learnFromStore, workspaceIn } from './learn-secrets.js';
import { storeFolder } from './location.js';
import { planOf } from './plan/plan-of.js';
import { credentialsOfServers, mayListServers } from './plan/travel.js';
import type { ProjectSite } from './project-site.js';
import { learnFromUnsaved, unsavedFiles, type Worktree } from './unsaved-files.js';

export interface KnownSecrets {
  secrets: ProjectSecrets;
  warnings: string[];
}

/**
 * Who will read what leaves. Only a `clone` has the published commits.
 * An `authority` hears of one effect while its caller waits, so the lasting buckets are not searched for it.
 */
type Reader = 'clone' | 'anyone' | 'authority';

const MIN_PASSWORD_LENGTH = 8;

/** A word may be only a user's name, and is caught by its shape where it stands in an address. */
function passwordsOfRemotes(site: ProjectSite): Secret[] {
  return remotesIn(site.store()).flatMap((row) =>
    splitUrl(withPassword(row))
      .secrets.filter((value) => value.length >= MIN_PASSWORD_LENGTH && !isWordy(value) && !row.url.includes(value))
      .map((value) => ({ value, label: 'password of a remote' })),
  );
}

const nameIn = ({ root }: ProjectSite, folder: string, path: string): string =>
  folder === root ? path : join(folder, path);

/** A push holds no lock, and needs none for these caches: one that is torn is only made again. */
export function contextOf(site: ProjectSite, draft: StoreDraft): BucketContext {
  const cacheFolder = join(storeFolder(site.root), 'cache', site.worktree);
  return { ...bucketContext(site, draft), cacheFolder: existsSync(cacheFolder) ? cacheFolder : null };
}

/** From the files that are meant for credentials: on disk, and in the save and its commit. */
async function fromSettings(
  site: ProjectSite,
  draft: StoreDraft,
  manifest: WorkspaceManifest | null,
  onDisk: Worktree[],
): Promise<{ inFiles: Secret[]; inEnvironment: Secret[]; unread: string[] }> {
  // Asked for together, since each asking lists the whole commit.
  const isWanted = (path: string): boolean => mayListServers(path) || holdsCredentials(path);
  const versions = (manifest && (await site.workspace.versionsOf?.(manifest, isWanted, contextOf(site, draft)))) ?? [];
  const saved = versions
    .filter(({ object }) => draft.objects.size(object) <= MAX_CREDENTIAL_FILE_BYTES)
    .map(({ path, object }) => ({ path, bytes: draft.objects.readAll(object) }));
  const serverLists = saved.filter(({ path }) => mayListServers(path)).map(({ bytes }) => bytes);
  return {
    inFiles: [
      ...onDisk.flatMap(({ secrets }) => secrets),
      ...(await credentialsOfServers(
        onDisk.map(({ folder }) => folder),
        serverLists,
      )),
      ...saved.flatMap(({ path, bytes }) => (holdsCredentials(path) ? secretsInCredentialFile(path, bytes) : [])),
    ],
    inEnvironment: [
      ...onDisk.flatMap(({ plan }) => secretValuesOf(plan, [PASSPHRASE_VARIABLE])),
      ...passwordsOfRemotes(site),
    ],
    unread: onDisk.flatMap(({ folder, unread }) => unread.map((path) => nameIn(site, folder, path))),
  };
}

async function publishedAmong(
  site: ProjectSite,
  draft: StoreDraft,
  manifest: WorkspaceManifest | null,
  values: string[],
): Promise<Set<string>> {
  if (!manifest || values.length === 0) return new Set();
  const context = contextOf(site, draft);
  const { gits } = await localTree({ ...manifest, files: [] }, context);
  const published: string[][] = [];
  for (const { path, commit } of manifest.repositories) {
    const git = gits.get(path);
    if (git && commit) published.push(await publishedValues(git, commit, values, context.cacheFolder));
  }
  return new Set(published.flat());
}

/** A password such as `Acme_Shop` may be made from a name that the project has anyway, such as `acme-shop`. */
function slugsOf(secrets: readonly Secret[]): string[] {
  const values = new Set(secrets.flatMap(({ value, isOneOfMany }) => (!isOneOfMany && isWordy(value) ? value : [])));
  return [...values]
    .flatMap((value) => (isTellingWhenFolded(value) ? slugOf(value) : []))
    .filter((slug) => !values.has(slug));
}

interface Purpose {
  reader: Reader;
  userMemory?: boolean;
  /** Values that the person says are no secret. That lasts, unless this is only a preview. */
  notSecret?: readonly string[];
  isPreview?: boolean;
}

/** All that the store has ever learnt, with whatever is new in its saves, in `save`, on disk and in git. */
export async function knownSecrets(
  site: ProjectSite,
  draft: StoreDraft,
  save: Envelope | undefined,
  { reader, userMemory = false, notSecret = [], isPreview = false }: Purpose,
): Promise<KnownSecrets> {
  const [{ objects }, { root }, timeline] = [draft, site, site.timeline()];
  const head = timeline.readIfSound(timeline.head() ?? '')?.envelope;
  const saves = [save, head?.metadata.id === save?.metadata.id ? undefined : head].filter((one) => one !== undefined);
  const manifest = workspaceIn(site, draft, saves[0]);
  const learnt = new LearntSecrets(storeFolder(root));
  learnt.callHarmless(notSecret, !isPreview);

  // Saves and the ledger are shared, and a new worktree has none of the ignored files that they may quote.
  const onDisk = await Promise.all(
    Array.from(new Set([root, ...worktreeFolders(root)]), async (folder) => ({
      ...secretsOnDisk(folder, site.rules),
      plan: folder === root ? site.plan : (await planOf(folder)).plan,
    })),
  );
  const [allUnsaved, settings, isHistoryRead] = await Promise.all([
    unsavedFiles(site, draft, saves, onDisk),
    fromSettings(site, draft, manifest, onDisk),
    isReadable(() => learnFromHistory(root, learnt)),
  ]);
  learnt.add(settings.inFiles);
  const versions = saves.flatMap((one) => versionsIn(workspaceIn(site, draft, one)));
  // These are searched below, by the same rules and for known values too.
  const inHand = new Set(versions.flatMap(({ path, object }) => (holdsCredentials(path) ? [] : object + path)));
  const isSpared = (object: ObjectId, path = ''): boolean => inHand.has(object + path);
  // These come first for their labels, and the present may be in no store.
  const whole = await learnFromSaves(site, draft, saves, learnt, { isSpared });
  await learnFromStore(site, draft, learnt, { isSpared });
  const unsearched = allUnsaved.flatMap((unsaved) => [
    ...learnFromUnsaved(site, objects, learnt, unsaved).map((path) => nameIn(site, unsaved.folder, path)),
    ...(unsaved.isListed ? [] : [`the ignored files of ${unsaved.folder}`]),
  ]);
  const listener = new Listener();
  if (save && reader !== 'authority') await showLasting(site, draft, save, listener);
  learnt.add(listener.heard);

  const sessions = saves.flatMap((one) => {
    const session = soundManifest(one, site.sessions, objects) as SessionManifest | null;
    return session ? [{ ...session, isSearched: whole.includes(one.metadata.id) }] : [];
  });
  // Without its id, a session could not be resumed.
  const harmless = new Set([...learnt.harmless, ...sessions.map(({ id }) => id)]);
  // The environment's values are not ours to write down, unless saved content holds them anyway.
  const fleeting = new Set(settings.inEnvironment.map(({ value }) => value));
  const keep = (secret: Secret): boolean =>
    secret.certainty !== 'weak' && fleeting.delete(secret.value) && learnt.add([secret]);
  const soFar = new ProjectSecrets([...settings.inEnvironment, ...learnt.all], { root, onFound: keep });
  const { digest } = soFar;
  const findings = new Findings(contextOf(site, draft).cacheFolder);
  const clean = new Set<string>();
  let hasNews = false;
  const inFiles = versions.flatMap(({ path, object }) => {
    const found = findings.of([digest, object, path], () => secretsInFile(path, objects.read(object), soFar));
    if (found.length === 0) clean.add(object + path);
    else if (
      learnt.add(
        found.filter(({ value }) => !fleeting.has(value)),
        path,
      )
    )
      hasNews = true;
    return found;
  });
  findings.remember();
  learnt.write();

  const all = [...settings.inEnvironment, ...learnt.all];
  // Whether a known value is published matters only where a file has it, or where it may be an everyday word.
  const doubted = [
    ...all.filter(
      ({ value, certainty = 'known', isOneOfMany }) => (certainty !== 'known' && !isOneOfMany) || isWord(value),
    ),
    ...inFiles,
  ];
  const values = doubted.flatMap(({ value, phrase }) =>
    reader === 'clone' || isWord(value) ? [value, phrase ?? value] : [],
  );
  const slugs = slugsOf(all);
  const published = await publishedAmong(site, draft, manifest, [...values, ...slugs]);
  const names = new Set([
    ...root.split(sep),
    ...(manifest?.repositories ?? []).flatMap(({ branch }) => branch?.split('/') ?? []),
  ]);
  const secrets = new ProjectSecrets(all, {
    root,
    harmless: new Set([...harmless, ...slugs.filter((slug) => names.has(slug) || published.has(slug))]),
    onFound(secret) {
      if (keep(secret)) learnt.write();
    },
    // What one file has just shown may be in any other.
    clean: hasNews ? undefined : clean,
    searched: new Set(
      sessions.flatMap(({ files, isSearched }) => (isSearched ? files.map(({ object }) => object) : [])),
    ),
    published,
    privateText: await privateMemoryText(await site.shelves(), userMemory),
  });
  const unread = [...settings.unread, ...(isHistoryRead ? [] : ["Part of git's history"])];
  const warnings = unread.map((path) => `${path} could not be read, so its values were not redacted.`);
  if (unsearched.length > 0)
    warnings.push(
      `Not all of ${firstFew(unsearched)} could be searched for secrets, so a value that nothing else marks as one was not redacted.`,
    );
  if (learnt.isUnwritten)
    warnings.push('The store cannot be written, so the secrets learnt now are known only while their sources last.');
  return { secrets, warnings };
}
