import { addEntry, compose } from '../../memory/add.js';
import { defaultExpiry } from '../../memory/freshness.js';
import { mine, settle } from '../../memory/mining/mine.js';
import type { PastTurn, Proposal } from '../../memory/mining/proposal.js';
import { Shelf } from '../../memory/shelf.js';
import { QuicksaveError } from '../../model/errors.js';
import type { Memory } from '../../model/memory.js';
import { SessionCatalog } from '../../sessions/catalog.js';
import type { StoreDraft } from '../../store/store-draft.js';
import { worktreeFolders } from '../../workspace/git/folders.js';
import type { ProjectSite } from '../project-site.js';
import { SESSION_FORMATS } from '../sessions/formats.js';
import { withShelves } from './access.js';
import { describe } from './read.js';
import { secretFinder } from './secrets.js';

const MOST_SESSIONS = 200;

function proposalsIn(site: ProjectSite, draft: StoreDraft): Proposal[] {
  const catalog = new SessionCatalog(SESSION_FORMATS, [...new Set([site.root, ...worktreeFolders(site.root)])], draft);
  const turns: PastTurn[] = [];
  for (const { agent, id, turns: own } of catalog.histories(MOST_SESSIONS))
    for (const turn of own) turns.push({ ...turn, reply: '', session: { agent, id } });
  const secretIn = secretFinder(site);
  return mine(new Shelf(site.store()), turns).filter(
    ({ body, evidence }) => secretIn([body, ...evidence.map(({ text }) => text)].join('\n')) === undefined,
  );
}

export function review(site: ProjectSite): Promise<Proposal[]> {
  return withShelves(site, async (_, draft) => proposalsIn(site, draft));
}

function chosen(proposals: Proposal[], ids: readonly string[]): Proposal[] {
  const named = ids.map((id) => {
    const [proposal, other] = proposals.filter((one) => id.length >= 4 && one.id.startsWith(id.toLowerCase()));
    if (proposal && !other) return proposal;
    const message = other ? `More than one proposal starts with "${id}".` : `There is no open proposal "${id}".`;
    throw new QuicksaveError('not-found', message, 'Nothing was changed. Run `quicksave memory review` to list them.');
  });
  return [...new Set(named)];
}

export function accept(site: ProjectSite, ids: readonly string[]): Promise<Memory[]> {
  return withShelves(
    site,
    async (shelves, draft) => {
      const [proposals, mirror] = [chosen(proposalsIn(site, draft), ids), shelves.for('project')];
      const entries = await mirror.change((shelf) =>
        proposals.map((proposal) => {
          const { id, title, type, body, evidence, kind } = proposal;
          const { session = null, turn = null } = evidence.at(-1) ?? {};
          const source = { ...shelves.source('review'), session, turn };
          const rest = {
            scope: 'project',
            expires: defaultExpiry(type, []),
            files: [],
            tags: [],
            createdAt: new Date().toISOString(),
          } as const;
          settle(shelf, proposal, 'accepted');
          return addEntry(
            shelf,
            compose(
              { id, title: kind === 'correction' ? null : title, type, body, source, ...rest },
              shelves.freshness,
            ),
            [],
          ).entry;
        }),
      );
      return entries.map((entry) => describe(shelves, mirror, entry));
    },
    { needsStore: true },
  );
}

export function dismiss(site: ProjectSite, ids: readonly string[]): Promise<Proposal[]> {
  return withShelves(
    site,
    async (shelves, draft) => {
      const proposals = chosen(proposalsIn(site, draft), ids);
      await shelves.for('project').change((shelf) => proposals.map((proposal) => settle(shelf, proposal, 'dismissed')));
      return proposals;
    },
    { needsStore: true },
  );
}
