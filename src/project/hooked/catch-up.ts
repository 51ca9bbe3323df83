// A session that has stayed open is told at its next prompt what was done in another.
import { catchUpNotice } from '../../continuity/notices.js';
import { tellModel } from '../../model/hook.js';
import { lastSaved } from '../../sessions/tables.js';
import type { Hooked } from './context.js';
import { snapshot } from './snapshot.js';

export function catchUp(hooked: Hooked): Promise<void> {
  const { site, event, reply } = hooked;
  const { agent, id } = event.session;
  return site.run('record', async (draft) => {
    const [timeline, { saveId }] = [site.timeline(), lastSaved(draft, agent, id)];
    const [last, head] = [saveId, timeline.head()].map((one) => timeline.readIfSound(one ?? '')?.envelope);
    if (!last || !head || (last.metadata.id === head.metadata.id && head.metadata.parents.length < 2)) return;
    const [{ changesBetween, conversationIn }, { savesSeenBy, turnsElsewhere }] = await Promise.all([
      import('../brief.js'),
      import('../elsewhere.js'),
    ]);
    const seen = savesSeenBy(site, draft, event.session);
    const elsewhere = turnsElsewhere(site, draft, { agent, seen, own: () => conversationIn(site, draft, last) });
    if (elsewhere.length === 0) return;
    const text = catchUpNotice(elsewhere, await changesBetween(site, draft, last, head));
    tellModel(reply, text);
    await snapshot(hooked, 'load', [{ id: 'notice', text, isCut: false }]);
  });
}
