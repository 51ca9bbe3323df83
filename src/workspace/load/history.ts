// This store's copy of an ancestor may be exact, while the other side saw it with files withheld.
import type { Ancestor, LoadContext } from '../../model/bucket.js';
import { joinPath } from '../../model/paths.js';
import type { WorkspaceManifest } from '../manifest.js';

type Context = LoadContext<WorkspaceManifest>;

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

  /** The nearest save that both sides descend from. */
  common(): Ancestor<WorkspaceManifest> | null {
    const ancestor = this.context.commonAncestor();
    return ancestor?.manifest.scope === 'project' ? { ...ancestor, manifest: this.asSeen(ancestor) } : null;
  }

  private asSeen({ id, isCopy, manifest }: Ancestor<WorkspaceManifest>): WorkspaceManifest {
    const withheld = this.saved.missing.filter(({ from }) => !isCopy && this.lineages.get(from)?.has(id));
    const unseen = new Set(withheld.map(({ path }) => path));
    return {
      ...manifest,
      files: manifest.files.filter(({ path }) => !unseen.has(path)),
      repositories: manifest.repositories.map((repository) => ({
        ...repository,
        staged: repository.staged.filter(({ path }) => !unseen.has(joinPath(repository.path, path))),
      })),
    };
  }
}
