import type { HookSession } from '../../model/hook.js';
import { Presence } from '../../sessions/presence.js';
import { worktreeFolders } from '../../workspace/git/folders.js';
import { liveFolder } from '../location.js';

/** The other worktrees that the session has been at work in. */
export function otherWorktreesOf(root: string, session: HookSession): { root: string; presence: Presence }[] {
  return worktreeFolders(root)
    .filter((other) => other !== root)
    .map((other) => ({ root: other, presence: new Presence(liveFolder(other)) }))
    .filter(({ presence }) => presence.has('session', session));
}
