// What the receiver's clone already holds is no secret to it. Only commits that the main remote has count.
import { join } from 'node:path';
import { MIB } from '../../model/limits.js';
import { standsAlone, ValueIndex } from '../../secrets/value-index.js';
import { sha256 } from '../../store/blocks.js';
import { readCache, tryWriteCache } from '../../store/cache-file.js';
import { decode } from '../../store/decode.js';
import { readGitObjects } from '../git/blobs.js';
import { mainRemote } from '../git/commits.js';
import { type Git, lineList } from '../git/git.js';
import { GITLINK_MODE, treeEntries } from '../git/trees.js';

const MAX_BLOB_BYTES = 16 * MIB;

/** The lines that leave out of `git rev-list --stdin` what the main remote has. Without its `tips`, the last fetch tells. */
export async function notOnRemote(git: Git, tips?: readonly string[]): Promise<string> {
  const remote = await mainRemote(git);
  const tracked = () => git.lines(['for-each-ref', '--format=%(objectname)', `refs/remotes/${remote?.name}/`]);
  return remote ? lineList((tips ?? (await tracked())).map((tip) => `^${tip}`)) : '';
}

/** The newest commit in this one's history that the main remote has. */
async function lastPublished(git: Git, commit: string, tips?: readonly string[]): Promise<string | null> {
  const excluded = await notOnRemote(git, tips);
  const input = `${commit}\n${excluded}`;
  const history = excluded ? await git.lines(['rev-list', '--boundary', '--stdin'], { input }) : [commit];
  return history.length === 0 ? commit : (history.find((line) => line.startsWith('-'))?.slice(1) ?? null);
}

/** The working tree is far quicker to search than a commit, so it chooses the files that are read from the commit. */
async function heldBy(git: Git, commit: string, values: readonly string[]): Promise<Set<string>> {
  const input = values
    .filter((value) => !/[\0\r\n]/.test(value))
    .map((value) => `${value}\n`)
    .join('');
  const [matching, differing] = await Promise.all([
    input
      ? git.attempt(['grep', '-l', '-z', '-I', '-F', '--no-color', '--no-recurse-submodules', '-f', '-'], { input })
      : null,
    git.fields(['diff-index', '-z', '--name-only', '--no-renames', commit]),
  ]);
  const paths = [...(matching?.stdout.toString().split('\0').slice(0, -1) ?? []), ...differing];
  const entries = [...(await treeEntries(git, commit, paths)).values()].filter(({ mode }) => mode !== GITLINK_MODE);
  const held = new Set<string>();
  const index = new ValueIndex(values);
  await readGitObjects(
    git,
    entries.map(({ oid }) => oid),
    (_oid, _type, size) => {
      if (size > MAX_BLOB_BYTES || held.size === values.length) return null;
      const blocks: Buffer[] = [];
      const end = (): void => {
        const text = decode(Buffer.concat(blocks));
        for (const { value, start, end } of index.occurrences(text))
          if (end - start === value.length && standsAlone(text, start, end)) held.add(value);
      };
      return { write: (bytes) => void blocks.push(bytes), end };
    },
  );
  return held;
}

/** Those of `values` that are in the files of the last published commit before this one. */
export async function publishedValues(
  git: Git,
  commit: string,
  values: readonly string[],
  cacheFolder: string | null,
  tips?: readonly string[],
): Promise<string[]> {
  const wanted = [...new Set(values)].filter(Boolean);
  const published = wanted.length > 0 ? await lastPublished(git, commit, tips) : null;
  if (published === null) return [];
  const file = cacheFolder && join(cacheFolder, `published-${sha256([git.folder]).slice(0, 16)}.json`);
  const cache = file ? readCache<{ commit: string; answers: [string, boolean][] }>(file) : null;
  const answers = new Map(cache?.commit === published ? cache.answers : []);
  const unknown = wanted.filter((value) => !answers.has(sha256([value])));
  if (unknown.length > 0) {
    const held = await heldBy(git, published, unknown);
    for (const value of unknown) answers.set(sha256([value]), held.has(value));
    if (file) tryWriteCache(file, { commit: published, answers: [...answers] });
  }
  return wanted.filter((value) => answers.get(sha256([value])));
}
