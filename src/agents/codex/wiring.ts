import { existsSync, readFileSync, statSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../model/errors.js';
import type { Wiring, WiringReport } from '../../model/hook.js';
import { SANDBOX_VARIABLE } from '../../model/limits.js';
import { OUR_SERVER } from '../../model/plan.js';
import { badSettings } from '../edited-text.js';
import {
  HOOK_TIMEOUT_SECONDS,
  HookSettings,
  isSharedServerEntry,
  removeEmptyFolders,
  sharedHookCommand,
  sharedServerEntry,
} from '../hook-settings.js';
import { type Fields, fieldsOf } from '../records.js';
import { SettingsFile } from '../settings-file.js';
import { PROJECT_CONFIG } from './config.js';
import { codexHooks, EVENTS, HOOKS_FILE } from './hooks.js';
import { SERVERS_KEY } from './servers.js';
import { TomlFile } from './toml-file.js';
import { approvalsFor, switchedOff } from './trust.js';
import {
  hasUserHooks,
  isBareWorktree,
  isNeededAfter,
  onlyInBareWorktree,
  othersInNeed,
  userHooks,
} from './worktree-hooks.js';

const HURRIED_TIMEOUT_SECONDS = 3;
const SERVER_PATH = [SERVERS_KEY, OUR_SERVER];
const SERVER_ENVIRONMENT = {
  // Codex runs a server outside its sandbox, and calls `save` without asking.
  env: { [SANDBOX_VARIABLE]: '1' },
  // It gives a server hardly any of its environment. These say where sessions and Quicksave's own files are.
  env_vars: ['CODEX_HOME', 'XDG_CONFIG_HOME', 'XDG_CACHE_HOME'],
};

function groupFor(command: string, event: string): Fields {
  const { matcher, heardBy, isHurried } = EVENTS[event] ?? {};
  const hook = {
    type: 'command',
    command,
    timeout: isHurried ? HURRIED_TIMEOUT_SECONDS : HOOK_TIMEOUT_SECONDS,
    // Otherwise Codex cuts the middle out of a long brief. The brief has a budget of its own.
    ...(heardBy === 'both' && { additionalContextLimit: 0 }),
  };
  return { ...(matcher && { matcher }), hooks: [hook] };
}

function groupsFor(launcher: string, wrap = (command: string): string => command): Record<string, Fields> {
  const events = Object.keys(EVENTS);
  return Object.fromEntries(
    events.map((event) => [event, groupFor(wrap(sharedHookCommand(launcher, 'codex', event)), event)]),
  );
}

const hooksIn = (root: string): HookSettings => new HookSettings(new SettingsFile(join(root, HOOKS_FILE)), 'codex');
const configIn = (root: string): TomlFile => new TomlFile(join(root, PROJECT_CONFIG));
const serverIn = (config: TomlFile): unknown => fieldsOf(config.value[SERVERS_KEY])[OUR_SERVER];

function readAsAgent(hooks: HookSettings): HookSettings {
  const { path, value, looseness } = hooks.file;
  const hasMark = existsSync(path) && readFileSync(path, 'utf8').startsWith('\ufeff');
  const flaw = value && (looseness ?? (hasMark ? 'a byte-order mark' : null));
  if (flaw) throw badSettings(path, `has ${flaw}, so Codex ignores all of it, and would run no hook in it`);
  return hooks;
}

/** In a linked worktree, Codex takes the hooks and the trust from the main checkout. */
function decidingCheckout(root: string): string {
  const pointer = join(root, '.git');
  const text = statSync(pointer, { throwIfNoEntry: false })?.isFile() ? readFileSync(pointer, 'utf8') : '';
  return resolve(root, /^gitdir: (.+)[\\/]\.git[\\/]worktrees[\\/][^\\/]+$/.exec(text.trim())?.[1] ?? '');
}

const hooksFor = (root: string, worktree: string): HookSettings =>
  isBareWorktree(root, worktree) ? userHooks() : hooksIn(decidingCheckout(root));

function install(root: string, launcher: string): WiringReport {
  const [hooks, config] = [readAsAgent(hooksIn(root)), configIn(root)];
  hooks.set(groupsFor(launcher));
  const [entry, wanted] = [serverIn(config), sharedServerEntry(launcher)];
  // An entry of that name which is not ours is the user's own way of starting the server.
  if (entry === undefined) config.add(SERVER_PATH, { ...wanted, ...SERVER_ENVIRONMENT });
  else if (isSharedServerEntry(entry) && !isDeepStrictEqual(fieldsOf(entry).args, wanted.args))
    config.replace([...SERVER_PATH, 'args'], wanted.args);
  const changed = [...(hooks.file.write() ? [HOOKS_FILE] : []), ...(config.write() ? [PROJECT_CONFIG] : [])];
  if (!existsSync(join(root, '.git'))) return { changed, warnings: [] };
  try {
    const second = readAsAgent(userHooks());
    second.set(groupsFor(launcher, onlyInBareWorktree));
    isNeededAfter(root, true);
    return { changed: second.file.write() ? [...changed, second.file.path] : changed, warnings: [] };
  } catch (error) {
    return {
      changed,
      warnings: [
        `Codex will not autosave in new worktrees. ${messageOf(error)} Correct it, then run \`quicksave init\`.`,
      ],
    };
  }
}

/** Each file that has entries of ours, with those taken out but not yet written. A broken one that never had any is left alone. */
function withoutOurs(root: string): [string, SettingsFile | TomlFile][] {
  const mentionsUs = (name: string): boolean =>
    existsSync(join(root, name)) && readFileSync(join(root, name), 'utf8').includes('quicksave');
  const hooks = mentionsUs(HOOKS_FILE) ? hooksIn(root) : null;
  const config = mentionsUs(PROJECT_CONFIG) ? configIn(root) : null;
  const files: ReturnType<typeof withoutOurs> = hooks?.removeAll() ? [[HOOKS_FILE, hooks.file]] : [];
  if (!config || !isSharedServerEntry(serverIn(config))) return files;
  config.remove(SERVER_PATH);
  return [...files, [PROJECT_CONFIG, config]];
}

function remove(root: string): string[] {
  const changed = withoutOurs(root).flatMap(([name, file]) => (file.writeOrDelete() ? [name] : []));
  if (changed.length === 0) return changed;
  removeEmptyFolders(root, ['.codex']);
  const second = !isNeededAfter(root, false) && hasUserHooks() ? userHooks() : null;
  return second?.removeAll() && second.file.writeOrDelete() ? [...changed, second.file.path] : changed;
}

/** Codex files a review under the hook's place in its list, which changes when ours go from before it. */
function removalWarnings(root: string): string[] {
  if (!codexHooks.isWired(root)) return [];
  const lists = new Map([[HOOKS_FILE, hooksIn(root)]]);
  if (hasUserHooks() && othersInNeed(root).length === 0) lists.set(userHooks().file.path, userHooks());
  return [...lists].flatMap(([name, hooks]) => {
    const events = hooks.eventsWithLaterHooks().join(', ');
    return events
      ? `Your own hooks for ${events} have moved up in ${name}, so Codex skips them until you trust them again under /hooks.`
      : [];
  });
}

function owned(root: string): string[] {
  try {
    return withoutOurs(root).flatMap(([name, file]) => (file.isBare ? [name] : []));
  } catch {
    // Someone has edited it, and `problems` says what is wrong.
    return [];
  }
}

function problems(root: string, worktree = root): string[] {
  if (isBareWorktree(root, worktree) && !hasUserHooks())
    return ['Codex runs no hook in a worktree that has no .codex folder. Run `quicksave init --agent codex` here.'];
  try {
    const checkout = decidingCheckout(root);
    if (checkout !== root && !codexHooks.isWired(checkout))
      return [
        `Codex takes a worktree's hooks from the main checkout. Run \`quicksave init --agent codex\` in ${checkout} too.`,
      ];
    const hooks = readAsAgent(hooksFor(root, worktree));
    return configIn(root).value && switchedOff(root, hooks);
  } catch (error) {
    return [`${messageOf(error)} Correct it, then run \`quicksave init\`.`];
  }
}

export const codexWiring: Wiring = {
  settingsPath: HOOKS_FILE,
  install,
  remove,
  removalWarnings,
  owned,
  problems,
  gaps: (root, worktree) => hooksFor(root, worktree).gaps(Object.keys(EVENTS), HOOKS_FILE),
  approvals: (root, worktree = root) => approvalsFor(decidingCheckout(root), hooksFor(root, worktree)),
  startHook: (checkout, root) => hooksIn(checkout).startHook(root),
};
