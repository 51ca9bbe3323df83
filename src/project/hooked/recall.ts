import { resolve } from 'node:path';
import { recalledText } from '../../continuity/recalled.js';
import { OUR_TEXT, tellModel } from '../../model/hook.js';
import { relativeTo } from '../../model/paths.js';
import { filesInPlay } from '../../sessions/in-play.js';
import type { Hooked } from './context.js';
import { snapshot } from './snapshot.js';

export function recallForPrompt(hooked: Hooked, prompt: string): Promise<void> {
  const { site, root, event, reply } = hooked;
  return site.run('record', async (draft) => {
    const hurried = await site.recaller(event.session, { isHurried: true });
    if (!hurried) return;
    const files = filesInPlay(draft, event.session).flatMap(
      (path) => relativeTo(root, resolve(event.folder, path)) ?? [],
    );
    const queries = [{ text: prompt, files }];
    let recalled = hurried(queries);
    // Not every file of a large folder has been checked, but those that are about to be quoted must be.
    const mirrors = recalled.length > 0 ? await (await site.shelves()).all({ isHurried: true }) : [];
    if (recalled.some(({ id }) => mirrors.some((mirror) => mirror.isEdited(id))))
      recalled = (await site.recaller(event.session))?.(queries) ?? [];
    const { text, ids } = recalledText(recalled, site.plan.budgets.recall);
    if (ids.length === 0) return;
    tellModel(reply, `${OUR_TEXT} ${text}`);
    await snapshot(hooked, 'prompt', [{ id: 'memory', text, isCut: false, memoryIds: ids }]);
  });
}
