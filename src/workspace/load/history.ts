// This store's copy of an ancestor may be exact, while the other side saw it with files withheld.
import type { Ancestor, LoadContext } from '../../model/bucket.js';
import { joinPath } from '../../model/paths.js';
import { sameContent, type WorkspaceManifest } from '../manifest.js';

type Context = LoadContext<WorkspaceManifest>;

function without(manifest: WorkspaceManifest, paths: ReadonlySet<string>): WorkspaceManifest {
  return {
    ...manifest,
    files: manifest.files.filter(({ path }) => !paths.has(path)),
    repositories: manifest.repositories.map((repository) => ({
      ...repository,
      staged: repository.staged.filter(({ path }) => !paths.has(joinPath(repository.path, path))),
    })),
  };
}

/** The saves before the one being loaded, as its maker knew them. */
export class KnownHistory {
  private readonly lineages: Map<string, ReadonlySet<string>>;

  constructor(
    private readonly saved: WorkspaceManifest,
    private readonly context: Context,
  ) {
    const sources = new Set(saved.missing.map(({ from }) => from));
    this.lineages = new Map(Array.from(sources, (from) => [from, context.lineageOf(from)]));
  }

  *ancestors(): Generator<WorkspaceManifest> {
    for (const ancestor of this.context.ancestors()) yield this.asSeen(ancestor);
  }

  save(id: string): WorkspaceManifest | null {
    const ancestor = this.context.saveNamed(id);
    return ancestor && this.asSeen(ancestor);
  }

  /** The nearest save that both sides descend from. */
  common(): Ancestor<WorkspaceManifest> | null {
    const ancestor = this.context.commonAncestor();
    return ancestor?.manifest.scope === 'project' ? { ...ancestor, manifest: this.asSeen(ancestor) } : null;
  }

  /**
   * Where a file was withheld, the other side kept the version that it had before. If it sends that back untouched,
   * it has said nothing about the file.
   */
  withoutStaleCopies(present: WorkspaceManifest): WorkspaceManifest {
    const sources = new Map(this.saved.missing.map(({ path, from }) => [path, this.lineages.get(from)]));
    const here = new Set(present.files.map(({ path }) => path));
    const doubtful = new Map(
      this.saved.files.filter(({ path }) => sources.has(path) && here.has(path)).map((entry) => [entry.path, entry]),
    );
    const stale = new Set<string>();
    for (const { id, manifest } of doubtful.size > 0 ? this.context.ancestors() : []) {
      for (const { path, content } of manifest.files) {
        const sentBack = doubtful.get(path);
        if (sentBack && sources.get(path)?.has(id) && sameContent(sentBack.content, content)) stale.add(path);
      }
    }
    return without(this.saved, stale);
  }

  private asSeen({ id, isCopy, manifest }: Ancestor<WorkspaceManifest>): WorkspaceManifest {
    const withheld = this.saved.missing.filter(({ from }) => !isCopy && this.lineages.get(from)?.has(id));
    return without(manifest, new Set(withheld.map(({ path }) => path)));
  }
}
