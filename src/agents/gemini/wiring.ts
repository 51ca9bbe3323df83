import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../model/errors.js';
import type { Wiring } from '../../model/hook.js';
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
import { EVENTS } from './hooks.js';
import { PROJECT_SETTINGS } from './layout.js';
import { approvals, HOOK_NAME, switchedOff } from './trust.js';

const SERVER_PATH = ['mcpServers', OUR_SERVER];

const hooksIn = (root: string): HookSettings =>
  new HookSettings(new SettingsFile(join(root, PROJECT_SETTINGS)), 'gemini');
const serverIn = (file: SettingsFile): unknown => fieldsOf(file.value.mcpServers)[OUR_SERVER];

function groupFor(launcher: string, event: string): Fields {
  const matcher = EVENTS[event]?.matcher;
  const command = sharedHookCommand(launcher, 'gemini', event);
  const hook = { type: 'command', name: HOOK_NAME, command, timeout: HOOK_TIMEOUT_SECONDS * 1000 };
  return { ...(matcher && { matcher }), hooks: [hook] };
}

function install(root: string, launcher: string): ReturnType<Wiring['install']> {
  const hooks = hooksIn(root);
  const { file } = hooks;
  hooks.set(Object.fromEntries(Object.keys(EVENTS).map((event) => [event, groupFor(launcher, event)])));
  const [{ mcpServers = {} }, entry, wanted] = [file.value, serverIn(file), sharedServerEntry(launcher)];
  if (fieldsOf(mcpServers) !== mcpServers) throw badSettings(file.path, 'has an "mcpServers" that is not an object');
  // An entry of that name which is not ours is the user's own way of starting the server.
  if (entry === undefined) file.add(SERVER_PATH, wanted);
  else if (isSharedServerEntry(entry) && !isDeepStrictEqual(fieldsOf(entry).args, wanted.args))
    file.replace([...SERVER_PATH, 'args'], wanted.args);
  return { changed: file.write() ? [PROJECT_SETTINGS] : [], warnings: [] };
}

/** The settings with our entries taken out but not yet written, or null if they have none. */
function withoutOurs(root: string): SettingsFile | null {
  const path = join(root, PROJECT_SETTINGS);
  if (!existsSync(path) || !readFileSync(path, 'utf8').includes('quicksave')) return null;
  const hooks = hooksIn(root);
  const { file } = hooks;
  const hasServer = isSharedServerEntry(serverIn(file));
  if (hasServer) file.remove(SERVER_PATH);
  if (hasServer && Object.keys(fieldsOf(file.value.mcpServers)).length === 0) file.remove(['mcpServers']);
  return hooks.removeAll() || hasServer ? file : null;
}

export const geminiWiring: Wiring = {
  settingsPath: PROJECT_SETTINGS,
  install,
  approvals,
  startHook: (checkout, root) => hooksIn(checkout).startHook(root, { GEMINI_PROJECT_DIR: root }),

  remove(root) {
    if (!withoutOurs(root)?.writeOrDelete()) return [];
    removeEmptyFolders(root, ['.gemini']);
    return [PROJECT_SETTINGS];
  },

  owned(root) {
    try {
      return withoutOurs(root)?.isBare ? [PROJECT_SETTINGS] : [];
    } catch {
      // Someone has edited it, and `problems` says what is wrong.
      return [];
    }
  },

  gaps: (root) => hooksIn(root).gaps(Object.keys(EVENTS), PROJECT_SETTINGS),

  problems(root) {
    try {
      return hooksIn(root).file.value && switchedOff(root);
    } catch (error) {
      return [`${messageOf(error)} Correct it, then run \`quicksave init\`.`];
    }
  },
};
