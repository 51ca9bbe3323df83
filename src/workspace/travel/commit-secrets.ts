import type { TravelContext } from '../../model/bucket.js';
import type { PathRules } from '../../model/layers.js';
import { MEMORY_FOLDER } from '../../model/memory.js';
import { isWithin, joinPath } from '../../model/paths.js';
import { shortId } from '../../model/text.js';
import { readGitObjects } from '../git/blobs.js';
import type { Repository } from '../git/repository.js';

const NAMED_IN_WARNING = 10;

/** Commits cannot be redacted without changing their ids, so all we can do is say what is in them. */
async function secretsInCommits(
  repository: Repository,
  folder: string,
  revisions: string,
  { secrets, onProgress }: TravelContext,
  rules: PathRules,
): Promise<string[]> {
  const listing = await repository.git.lines(['rev-list', '--objects', '--stdin'], { input: revisions });
  const names = new Map(listing.map((line) => [line.split(' ', 1)[0] ?? '', line.slice(line.indexOf(' ') + 1)]));
  const found = new Set<string>();
  let done = 0;
  await readGitObjects(repository.git, [...names.keys()], (oid, type) => {
    onProgress({ task: 'Checking commits for secrets', done: ++done, total: names.size });
    if (type === 'tree') return null;
    const place = type === 'blob' ? joinPath(folder, names.get(oid) ?? '') : `the message of ${shortId(oid)}`;
    if (
      type === 'blob' &&
      (secrets.isCredentialFile(place) || (rules.layerOf(place) === 'local' && !isWithin(MEMORY_FOLDER, place)))
    ) {
      found.add(place);
      return null;
    }
    const scan = secrets.scanContent(place);
    return {
      write: (bytes) => scan.write(bytes),
      end: () => void (scan.found && found.add(`${place} (${scan.found})`)),
    };
  });
  return [...found];
}

/** Gives warnings about the commits that `revisions` names, as `git rev-list --stdin` reads them. */
export async function checkCommits(
  repository: Repository,
  path: string,
  revisions: string,
  context: TravelContext,
  rules: PathRules,
): Promise<string[]> {
  const places = await secretsInCommits(repository, path, revisions, context, rules);
  const more = places.length > NAMED_IN_WARNING ? `, and ${places.length - NAMED_IN_WARNING} more` : '';
  const warning = `The commits that travel with it hold secrets, and commits cannot be redacted: ${places.slice(0, NAMED_IN_WARNING).join(', ')}${more}. Keep the file or remote private.`;
  return places.length > 0 ? [warning] : [];
}
