// The one set of secrets that must be kept out of whatever leaves this machine, and all that it is learnt from.
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { PASSPHRASE_VARIABLE } from '../keys/passphrase.js';
import { privateMemoryText } from '../memory/travel/private-text.js';
import type { BucketContext } from '../model/bucket.js';
import type { Envelope } from '../model/save.js';
import { type Secret, secretsInFile } from '../model/secrets.js';
import type { Objects } from '../model/storage.js';
import { secretValuesOf } from '../plan/secret-values.js';
import { soundManifest } from '../saves/capture.js';
import { bucketContext } from '../saves/site.js';
import { showState } from '../saves/travel.js';
import { MAX_CREDENTIAL_FILE_BYTES, secretsInCredentialFile, secretsOnDisk } from '../secrets/credential-files.js';
import { ProjectSecrets } from '../secrets/filter.js';
import { Findings, Listener } from '../secrets/findings.js';
import { holdsCredentials } from '../secrets/names.js';
import { isWord, isWordy } from '../secrets/values.js';
import { secretsInSession } from '../sessions/learn-secrets.js';
import type { StoreDraft } from '../store/store-draft.js';
import { splitUrl, withPassword } from '../sync/address.js';
import { remotesIn } from '../sync/tables.js';
import { worktreeFolders } from '../workspace/git/folders.js';
import { localTree } from '../workspace/local-tree.js';
import type { WorkspaceManifest } from '../workspace/manifest.js';
import { earlierCredentials } from '../workspace/travel/earlier-credentials.js';
import { publishedValues } from '../workspace/travel/published.js';
import { versionsIn } from '../workspace/travel/versions.js';
import { storeFolder } from './location.js';
import { planOf } from './plan/plan-of.js';
import { credentialsOfServers, mayListServers } from './plan/travel.js';
import type { ProjectSite } from './project-site.js';
import { sessionIn } from './sessions/saved.js';

export interface KnownSecrets {
  secrets: ProjectSecrets;
  warnings: string[];
}

/**
 * Who will read what leaves. Only a `clone` has the published commits.
 * An `authority` hears of one effect while its caller waits, so the lasting buckets are not searched for it.
 */
export type Reader = 'clone' | 'anyone' | 'authority';

const MIN_PASSWORD_LENGTH = 8;
const MAX_SETTINGS_BYTES = 256 * 1024;

/** A word may be only a user's name, and is caught by its shape where it stands in an address. */
function passwordsOfRemotes(site: ProjectSite): Secret[] {
  return remotesIn(site.store()).flatMap((row) =>
    splitUrl(withPassword(row))
      .secrets.filter((value) => value.length >= MIN_PASSWORD_LENGTH && !isWordy(value) && !row.url.includes(value))
      .map((value) => ({ value, label: 'password of a remote' })),
  );
}

/** A push holds no lock, and needs none for these caches: one that is torn is only made again. */
export function contextOf(site: ProjectSite, draft: StoreDraft): BucketContext {
  const cacheFolder = join(storeFolder(site.root), 'cache', site.worktree);
  return { ...bucketContext(site, draft), cacheFolder: existsSync(cacheFolder) ? cacheFolder : null };
}

function workspaceIn(site: ProjectSite, { objects }: StoreDraft, save: Envelope | undefined): WorkspaceManifest | null {
  return soundManifest(save, site.workspace, objects) as WorkspaceManifest | null;
}

/** From the files that are meant for credentials: on disk, in the save and its commit, and as they were earlier. */
async function fromSettings(
  site: ProjectSite,
  draft: StoreDraft,
  manifest: WorkspaceManifest | null,
): Promise<{ found: Secret[]; unread: string[] }> {
  const [context, timeline] = [contextOf(site, draft), site.timeline()];
  // Asked for together, since each asking lists the whole commit.
  const isWanted = (path: string): boolean => mayListServers(path) || holdsCredentials(path);
  const [versions, earlier] = await Promise.all([
    (manifest && site.workspace.versionsOf?.(manifest, isWanted, context)) ?? [],
    earlierCredentials(timeline.ids(), (id) => workspaceIn(site, draft, timeline.readIfSound(id)?.envelope), context),
  ]);
  const saved = versions
    .filter(({ object }) => draft.objects.size(object) <= MAX_CREDENTIAL_FILE_BYTES)
    .map(({ path, object }) => ({ path, bytes: draft.objects.readAll(object) }));
  // Saves and the ledger are shared, and a new worktree has none of the ignored files that they may quote.
  const others = worktreeFolders(site.root).filter((folder) => folder !== site.root);
  const onDisk = [site.root, ...others].map((folder) => ({ folder, ...secretsOnDisk(folder) }));
  const plans = [site.plan, ...(await Promise.all(others.map(planOf))).map(({ plan }) => plan)];
  const serverLists = saved.filter(({ path }) => mayListServers(path)).map(({ bytes }) => bytes);
  return {
    found: [
      ...onDisk.flatMap(({ secrets }) => secrets),
      ...plans.flatMap((plan) => secretValuesOf(plan, [PASSPHRASE_VARIABLE])),
      ...passwordsOfRemotes(site),
      ...(await credentialsOfServers([site.root, ...others], serverLists)),
      ...saved.flatMap(({ path, bytes }) => (holdsCredentials(path) ? secretsInCredentialFile(path, bytes) : [])),
      ...earlier,
    ],
    unread: onDisk.flatMap(({ folder, unread }) =>
      unread.map((path) => (folder === site.root ? path : join(folder, path))),
    ),
  };
}

/** A project ignores `database.yml` or `local_settings.py` for the passwords in it. */
function inIgnoredFiles(manifest: WorkspaceManifest | null, objects: Objects, findings: Findings): Secret[] {
  const rules = new ProjectSecrets([]);
  return (manifest?.local?.files ?? []).flatMap(({ path, content }) =>
    content.type === 'file' && content.size <= MAX_SETTINGS_BYTES
      ? findings.of([content.object, path], () => secretsInFile(path, objects.read(content.object), rules))
      : [],
  );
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

/** Learns from `save` and from the head, since what is known now must be kept out of an older save too. */
export async function knownSecrets(
  site: ProjectSite,
  draft: StoreDraft,
  save: Envelope | undefined,
  { reader, userMemory = false }: { reader: Reader; userMemory?: boolean },
): Promise<KnownSecrets> {
  const { objects } = draft;
  const timeline = site.timeline();
  const head = timeline.readIfSound(timeline.head() ?? '')?.envelope;
  const saves = [save, head?.metadata.id === save?.metadata.id ? undefined : head].filter((one) => one !== undefined);
  const manifest = workspaceIn(site, draft, saves[0]);
  const findings = new Findings(contextOf(site, draft).cacheFolder);
  const { found: settings, unread } = await fromSettings(site, draft, manifest);

  const listener = new Listener();
  const others = site.buckets.filter((bucket) => bucket !== site.workspace && bucket !== site.sessions);
  if (save && reader !== 'authority') await showState(site, draft, save, others, listener);
  const [learnt, searched] = [[settings, listener.heard], new Set<string>()];
  for (const one of saves) {
    const session = soundManifest(one, site.sessions, objects) ? sessionIn(site, objects, one) : null;
    if (session) learnt.push(await secretsInSession(session.agent, session.manifest, objects, findings));
    for (const { object } of session?.manifest.files ?? []) searched.add(object);
  }
  learnt.push(saves.flatMap((one) => inIgnoredFiles(workspaceIn(site, draft, one), objects, findings)));
  const { root } = site;
  const soFar = new ProjectSecrets(learnt.flat(), { root });
  const { digest } = soFar;
  const versions = saves.flatMap((one) => versionsIn(workspaceIn(site, draft, one)));
  const inFiles = versions.flatMap(({ path, object }) =>
    findings.of([digest, object, path], () => secretsInFile(path, objects.read(object), soFar)),
  );
  findings.remember();

  // Whether a known value is published matters only where a file has it, or where it may be an everyday word.
  const doubted = [
    ...learnt.flat().filter(({ value, certainty = 'known' }) => certainty !== 'known' || isWord(value)),
    ...inFiles,
  ];
  const values = doubted.flatMap(({ value, phrase }) =>
    reader === 'clone' || isWord(value) ? [value, phrase ?? value] : [],
  );
  const secrets = new ProjectSecrets([...learnt.flat(), ...inFiles], {
    root,
    searched,
    published: await publishedAmong(site, draft, manifest, values),
    privateText: await privateMemoryText(await site.shelves(), userMemory),
  });
  return { secrets, warnings: unread.map((path) => `${path} could not be read, so its values were not redacted.`) };
}
