// A load changes files under whichever agents are open in the folder.
import { loadNotice } from '../continuity/notices.js';
import { QuicksaveError } from '../model/errors.js';
import type { HookSession } from '../model/hook.js';
import { shortId } from '../model/text.js';
import type { LoadRequest, LoadResult } from '../saves/load.js';
import type { ProjectSite } from './project-site.js';

/** One session is taken to be the user's own. Of two, one is at work on something else. */
export function requireOneSessionAtMost(
  open: readonly HookSession[],
  { paths, only, onConflict, dryRun }: LoadRequest,
): string[] {
  if (open.length < 2 || paths.length > 0 || only === 'conversation' || onConflict === 'replace') return [];
  const message = `${open.length} sessions are open in this folder (${open.map(({ id }) => shortId(id)).join(', ')}), and a load would change the files under all of them.`;
  const hint = 'Close the others, restore only some files with --path, or go ahead with --replace.';
  if (dryRun) return [`${message} ${hint}`];
  throw new QuicksaveError('live-sessions', message, `Nothing was changed. ${hint}`);
}

export function tellOpenSessions(site: ProjectSite, open: readonly HookSession[], result: LoadResult): void {
  if (result.dryRun || result.safety === null) return;
  const presence = site.presence();
  for (const session of open) {
    const earlier = presence.takeNotice(session)?.toModel;
    presence.leaveNotice(session, loadNotice(result.save.id, result, session.id, earlier));
    presence.set('rewound', session, result.session !== null && result.session.id !== session.id);
  }
}
