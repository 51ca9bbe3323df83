// What two lines of work have in common. A save descends from its parents and from its base commit, so that can be
// saves and commits at once:
//
//   c0 ── c1 (both sides pulled it)
//   │     ├──── ours
//   s1 ───┴──── theirs      The merge starts from s1 and c1, which git first merges with each other.
import type { LoadContext } from '../../model/bucket.js';
import { shortId } from '../../model/text.js';
import { type Git, lineList } from '../git/git.js';
import type { KnownHistory } from '../load/history.js';
import { repositoryIn, type WorkspaceManifest } from '../manifest.js';
import { SavedTree } from '../saved-tree.js';
import { fromOutline, type Outlined } from './outlines.js';

type Context = LoadContext<WorkspaceManifest>;

/** By repository. */
type Commits = Map<string, string[]>;

interface Side {
  /** The ids of the saves that it descends from, its own included. */
  lineage: ReadonlySet<string>;
  /** The commits whose changes it has. */
  tips: Commits;
}

/** A save, or a commit of each repository. */
export interface Base extends Side {
  key: string;
  isSave: boolean;
  tree: SavedTree;
  /** Those of the other bases that it descends from. */
  ancestors: Base[];
}

export interface Ancestry {
  /** The best common ancestors. */
  nearest: Base[];
  /** Those, and what is needed to merge them with each other. Ancestors come first. */
  all: Base[];
  digests: Outlined['digests'];
  warnings: string[];
}

/** Each round of crossing merges adds two. Past this, the oldest are merged as if they shared only the empty tree. */
const MOST_BASES = 24;
const MOST_MERGED_TIPS = 8;

class Graph {
  readonly bases = new Map<string, Base>();
  readonly digests: Outlined['digests'] = new Map();
  /** Common saves that had to be passed over, because they are not here. */
  readonly unknown = new Set<string>();
  private readonly manifests = new Map<string, WorkspaceManifest | null>();
  private readonly answers = new Map<string, Promise<string[]>>();
  private outlines: Map<string, () => Outlined> | null = null;

  constructor(
    private readonly saved: SavedTree,
    private readonly incoming: WorkspaceManifest,
    private readonly history: KnownHistory,
    private readonly context: Context,
  ) {}

  async side(manifest: WorkspaceManifest, lineage: ReadonlySet<string>): Promise<Side> {
    // Where both sides had committed, a merge left the other's commits on a side branch, and their changes in the files.
    const mergedIn = [...lineage].flatMap((id) => this.context.parentsOf(id).slice(1)).slice(0, MOST_MERGED_TIPS);
    const manifests = [manifest, ...mergedIn.flatMap((id) => this.manifestOf(id) ?? [])];
    const tips: Commits = new Map();
    for (const [path, git] of this.saved.gits) {
      const commits = manifests.flatMap((one) => repositoryIn(one, path)?.commit ?? []);
      const here = ['rev-list', '--no-walk', '--ignore-missing', ...new Set(commits)];
      tips.set(path, commits.length > 0 ? await this.ask(git, here) : []);
    }
    return { lineage, tips };
  }

  async nearestCommon(a: Side, b: Side): Promise<Base[]> {
    const saves = await this.commonSaves(a, b);
    const found = [...saves];
    for (const base of await this.commonCommits(a, b)) {
      const below = await Promise.all(saves.map((save) => this.isAncestor(base, save)));
      if (!below.includes(true)) found.push(this.remember(base));
    }
    return found;
  }

  async isAncestor(older: Base, newer: Base): Promise<boolean> {
    if (older === newer) return false;
    if (older.isSave) return newer.lineage.has(older.key);
    for (const [path, git] of this.saved.gits) {
      const [commit] = older.tips.get(path) ?? [];
      if (commit && !(await this.mergeBases(git, [commit], newer.tips.get(path) ?? [])).includes(commit)) return false;
    }
    return true;
  }

  ofCommits(tips: Commits): Base {
    const repositories = this.saved.manifest.repositories.map((repository) => {
      const commit = tips.get(repository.path)?.[0] ?? null;
      return { ...repository, commit, staged: [], skipWorktree: [], assumeUnchanged: [] };
    });
    const tree = this.treeOf({ scope: 'project', repositories, files: [], leftOut: [], missing: [] });
    const key = repositories.map(({ commit }) => commit).join();
    return { key, isSave: false, tree, lineage: new Set(), tips, ancestors: [] };
  }

  remember(base: Base): Base {
    if (!this.bases.has(base.key)) this.bases.set(base.key, base);
    return this.bases.get(base.key) ?? base;
  }

  private async commonSaves(a: Side, b: Side): Promise<Base[]> {
    const latestOf = (ids: string[]): string[] => {
      const older = new Set(ids.flatMap((id) => this.context.parentsOf(id)));
      for (const id of older) for (const parent of this.context.parentsOf(id)) older.add(parent);
      return ids.filter((id) => !older.has(id));
    };
    const latest = latestOf([...a.lineage].filter((id) => b.lineage.has(id)));
    const [pending, found] = [new Set(latest), new Map<string, Base>()];
    for (const id of pending) {
      const base = this.bases.get(id) ?? (await this.ofSave(id));
      if (base) found.set(id, base);
      else for (const parent of this.context.parentsOf(id)) pending.add(parent);
      if (!base && latest.includes(id)) this.unknown.add(id);
    }
    return latestOf([...found.keys()])
      .flatMap((id) => found.get(id) ?? [])
      .map((base) => this.remember(base));
  }

  /** Only in the project's own repository does each of several merge bases count. */
  private async commonCommits(a: Side, b: Side): Promise<Base[]> {
    const common: Commits = new Map();
    for (const [path, git] of this.saved.gits)
      common.set(path, await this.mergeBases(git, a.tips.get(path) ?? [], b.tips.get(path) ?? []));
    const own = common.get('') ?? [];
    if (own.length <= 1) return [this.ofCommits(common)];
    return own.map((commit) => this.ofCommits(new Map(common).set('', [commit])));
  }

  private async mergeBases(git: Git, ours: string[], theirs: string[]): Promise<string[]> {
    const found = new Set<string>();
    for (const commit of theirs.length > 0 ? ours : []) {
      const bases = theirs.includes(commit)
        ? [commit]
        : await this.ask(git, ['merge-base', '--all', commit, ...theirs]);
      for (const base of bases) found.add(base);
    }
    return found.size > 1 ? this.ask(git, ['merge-base', '--independent', ...found]) : [...found];
  }

  private ask(git: Git, args: string[]): Promise<string[]> {
    const key = lineList([git.folder, ...args]);
    const answer = this.answers.get(key) ?? git.lookUp(args).then((said) => (said ? said.split('\n') : []));
    this.answers.set(key, answer);
    return answer;
  }

  private async ofSave(id: string): Promise<Base | null> {
    const manifest = this.manifestOf(id);
    if (!manifest) return null;
    const side = await this.side(manifest, this.context.lineageOf(id));
    const isReadable = [...side.tips].every(([path, tips]) => {
      const commit = repositoryIn(manifest, path)?.commit;
      return !commit || tips.includes(commit);
    });
    return isReadable ? { ...side, key: id, isSave: true, tree: this.treeOf(manifest), ancestors: [] } : null;
  }

  private treeOf(manifest: WorkspaceManifest): SavedTree {
    // A safety save has ignored files that no other side has seen.
    const files = manifest.files.filter(({ path, change }) => change !== 'ignored' || this.saved.entries.has(path));
    return new SavedTree({ ...manifest, files }, this.saved.gits, this.context.draft.objects);
  }

  private manifestOf(id: string): WorkspaceManifest | null {
    if (!this.manifests.has(id)) {
      const manifest = id === this.context.saveId ? this.saved.manifest : (this.history.save(id) ?? this.outlineOf(id));
      this.manifests.set(id, manifest?.scope === 'project' ? manifest : null);
    }
    return this.manifests.get(id) ?? null;
  }

  private outlineOf(id: string): WorkspaceManifest | null {
    if (!this.outlines) {
      this.outlines = new Map();
      for (const carrier of [...this.context.copiesHere(), this.incoming])
        for (const outline of carrier.earlier ?? []) this.outlines.set(outline.id, () => fromOutline(outline, carrier));
    }
    const outlined = this.outlines.get(id)?.();
    for (const [file, lines] of outlined?.digests ?? []) this.digests.set(file, lines);
    return outlined?.manifest ?? null;
  }
}

/** `incoming` is the save's manifest as it came, which its outlines are relative to. */
export async function findAncestry(
  saved: SavedTree,
  incoming: WorkspaceManifest,
  present: WorkspaceManifest,
  history: KnownHistory,
  context: Context,
): Promise<Ancestry> {
  const graph = new Graph(saved, incoming, history, context);
  const ours = await graph.side(present, context.ours());
  const theirs = await graph.side(saved.manifest, context.lineageOf(context.saveId));
  const nearest = await graph.nearestCommon(ours, theirs);
  const warnings = Array.from(
    graph.unknown,
    (id) =>
      `Save ${shortId(id)}, which both sides follow, is not on this machine, so the merge started from an earlier one. A change that one side made there and the other took back may have returned.`,
  );
  const groups = [nearest];
  for (const group of groups) {
    for (const [at, base] of group.entries()) {
      for (const other of graph.bases.size < MOST_BASES ? group.slice(at + 1) : []) {
        const [known, common] = [graph.bases.size, await graph.nearestCommon(base, other)];
        if (graph.bases.size > known) groups.push(common);
      }
    }
  }
  const all = [...graph.bases.values()];
  for (const base of all) for (const other of all) if (await graph.isAncestor(other, base)) base.ancestors.push(other);
  const ordered = new Set<Base>();
  const place = (base: Base, path: Base[]): void => {
    for (const ancestor of base.ancestors)
      if (!ordered.has(ancestor) && !path.includes(ancestor)) place(ancestor, [...path, base]);
    ordered.add(base);
  };
  for (const base of all) place(base, []);
  return { nearest, all: [...ordered], digests: graph.digests, warnings };
}
