// Which of the commits that saves build on no longer read back, and getting them back.
import { join } from 'node:path';
import type { Objects } from '../../model/storage.js';
import { repositoryAt } from '../git/repository.js';
import type { SavedRepository, WorkspaceManifest } from '../manifest.js';
import { BaseStore } from './base-store.js';
import { unreadable } from './read-back.js';

interface Need {
  saveId: string;
  path: string;
  commit: string;
}

type Saves = Iterable<{ saveId: string; manifest: WorkspaceManifest }>;

/** A save from elsewhere, or of a nested repository, has lost nothing by lacking a commit that was never kept here. */
function reliedOn(root: string, { path, kind, commit, carried }: SavedRepository): string[] {
  if (commit === null) return [];
  if (!carried && kind !== 'nested') return [commit];
  return [...new Set([commit, ...(carried?.needs ?? [])])].filter((one) => BaseStore.of(root, path, one).keeps(one));
}

async function placesOf(root: string, needs: readonly Need[]) {
  const places = new Map<string, { bases: BaseStore; path: string; isLong: boolean; needs: Need[] }>();
  for (const need of needs) {
    const { path, commit } = need;
    const bases = BaseStore.of(root, path, commit);
    const place = places.get(bases.folder) ?? { bases, path, isLong: commit.length === 64, needs: [] };
    place.needs.push(need);
    places.set(bases.folder, place);
  }
  return Promise.all(
    Array.from(places.values(), async ({ isLong, ...place }) => {
      const here = repositoryAt(join(root, place.path));
      const format = await here?.git.lookUp(['rev-parse', '--show-object-format']);
      // One with other hashes has taken the place of the repository that was saved.
      const repository = format === (isLong ? 'sha256' : 'sha1') ? here : null;
      return { ...place, repository, commits: [...new Set(place.needs.map(({ commit }) => commit))] };
    }),
  );
}

async function stillLost(root: string, wanted: readonly Need[]): Promise<Need[]> {
  const found: Need[][] = [];
  for (const { bases, repository, needs, commits } of await placesOf(root, wanted)) {
    const reader = await bases.beside(repository);
    const lost = new Set(reader ? await unreadable(reader, commits) : commits);
    found.push(needs.filter(({ commit }) => lost.has(commit)));
  }
  return found.flat();
}

function needsOf(root: string, saves: Saves): Need[] {
  const needs: Need[] = [];
  for (const { saveId, manifest } of saves)
    for (const saved of manifest.repositories)
      for (const commit of reliedOn(root, saved)) needs.push({ saveId, path: saved.path, commit });
  return needs;
}

export const lostBases = (root: string, saves: Saves): Promise<Need[]> => stillLost(root, needsOf(root, saves));

export const faultOf = ({ path, commit }: Need): string =>
  `its base commit ${commit}${path && ` in ${path}`} is damaged or lost`;

/** Gets lost commits back. Git's hashes make them exact, wherever they come from. */
export class BaseMender {
  private readonly tried = new Set<string>();

  private constructor(
    private readonly root: string,
    private readonly needs: readonly Need[],
    private lost: readonly Need[],
  ) {}

  /**
   * Starts with what is left of the store's own files, and with the repositories here. That is for every commit:
   * one that git has fetched again reads back, but only until the next `git gc`.
   */
  static async start(root: string, saves: Saves): Promise<BaseMender> {
    const needs = needsOf(root, saves);
    for (const { bases, repository, commits } of await placesOf(root, needs)) await bases.salvage(repository, commits);
    return new BaseMender(root, needs, await stillLost(root, needs));
  }

  get isDone(): boolean {
    return this.lost.length === 0;
  }

  /** From the commits that travelled with a save. It may be any save: a later commit brings its history. */
  async takeFrom({ repositories }: WorkspaceManifest, objects: Objects): Promise<void> {
    for (const { path, commit, carried } of repositories) {
      const isWanted = this.lost.some((need) => need.path === path && need.commit.length === commit?.length);
      if (!isWanted || !commit || !carried?.object || this.tried.has(path + carried.object)) continue;
      this.tried.add(path + carried.object);
      const pack = { id: carried.object, bytes: objects.read(carried.object), shallow: carried.shallow };
      if (await BaseStore.of(this.root, path, commit).takeIn(repositoryAt(join(this.root, path)), pack))
        this.lost = await stillLost(this.root, this.lost);
    }
  }

  /** Deletes the damaged files of each repository whose commits now all read back. */
  async finish(): Promise<void> {
    for (const { bases, path, repository } of await placesOf(this.root, this.needs))
      if (!this.lost.some((need) => need.path === path)) await bases.tidy(repository);
  }
}
