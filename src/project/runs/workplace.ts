// The project, as a run's supervisor uses it.

import { fstatSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { AGENTS } from '../../agents/registry.js';
import type { Ledger } from '../../effects/ledger.js';
import type { AgentAdapter } from '../../model/agent.js';
import { QuicksaveError } from '../../model/errors.js';
import type { QueueItem } from '../../model/queue.js';
import type { Envelope } from '../../model/save.js';
import type { Redactor } from '../../model/secrets.js';
import type { Workplace } from '../../runs/workplace.js';
import { autosave } from '../../saves/autosave.js';
import { diffSaves } from '../../saves/inspect.js';
import { agentNamed } from '../../sessions/manifest.js';
import { sha256 } from '../../store/blocks.js';
import { readManifest } from '../../store/manifests.js';
import type { StoreDraft } from '../../store/store-draft.js';
import { isUncommitted, objectOf, type WorkspaceManifest } from '../../workspace/manifest.js';
import { tellRemotes } from '../effects.js';
import { Faults } from '../faults.js';
import { knownSecrets } from '../known-secrets.js';
import { load } from '../load.js';
import { liveFolder } from '../location.js';
import { secretsHere } from '../memory/secrets.js';
import { lookAtPresent } from '../present.js';
import type { ProjectSite } from '../project-site.js';
import { whyUntold } from '../remotes/bulletins/due.js';
import { startAutoPush } from '../remotes/start-auto-push.js';
import { isReport } from '../report/mark.js';
import { checkoutWiring } from '../setup/chosen-agents.js';
import { init } from '../setup/init.js';
import { writeLauncher } from '../setup/launcher.js';
import { programFolder } from '../setup/program.js';

type Session = QueueItem['session'];

/** What Finder, Explorer, Vim and Emacs leave when a person only looks at the files. It is nobody's work. */
const LITTER = /(^|\/)(\.DS_Store|Thumbs\.db|\.[^/]+\.sw[m-p]|\.#[^/]+)$/;

const isHere = (session: Session): boolean =>
  Boolean(session && agentNamed(AGENTS, session.agent)?.findById(session.id));
const headOf = ({ metadata: { summary } }: Envelope): string =>
  `${summary.workspace?.branch} ${summary.workspace?.commit}`;

export class ProjectWorkplace implements Workplace {
  readonly root: string;
  readonly marker: string;
  readonly ledger: Ledger;
  private known: Redactor | null = null;
  private ancestry: { head: string | null; saves: Set<string> } | null = null;

  constructor(private readonly site: ProjectSite) {
    this.root = site.root;
    this.ledger = site.ledger();
    this.marker = sha256([liveFolder(site.root)]).slice(0, 24);
  }

  save(message: string, given: Session = null): Promise<string> {
    const { site } = this;
    const session = isHere(given) ? given?.id : undefined;
    return site.run('write', async (draft) => {
      await autosave(site, draft, { trigger: 'run', message, session }, true);
      startAutoPush(site);
      return site.timeline().resolve();
    });
  }

  changesSince(save: string): Promise<string[] | null> {
    return this.withPresent(async (present, draft) => {
      const earlier = this.site.timeline().readIfSound(save)?.envelope;
      if (!earlier) return null;
      const { files } = await diffSaves(this.site, draft, earlier, present, { patches: false });
      const paths = files.map(({ path }) => path).filter((path) => !this.isNobodysWork(path));
      return [...paths, ...(headOf(earlier) === headOf(present) ? [] : ['HEAD'])];
    });
  }

  async fingerprint(isLeftOut: (path: string) => boolean): Promise<string> {
    const { repositories, files } = await this.uncommittedWork();
    return sha256([
      JSON.stringify([
        repositories.map(({ commit }) => commit),
        files.filter(({ path }) => !isLeftOut(path)).map(({ path, content }) => [path, objectOf(content)]),
      ]),
    ]);
  }

  async isUncommittedWork(path: string): Promise<boolean> {
    return (await this.uncommittedWork()).files.some((file) => file.path === path);
  }

  private uncommittedWork(): Promise<Pick<WorkspaceManifest, 'repositories' | 'files'>> {
    return this.withPresent(async ({ buckets }, { objects }) => {
      const { repositories, files } = readManifest(objects, buckets.workspace?.object ?? '') as WorkspaceManifest;
      const work = files.filter(
        (file) => isUncommitted(file) && file.content?.type !== 'folder' && !this.isNobodysWork(file.path),
      );
      return { repositories, files: work };
    });
  }

  readonly isOwnOutput = (path: string): boolean => {
    const file = statSync(join(this.root, path), { throwIfNoEntry: false });
    const isOpenAs = (fd: number): boolean => fstatSync(fd).ino === file?.ino && fstatSync(fd).dev === file.dev;
    return [1, 2].some(isOpenAs);
  };

  async learnSecrets(): Promise<void> {
    const { site } = this;
    const search = (draft: StoreDraft) => knownSecrets(site, draft, undefined, { reader: 'anyone' });
    this.known = (await site.run('read', search)).secrets;
  }

  secrets(): Redactor {
    return this.known ?? secretsHere(this.site);
  }

  async tellRemotes(): Promise<string | null> {
    return whyUntold(await tellRemotes(this.site)) || null;
  }

  hookFailureSince(at: string): string | null {
    const last = new Faults(this.root).last();
    // Once may be chance, and a save that ran out of time is no failure of the guard.
    const keepsFailing = last && last.count > 1 && last.recoveredAt === null && last.code !== 'out-of-time';
    return keepsFailing && last.at >= at ? last.message : null;
  }

  stopCommand(marker: string): string[] {
    return [process.execPath, join(programFolder(), 'cli.cjs'), 'run', 'stop-marked', marker];
  }

  descends(save: string, ancestor: string): boolean {
    return this.site.timeline().lineage([save]).has(ancestor);
  }

  isRewoundPast(save: string): boolean {
    const timeline = this.site.timeline();
    const head = timeline.head();
    if (this.ancestry?.head !== head) this.ancestry = { head, saves: timeline.lineage(head === null ? [] : [head]) };
    return !this.ancestry.saves.has(save);
  }

  async sessionFor(item: Pick<QueueItem, 'session' | 'save'>, agent: AgentAdapter): Promise<string | null> {
    const session = this.presentFormOf(item);
    if (!session || !isHere(session)) return null;
    if (session.agent === agent.name) return session.id;
    const save = await this.save(`For ${agent.title} to take over`, session);
    try {
      return (
        (await load(this.site, save, { agent: agent.name, only: 'conversation', replace: true })).session?.id ?? null
      );
    } catch (error) {
      if (!(error instanceof QuicksaveError)) throw error;
      this.site.onNotice(`${agent.title} starts without the earlier conversation. ${error.message}`);
      return null;
    }
  }

  async prepare(agent: AgentAdapter): ReturnType<Workplace['prepare']> {
    const { root, site } = this;
    const isWired = checkoutWiring(agent, root) !== null;
    // The hooks of another copy may be unable to open the store as this one has left it.
    if (isWired) writeLauncher();
    else await init(site, [agent.name]);
    const [wiring, checkout] = [await agent.wiring(), checkoutWiring(agent, root) ?? root];
    const obstacles = [...wiring.problems(checkout, root), ...(wiring.approvals?.(checkout) ?? [])];
    const unguarded = `${agent.title} will not run Quicksave's hooks, so nothing of ours records or stops its outside effects.`;
    return {
      notes: [
        ...(isWired ? [] : [`Quicksave's hooks were set up for ${agent.title}, as by \`quicksave init\`.`]),
        ...(wiring.gaps?.(checkout, root) ?? []),
      ],
      obstacle: obstacles.length > 0 ? [unguarded, ...obstacles].join(' ') : null,
    };
  }

  private isNobodysWork(path: string): boolean {
    return LITTER.test(path) || (/\.html?$/i.test(path) && isReport(join(this.root, path)));
  }

  /** A load may have brought the item's conversation under another id, or gone back to before it. */
  private presentFormOf({ session, save }: Pick<QueueItem, 'session' | 'save'>): Session {
    const timeline = this.site.timeline();
    const { saveId = '', session: id } = timeline.lastLoad() ?? {};
    if (
      session &&
      id !== undefined &&
      timeline.readIfSound(saveId)?.envelope.metadata.summary.session?.id === session.id
    )
      return AGENTS.map(({ name }) => ({ agent: name, id })).find(isHere) ?? null;
    return save !== null && this.isRewoundPast(save) ? null : session;
  }

  private withPresent<Result>(use: (present: Envelope, draft: StoreDraft) => Promise<Result>): Promise<Result> {
    const { site } = this;
    return site.run('inspect', async (draft) => use(await lookAtPresent(site, draft), draft));
  }
}
