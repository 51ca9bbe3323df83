import { homedir } from 'node:os';
import { resolve } from 'node:path';
import type { ShellReading } from '../../model/action.js';
import type { CallStart } from '../../model/hook.js';
import { relativeTo } from '../../model/paths.js';
import { wordsOf } from '../../model/text.js';
import { worktreeFolders } from '../../workspace/git/folders.js';
import type { Hooked } from './context.js';
import { saveWhenCalm } from './saving.js';
import { inWorktree } from './site.js';

type Destroys = NonNullable<ShellReading['destroys']>;

/** With these in it, a command may reach paths that it does not name. */
const OPEN_ENDED = /[$`]|\{\}|\b(xargs|clean|stash)\b/;

/** The absolute paths at risk. Of a pattern, that is the folder above its first wildcard. */
function targetsOf({ root, event }: Hooked, call: CallStart, { command, paths }: Destroys): string[] {
  const named = paths.map((path) =>
    resolve(event.folder, path.replace(/^~(?=\/|$)/, homedir()).replace(/[^/]*[*?[{].*/, '')),
  );
  // Git's other commands leave ignored files alone.
  const isUnnamed = paths.length === 0 && !/\bgit\b/.test(command);
  return isUnnamed || OPEN_ENDED.test(call.use?.type === 'shell' ? call.use.command : '') ? [...named, root] : named;
}

/** Saves this worktree with the ignored files at risk, and any other that the command names. */
export async function saveBeforeDestroying(hooked: Hooked, call: CallStart, destroys: Destroys): Promise<void> {
  const targets = targetsOf(hooked, call, destroys);
  const save = (there: Hooked): Promise<void> =>
    saveWhenCalm(there, {
      trigger: 'before-destructive',
      message: `Before: ${wordsOf(destroys.command, 120)}`,
      pin: call.isSubagent ? null : { at: 'call', id: call.id },
      endangered: targets.flatMap(
        (target) => relativeTo(there.root, target) ?? (relativeTo(target, there.root) === null ? [] : ''),
      ),
    });
  const covers = (folder: string, path: string): boolean => relativeTo(folder, path) !== null;
  const isElsewhere = (target: string): boolean => !covers(hooked.root, target) && !covers(target, hooked.root);
  const isGit = /\bgit\b/.test(destroys.command);
  if (isGit || targets.length === 0 || !targets.every(isElsewhere)) await save(hooked);
  for (const root of worktreeFolders(hooked.root).filter((other) => other !== hooked.root)) {
    const isReached = (target: string): boolean =>
      covers(root, target) ? !covers(root, hooked.root) : covers(target, root);
    if (targets.some((target) => target !== hooked.root && isReached(target))) await inWorktree(hooked, root, save);
  }
}
