import type { SavedConversation } from '../../sessions/views/source.js';
import { turnPage } from '../../sessions/views/turn-page.js';
import { usageSeries } from '../../sessions/views/usage.js';
import type { StoreDraft } from '../../store/store-draft.js';
import { nearestAncestors } from '../history.js';
import type { ProjectSite } from '../project-site.js';
import { sessionIn } from '../sessions/saved.js';
import type { Browse } from './api.js';
import { cardPage, requireLimit } from './cards.js';
import { changesOf } from './changes.js';

export function browserOn(site: ProjectSite): Browse {
  const reading = <Result>(use: (draft: StoreDraft) => Result | Promise<Result>): Promise<Result> =>
    site.run('read', async (draft) => use(draft), { isAboutMemory: true });
  const conversationOf = (name: string, { objects }: StoreDraft): SavedConversation | null => {
    const { envelope } = site.timeline().get(name);
    const saved = sessionIn(site, objects, envelope);
    return saved && { ...saved, savedAt: envelope.timestamp };
  };
  return {
    revision: () =>
      reading((draft) => {
        const counts = draft.get('SELECT data_version AS others, total_changes() AS own FROM pragma_data_version');
        return `${site.store().path} ${JSON.stringify(counts)}`;
      }),
    cards: (query = {}) => reading((draft) => cardPage(site, draft, query)),
    turns: (save, { before = Number.POSITIVE_INFINITY, limit = 20 } = {}) =>
      reading((draft) => {
        requireLimit(limit, 500);
        const saved = conversationOf(save, draft);
        return saved ? turnPage(saved, draft, before, limit) : { turns: [], boundaries: [], isLastTurnAhead: false };
      }),
    usage: (save) =>
      reading((draft) => {
        const saved = conversationOf(save, draft);
        return saved ? usageSeries(saved, draft) : { points: [], compactions: [], isEstimate: false };
      }),
    changes: (save, against) =>
      reading(async (draft) => {
        const timeline = site.timeline();
        const { envelope } = timeline.get(save);
        const [parent = null] = nearestAncestors(timeline, envelope.metadata, (id) => timeline.has(id));
        const name = against === undefined ? parent : against;
        const older = name === null ? null : timeline.get(name).envelope;
        return { against: older?.metadata.id ?? null, files: await changesOf(site, draft, envelope, older) };
      }),
  };
}
