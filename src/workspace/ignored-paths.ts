import { join } from 'node:path';
import { joinPath } from '../model/paths.js';
import { skipUnreadable, walkFolder } from './capture/walk.js';
import { Disk } from './disk.js';
import type { Git } from './git/git.js';

interface Listing {
  paths: string[];
  unreadableRules: string[];
}

interface Options {
  /** Of a command that changes no file. Its callers share one listing, which is most of the cost in a large tree. */
  draft?: object;
  unreadableRule?(place: string): void;
}

const shared = new WeakMap<object, Map<string, Promise<Listing>>>();

async function ignoredIn(folder: string, git: Git | undefined): Promise<Listing> {
  const listing: Listing = { paths: [], unreadableRules: [] };
  if (git) {
    const listed = await git.fields(['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory']);
    return { ...listing, paths: listed.map((path) => path.replace(/\/$/, '')) };
  }
  walkFolder(new Disk(folder), '', {
    admits: (path) => path !== '.quicksave/state',
    found: (path, what) => void (what === 'ignored' && listing.paths.push(path)),
    guarded: skipUnreadable,
    unreadableRule: (place) => void listing.unreadableRules.push(place),
  });
  return listing;
}

/** The files and folders that the project's rules ignore now. `gits` has each repository, by its path. */
export async function ignoredPaths(
  root: string,
  gits: ReadonlyMap<string, Git>,
  { draft = {}, unreadableRule }: Options = {},
): Promise<string[]> {
  const listings = shared.get(draft) ?? new Map<string, Promise<Listing>>();
  shared.set(draft, listings);
  const found: string[][] = [];
  for (const folder of new Set(['', ...gits.keys()])) {
    const [absolute, git] = [join(root, folder), gits.get(folder)];
    const key = `${git ? 'git' : 'plain'} ${absolute}`;
    const listing = listings.get(key) ?? ignoredIn(absolute, git);
    listings.set(key, listing);
    const { paths, unreadableRules } = await listing;
    for (const place of unreadableRules) unreadableRule?.(place);
    found.push(paths.map((path) => joinPath(folder, path)));
  }
  return found.flat();
}
