// A password that has been changed since is still in old conversations, and may still open something.
import { join } from 'node:path';
import type { BucketContext } from '../../model/bucket.js';
import type { Secret } from '../../model/secrets.js';
import { MAX_CREDENTIAL_FILE_BYTES, secretsInCredentialFile } from '../../secrets/credential-files.js';
import { distinct } from '../../secrets/known-values.js';
import { holdsCredentials } from '../../secrets/names.js';
import { readCache, tryWriteCache } from '../../store/cache-file.js';
import { readGitObjects } from '../git/blobs.js';
import type { Git } from '../git/git.js';
import { repositoryAt } from '../git/repository.js';
import { objectOf, type WorkspaceManifest } from '../manifest.js';

/** What older commits held has long been published, and is older than any conversation. */
const MOST_COMMITS = 1000;

async function inCommits(git: Git, commits: readonly string[]): Promise<Secret[]> {
  if (commits.length === 0) return [];
  const listing = ['diff-tree', '--stdin', '-r', '-z', '--no-commit-id', '--no-renames', '--diff-filter=MD'];
  const fields = await git.fields(listing, { input: `${commits.join('\n')}\n` });
  const paths = new Map<string, string>();
  for (let at = 0; at + 1 < fields.length; at += 2) {
    const [[mode, , before = ''], path] = [fields[at]?.split(' ') ?? [], fields[at + 1] ?? ''];
    if (mode?.startsWith(':100') && holdsCredentials(path)) paths.set(before, path);
  }
  // A partial clone would fetch the versions that it lacks.
  const isPartial =
    paths.size > 0 && (await git.lookUp(['config', '--get-regexp', String.raw`^remote\..*\.promisor$`])) !== null;
  const found: Secret[][] = [];
  await readGitObjects(git, isPartial ? [] : [...paths.keys()], (oid, _type, size) => {
    const blocks: Buffer[] = [];
    const end = (): void => void found.push(secretsInCredentialFile(paths.get(oid) ?? '', Buffer.concat(blocks)));
    return size > MAX_CREDENTIAL_FILE_BYTES ? null : { write: (bytes) => void blocks.push(bytes), end };
  });
  return found.flat();
}

/** The secrets in the credentials files of all these saves, and in the versions that commits have replaced. Each is read once. */
export async function earlierCredentials(
  saves: readonly string[],
  manifestOf: (save: string) => WorkspaceManifest | null,
  { root, cacheFolder, draft: { objects } }: BucketContext,
): Promise<Secret[]> {
  const file = cacheFolder && join(cacheFolder, 'earlier-credentials.json');
  const cache = (file && readCache<{ seen: string[]; secrets: Secret[] }>(file)) || { seen: [], secrets: [] };
  const seen = new Set(cache.seen);
  const git = repositoryAt(root)?.git;
  const listed = await git?.attempt([
    'rev-list',
    `--max-count=${MOST_COMMITS}`,
    '--ignore-missing',
    '--reflog',
    'HEAD',
  ]);
  const commits = listed?.stdout.toString().split('\n').filter(Boolean) ?? [];
  if ([...saves, ...commits].every((id) => seen.has(id))) return cache.secrets;

  const versions = new Map<string, string>();
  for (const save of saves.filter((id) => !seen.has(id))) {
    const { files = [], local } = manifestOf(save) ?? {};
    for (const { path, content } of [...files, ...(local?.files ?? [])]) {
      const object = content?.type === 'file' && content.size <= MAX_CREDENTIAL_FILE_BYTES && objectOf(content);
      if (object && holdsCredentials(path) && objects.has(object)) versions.set(object, path);
    }
  }
  const secrets = distinct([
    ...cache.secrets,
    ...[...versions].flatMap(([object, path]) => secretsInCredentialFile(path, objects.readAll(object))),
    ...(git
      ? await inCommits(
          git,
          commits.filter((id) => !seen.has(id)),
        )
      : []),
  ]);
  if (file) tryWriteCache(file, { seen: [...saves, ...commits], secrets });
  return secrets;
}
