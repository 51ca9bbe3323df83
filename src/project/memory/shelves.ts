import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { Folder } from '../../memory/folder/folder.js';
import { Mirror, type MirrorLimits } from '../../memory/folder/mirror.js';
import { Freshness } from '../../memory/freshness.js';
import { type NextEntry, Shelf } from '../../memory/shelf.js';
import type { Shelves } from '../../memory/shelves.js';
import { MEMORY_FOLDER, type MemoryScope, type MemorySource } from '../../model/memory.js';
import type { Database } from '../../store/database.js';
import { openStore } from '../../store/open-store.js';
import { gitFoldersAt, worktreeFolders } from '../../workspace/git/folders.js';
import { Git } from '../../workspace/git/git.js';
import { itemIn, moveItemsOut } from '../items/from-memory.js';
import { worktreeName } from '../worktree-names.js';
import { hasUserMemory, localMemoryFolder, USER_SCHEMAS, userMemoryFolder, userStoreFolder } from './places.js';

/** What the shelves need of a project. */
export interface MemorySite {
  root: string;
  /** Null while the project has no store. */
  openedStore(): Database | null;
  timeline(): { head(): string | null };
  onNotice(text: string): void;
}

function projectFolder(root: string, isOwn: boolean): Folder {
  const gitFolder = gitFoldersAt(root)?.gitFolder;
  const ask = async (args: string[], input?: string): Promise<string | null> => {
    const { code, stdout } = await new Git(root, { GIT_LITERAL_PATHSPECS: '0', GIT_NO_LAZY_FETCH: '1' }).attempt(args, {
      input,
    });
    return code === 0 ? stdout.toString() : null;
  };
  const git = gitFolder === undefined ? null : { gitFolder, ask };
  return { key: worktreeName(root), path: join(root, MEMORY_FOLDER), scope: 'project', isOwn, git };
}

export class ProjectShelves implements Shelves {
  readonly freshness: Freshness;
  private project: Mirror | null = null;
  private user: Mirror | null = null;

  constructor(
    private readonly site: MemorySite,
    private readonly limits: MirrorLimits,
  ) {
    this.freshness = new Freshness(site.root);
  }

  async all({ isHurried = false } = {}): Promise<Mirror[]> {
    const scopes = [
      ...(this.site.openedStore() ? ['project' as const] : []),
      ...(hasUserMemory() ? ['user' as const] : []),
    ];
    const mirrors = scopes.map((scope) => this.for(scope));
    for (const mirror of mirrors) await mirror.refresh({ isHurried });
    return mirrors;
  }

  for(scope: MemoryScope): Mirror {
    if (scope === 'user') {
      const folder: Folder = { key: 'user', path: userMemoryFolder(), scope, isOwn: true, git: null };
      if (this.user && !existsSync(this.user.shelf.store.path)) this.close();
      this.user ??= this.mirrorOf(openStore(userStoreFolder(), USER_SCHEMAS, this.limits.patienceMs), () => [folder]);
      return this.user;
    }
    const store = this.site.openedStore();
    if (!store) throw new Error("The project's store is not open.");
    if (this.project?.shelf.store !== store) this.project = this.mirrorOf(store, this.projectFolders(store));
    return this.project;
  }

  source(via: MemorySource['via']): MemorySource {
    return { via, session: null, turn: null, save: this.site.timeline().head() };
  }

  isMemory(entry: NextEntry): boolean {
    return itemIn(entry) === null;
  }

  close(): void {
    this.user?.shelf.store.close();
    this.user = null;
  }

  private projectFolders(store: Database): () => Folder[] {
    const { root } = this.site;
    const local: Folder = {
      key: 'local',
      path: localMemoryFolder(dirname(store.path)),
      scope: 'local',
      isOwn: true,
      git: null,
    };
    const [own, common] = [projectFolder(root, true), gitFoldersAt(root)?.commonFolder];
    return () => {
      const others =
        common && existsSync(join(common, 'worktrees')) ? worktreeFolders(root).filter((top) => top !== root) : [];
      return [own, ...others.map((top) => projectFolder(top, false)), local];
    };
  }

  private mirrorOf(store: Database, folders: () => Folder[]): Mirror {
    const { freshness, site } = this;
    const surroundings = {
      shelf: new Shelf(store),
      freshness,
      source: this.source.bind(this),
      onNotice: site.onNotice,
      sift: moveItemsOut,
    };
    return new Mirror(surroundings, folders, this.limits);
  }
}
