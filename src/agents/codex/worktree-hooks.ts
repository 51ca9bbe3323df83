// Codex runs no project's hooks in a worktree that has no .codex folder, as those of `codex --worktree` have not.
// So the user's own settings get a second set, which acts only there, and only for a project that has the first.
import { existsSync, mkdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { readCache } from '../../store/cache-file.js';
import { machineFolder } from '../../store/machine-folder.js';
import { replaceFile } from '../../store/replace-file.js';
import { callsQuicksave } from '../hook-input.js';
import { HookSettings } from '../hook-settings.js';
import { SettingsFile } from '../settings-file.js';
import { codexHooks, HOOKS_FILE } from './hooks.js';
import { codexHome } from './layout.js';

const hooksPath = (): string => join(codexHome(), 'hooks.json');
const listPath = (): string => join(machineFolder(), 'codex-projects.json');

export const userHooks = (): HookSettings => new HookSettings(new SettingsFile(hooksPath()), 'codex');
export const hasUserHooks = (): boolean => callsQuicksave(hooksPath(), 'codex');

export function onlyInBareWorktree(command: string): string {
  const isBare = 'top=$(git rev-parse --show-toplevel 2>/dev/null) && [ -f "$top/.git" ] && [ ! -e "$top/.codex" ]';
  const isSetUp = `grep -qs quicksave "$(git rev-parse --git-common-dir)/../${HOOKS_FILE}"`;
  return `if ${isBare} && ${isSetUp}; then ${command}; else cat >/dev/null; fi`;
}

export const othersInNeed = (root: string): string[] =>
  (readCache<string[]>(listPath()) ?? []).filter((one) => one !== root && codexHooks.isWired(one));

/** Notes whether this checkout needs the second set, and gives whether any does. */
export function isNeededAfter(root: string, isNeededHere: boolean): boolean {
  const all = [...othersInNeed(root), ...(isNeededHere ? [root] : [])];
  if (all.length === 0) rmSync(listPath(), { force: true });
  else {
    mkdirSync(dirname(listPath()), { recursive: true, mode: 0o700 });
    replaceFile(listPath(), JSON.stringify(all.sort()));
  }
  return all.length > 0;
}

export const isBareWorktree = (checkout: string, root: string): boolean =>
  root !== checkout && !existsSync(join(root, '.codex'));
