import { existsSync, realpathSync, statSync } from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import type { ShellReading } from '../../model/action.js';
import { type CallStart, tellUser } from '../../model/hook.js';
import { expandHome, isWithin, relativeTo } from '../../model/paths.js';
import { type Envelope, IGNORED_AND, type LeftOut } from '../../model/save.js';
import { count, wordsOf } from '../../model/text.js';
import { worktreeFolders } from '../../workspace/git/folders.js';
import type { Hooked } from './context.js';
import { saveWhenCalm } from './saving.js';
import { inWorktree } from './site.js';

type Destroys = NonNullable<ShellReading['destroys']>;

/** With these in it, a command may reach paths that it does not name. */
const OPEN_ENDED = /[$`]|\{\}|\b(xargs|clean|stash|find|rmtree|rmSync)\b/;

/** The project's own path has no links in it, so neither may one that is compared with it. */
function withoutLinks(path: string): string {
  if (existsSync(path)) return realpathSync.native(path);
  return dirname(path) === path ? path : join(withoutLinks(dirname(path)), basename(path));
}

/** The absolute paths at risk. Of a pattern, that is the folder above its first wildcard. */
function targetsOf({ root, event }: Hooked, call: CallStart, { command, paths }: Destroys): string[] {
  const named = paths.map((path) => withoutLinks(resolve(event.folder, expandHome(path).replace(/[^/]*[*?[{].*/, ''))));
  // Git's other commands leave ignored files alone.
  const isUnnamed = paths.length === 0 && !/\bgit\b/.test(command);
  return isUnnamed || OPEN_ENDED.test(call.use?.type === 'shell' ? call.use.command : '') ? [...named, root] : named;
}

function warnOfUnsaved({ root, site, reply }: Hooked, { metadata }: Envelope, endangered: readonly string[]): void {
  const isAtRisk = ({ path, reason }: LeftOut): boolean =>
    endangered.some((folder) => isWithin(folder, path)) &&
    site.rules.layerOf(path) !== 'local' &&
    (reason.startsWith(IGNORED_AND) || Boolean(statSync(join(root, path), { throwIfNoEntry: false })?.isFile()));
  const [first, ...more] = metadata.skipped.filter(isAtRisk);
  if (!first) return;
  const others = more.length > 0 ? `, nor ${count(more.length, 'other path')},` : '';
  tellUser(reply, `Quicksave could not save ${first.path} (${first.reason})${others} before this command.`);
}

/** Saves this worktree with the ignored files at risk, and any other that the command names. */
export async function saveBeforeDestroying(hooked: Hooked, call: CallStart, destroys: Destroys): Promise<void> {
  const targets = targetsOf(hooked, call, destroys);
  const covers = (folder: string, path: string): boolean => relativeTo(folder, path) !== null;
  const save = async (there: Hooked): Promise<void> => {
    const endangered = targets.flatMap(
      (target) => relativeTo(there.root, target) ?? (covers(target, there.root) ? '' : []),
    );
    const saved = await saveWhenCalm(there, {
      trigger: 'before-destructive',
      isUrgent: true,
      message: `Before: ${wordsOf(destroys.command, 120)}`,
      pin: call.isSubagent ? null : { at: 'call', id: call.id },
      endangered,
    });
    if (saved) warnOfUnsaved(there, saved, endangered);
  };
  // Even where every path that it names lies elsewhere, since a `cd` can fail.
  await save(hooked);
  for (const root of worktreeFolders(hooked.root).filter((other) => other !== hooked.root)) {
    const isReached = (target: string): boolean =>
      covers(root, target) ? !covers(root, hooked.root) : covers(target, root);
    if (targets.some((target) => target !== hooked.root && isReached(target))) await inWorktree(hooked, root, save);
  }
}
