// Keeps our wiring out of `git status`, through ignore files that are never committed.

import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import { HOOK_DIALECTS } from '../../agents/hook-registry.js';
import { AGENTS } from '../../agents/registry.js';
import type { Wiring } from '../../model/hook.js';
import { below, isWithin } from '../../model/paths.js';
import { gitFoldersAt, worktreeFolders } from '../../workspace/git/folders.js';
import { ruleUntilEdited } from '../../workspace/until-edited.js';
import { ownedSkill, skillsFolderOf } from './skill.js';

const [START, END] = ['# Added by quicksave init', '# End of quicksave init'];
const OUR_BLOCK = new RegExp(`^${START}\\r?\\n[^]*?^${END}(\\r?\\n|$)`, 'm');

// Patterns are bytes to git, and Latin-1 gives every byte back.
function textOf(file: string): string {
  return existsSync(file) ? readFileSync(file, 'latin1') : '';
}

/** `name` is the project's `path` as seen from `folder`. */
function ruleFor(folder: string, name: string, path: string): string {
  return AGENTS.some(({ sharedSettings }) => sharedSettings?.includes(path))
    ? ruleUntilEdited(folder, name)
    : `/${name}`;
}

/** Makes our block hold exactly these rules. Gives the file if that changed it. */
function setBlock(file: string, rules: readonly string[]): string[] {
  const before = textOf(file);
  const block = rules.length === 0 ? '' : [START, ...rules, END, ''].join('\n');
  const gap = block === '' || before === '' || before.endsWith('\n') ? '' : '\n';
  const after = OUR_BLOCK.test(before) ? before.replace(OUR_BLOCK, block) : before + gap + block;
  if (after === before) return [];
  mkdirSync(dirname(file), { recursive: true });
  if (after === '') rmSync(file);
  else writeFileSync(file, after, 'latin1');
  return [file];
}

export function setExcludes(root: string, paths: readonly string[]): string[] {
  const folders = gitFoldersAt(root);
  const checkoutWith = (path: string): string =>
    [root, ...worktreeFolders(root)].find((one) => existsSync(join(one, path))) ?? root;
  const rules = paths.map((path) => ruleFor(checkoutWith(path), path, path));
  return folders ? setBlock(join(folders.commonFolder, 'info', 'exclude'), rules) : [];
}

function setIgnoresIn(root: string, folder: string, paths: readonly string[]): string[] {
  const file = join(root, folder, '.gitignore');
  const inside = paths.filter((path) => isWithin(folder, path));
  const isOurs = inside.length > 0 && textOf(file).replace(OUR_BLOCK, '') === '';
  return setBlock(file, [
    ...inside.map((path) => ruleFor(join(root, folder), below(folder, path), path)),
    ...(isOurs ? ['/.gitignore'] : []),
  ]);
}

/** A plain folder may become a repository, and be committed whole. So it gets ignore files beside the agent's settings and skills. */
export function setIgnoresBeside(root: string, wiring: Wiring, paths: readonly string[]): string[] {
  const folders = new Set([wiring.settingsPath, skillsFolderOf(wiring)].map((path) => posix.dirname(path)));
  const { ignoresIn } = wiring;
  if (ignoresIn) folders.add(ignoresIn);
  const isObeyed = (folder: string): boolean =>
    ignoresIn !== undefined && folder === posix.dirname(wiring.settingsPath);
  return [...folders].flatMap((folder) => setIgnoresIn(root, folder, isObeyed(folder) ? [] : paths));
}

/** Has git ignore exactly the files that are wholly ours. One that a person has since added to is theirs to commit and save. */
export async function excludeWiring(root: string): Promise<string[]> {
  const checkouts = [...new Set([root, ...worktreeFolders(root)])];
  const [owned, changed]: [string[], string[]] = [[], []];
  for (const agent of AGENTS) {
    const wired = checkouts.filter((folder) =>
      HOOK_DIALECTS.some((one) => one.agent === agent.name && one.isWired(folder)),
    );
    if (wired.length === 0) continue;
    const wiring = await agent.wiring();
    // One list serves every worktree, so a file must be wholly ours in all of them.
    const lists = wired.map((folder) => [...wiring.owned(folder), ...ownedSkill(folder, wiring)]);
    const paths = (lists[0] ?? []).filter((path) => lists.every((list) => list.includes(path)));
    owned.push(...paths);
    if (!gitFoldersAt(root)) changed.push(...setIgnoresBeside(root, wiring, paths));
  }
  return [...changed, ...setExcludes(root, [...new Set(owned)])];
}
