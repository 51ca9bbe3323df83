// Redacting a commit would change its id, so one that holds a secret or an excluded path leaves only when that is asked for.
import { join } from 'node:path';
import type { TravelContext } from '../../model/bucket.js';
import { QuicksaveError } from '../../model/errors.js';
import type { PathRules } from '../../model/layers.js';
import { MEMORY_FOLDER } from '../../model/memory.js';
import { covers, isWithin, joinPath } from '../../model/paths.js';
import { type Secret, withoutSecrets } from '../../model/secrets.js';
import { firstFew, shortId } from '../../model/text.js';
import { evidenceOf } from '../../secrets/file-scan.js';
import { sha256 } from '../../store/blocks.js';
import { readCache, tryWriteCache } from '../../store/cache-file.js';
import { objectsIn, readGitObjects } from '../git/blobs.js';
import type { Git } from '../git/git.js';
import type { Repository } from '../git/repository.js';
import { type DroppedFiles, droppedFiles, ignoredBlobs } from '../local/purged.js';
import { shieldsInForce } from '../local/reserves.js';
import { rewoundShields, shieldFinder } from '../local/shields.js';
import type { SavedRepository } from '../manifest.js';
import { pathMatcher } from '../path-matcher.js';
import { notOnRemote, publishedValues } from './published.js';

declare const QUICKSAVE_BUILD: string;

interface Place {
  oid: string;
  /** A file's path, or the words for a commit's message. */
  name: string;
  /** Empty for a file of this machine's own settings. */
  secrets: Secret[];
  /** The rule that keeps the file at home, whatever it holds. */
  rule: string | null;
}

/** A refusal of commits that hold no secret. */
export class PurgedFiles extends QuicksaveError {}

const EXCLUDED = 'the plan excludes it';
const PURGED = 'you have purged it from your branches';

/** Each counts even where a load has taken away the rule, or brought back the commit. */
async function homeRules(
  git: Git,
  saved: SavedRepository,
  revisions: string,
  dropped: DroppedFiles | null,
  context: TravelContext,
): Promise<(path: string, oid: string) => string | null> {
  const excludes = pathMatcher(context.plan.paths.exclude);
  const shieldOver = await shieldFinder(await shieldsInForce(context), context);
  const purged = new Set([
    ...(dropped ? [...dropped.takenOut, ...(await ignoredBlobs(git, saved, revisions, context))] : []),
    ...rewoundShields(context).flatMap(({ blobs }) => blobs),
  ]);
  return (path, oid) => {
    if (excludes(path, false) !== null || shieldOver(path, 'excluded') !== null) return EXCLUDED;
    return purged.has(`${oid} ${path}`) ? PURGED : null;
  };
}

async function placesIn(
  git: Git,
  saved: SavedRepository,
  revisions: string,
  dropped: DroppedFiles | null,
  context: TravelContext,
  rules: PathRules,
): Promise<Place[]> {
  const [{ secrets, onProgress, cacheFolder }, { path: folder }] = [context, saved];
  const ruleFor = await homeRules(git, saved, revisions, dropped, context);
  const paths = await objectsIn(git, revisions);
  const places: Place[] = [];
  let done = 0;
  // The same commits go with each push until git has pushed them too.
  const file = cacheFolder && join(cacheFolder, `clean-commits-${sha256([QUICKSAVE_BUILD, folder]).slice(0, 16)}.json`);
  const cache = file ? readCache<{ digest: string; clean: string[] }>(file) : null;
  const { digest } = secrets;
  const clean = new Set(cache?.digest === digest ? cache.clean : []);
  const keyOf = (oid: string): string => `${oid} ${paths.get(oid)}`;
  const unread = [...paths].flatMap(([oid, path]) =>
    clean.has(keyOf(oid)) && !(path && ruleFor(joinPath(folder, path), oid)) ? [] : oid,
  );
  await readGitObjects(git, unread, (oid, type, size) => {
    onProgress({ task: 'Checking commits for secrets', done: ++done, total: unread.length });
    if (type === 'tree') return null;
    const name = type === 'blob' ? joinPath(folder, paths.get(oid) ?? '') : `the message of ${shortId(oid)}`;
    const isLocal = type === 'blob' && rules.layerOf(name) === 'local' && !isWithin(MEMORY_FOLDER, name);
    const rule = type === 'blob' && size > 0 ? ruleFor(name, oid) : null;
    const scan = secrets.scanContent(name);
    const end = (): void => {
      const found = scan.end();
      if (found.length > 0 || isLocal || rule) places.push({ oid, name, secrets: found, rule });
    };
    return { write: scan.write, end };
  });
  const unclean = new Set(places.map(({ oid }) => oid));
  if (file && unread.length > unclean.size)
    tryWriteCache(file, { digest, clean: [...paths.keys()].filter((oid) => !unclean.has(oid)).map(keyOf) });
  return places;
}

function listOf(places: readonly Place[], { secrets: filter }: TravelContext): string {
  const nameOf = ({ name, secrets: [first], rule }: Place): string =>
    rule ? `${name} (${rule})` : first ? `${name} (${first.label})` : name;
  return withoutSecrets(firstFew([...new Set(places.map(nameOf))]), filter);
}

function kindsIn(places: readonly Place[]): string {
  const kinds = new Set(
    places.map(({ rule }) => (rule ? `${rule === PURGED ? 'purged' : 'excluded'} files` : 'secrets')),
  );
  return [...kinds].join(' and ');
}

/** Git's state does not show why a commit was dropped, so the person is told what goes with it. */
function droppedNotes(paths: string[], { secrets, saveId }: TravelContext): string[] {
  if (paths.length === 0) return [];
  return [
    `Save ${shortId(saveId)} builds on commits that are on none of your branches. They travel as they were, with files that you no longer have in git: ${withoutSecrets(firstFew(paths), secrets)}.`,
  ];
}

/**
 * Checks the commits that `revisions` names, as `git rev-list --stdin` reads them, with the newest first.
 * Refuses those with a secret or an excluded file that the main remote lacks, and gives warnings about the rest.
 * `tips` are that remote's, where they are known.
 */
export async function checkCommits(
  { git }: Repository,
  saved: SavedRepository,
  revisions: string,
  context: TravelContext,
  rules: PathRules,
  tips?: readonly string[],
): Promise<string[]> {
  const dropped = await droppedFiles(git, saved, revisions);
  const found = await placesIn(git, saved, revisions, dropped, context, rules);
  const notes = droppedNotes(dropped?.abandoned ?? [], context);
  if (found.length === 0) return notes;
  const values = found.flatMap(({ secrets }) => secrets.map(evidenceOf));
  const published = new Set(
    await publishedValues(git, revisions.split('\n', 1).join(), values, context.cacheFolder, tips),
  );
  const places = found.flatMap((place) => {
    const secrets = place.secrets.filter((secret) => !published.has(evidenceOf(secret)));
    return secrets.length > 0 || place.secrets.length === 0 || place.rule ? [{ ...place, secrets }] : [];
  });
  const unpushed = await objectsIn(git, revisions + (await notOnRemote(git, tips)));
  const included = new Set(context.include);
  const unasked = places.filter(
    ({ oid, name, secrets, rule }) => (secrets.length > 0 || rule) && unpushed.has(oid) && !covers(included, name),
  );
  if (unasked.length > 0 && !context.includeCommits) {
    const isOnlyPurged = unasked.every(({ rule, secrets }) => rule === PURGED && secrets.length === 0);
    const refusal = new (isOnlyPurged ? PurgedFiles : QuicksaveError)(
      'secret',
      `Commits that you have not pushed hold ${kindsIn(unasked)}, and a commit cannot be redacted: ${listOf(unasked, context)}.`,
      `${unasked.every(({ rule }) => rule === PURGED) ? 'Save the work again on a commit without them' : 'Take them out of those commits (`git reset --soft` to before them keeps the work)'}, or add --include-commits to send them as they are.`,
    );
    if (context.isPreview) return [`This would be refused. ${refusal.message} ${refusal.hint}`];
    throw refusal;
  }
  if (places.length === 0) return notes;
  return [
    ...notes,
    `The commits that travel with it hold ${kindsIn(places)}, and commits cannot be redacted: ${listOf(places, context)}. Keep the file or remote private.`,
  ];
}
