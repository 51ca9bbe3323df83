import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import SLASH_COMMAND from '../../../plugin/commands/quicksave.md';
import { messageOf } from '../../model/errors.js';
import type { Wiring, WiringReport } from '../../model/hook.js';
import { shellCommand } from '../../model/text.js';
import { badSettings } from '../edited-text.js';
import { HOOK_TIMEOUT_SECONDS, HookSettings, removeEmptyFolders } from '../hook-settings.js';
import { type Fields, fieldsOf } from '../records.js';
import { SettingsFile } from '../settings-file.js';
import { authorOf, keptByInit, keptByUninstall } from '../stamped-file.js';
import { EVENTS, LOCAL_SETTINGS } from './hooks.js';
import { configFolder } from './layout.js';
import { addMod, removeMod } from './mod.js';
import { ownServer } from './own-server.js';

const COMMAND_FILE = '.claude/commands/quicksave.md';
const LAUNCHER_GONE = JSON.stringify({
  systemMessage: 'Quicksave is not saving: its launcher is gone. Run quicksave init in this project.',
});

/** A shell that cannot find a script may exit 2, which means "block this call", and unread input breaks the agent's pipe. */
function commandFor(launcher: string, event: string): string {
  const path = shellCommand(launcher.replaceAll('\\', '/'));
  const otherwise = event === 'SessionStart' ? `; ${shellCommand('echo', LAUNCHER_GONE)}` : '';
  return `if [ -r ${path} ]; then sh ${path} hook claude-code ${event}; else cat >/dev/null${otherwise}; fi`;
}

function groupFor(launcher: string, event: string): Fields {
  const matcher = EVENTS[event]?.matcher;
  const hook = { type: 'command', command: commandFor(launcher, event), timeout: HOOK_TIMEOUT_SECONDS };
  return { ...(matcher && { matcher }), hooks: [hook] };
}

const hooksIn = (settings: SettingsFile): HookSettings => new HookSettings(settings, 'claude-code');

const ownerOfCommand = (root: string): ReturnType<typeof authorOf> => authorOf(join(root, COMMAND_FILE));

/** Claude Code takes a byte-order mark, but silently skips a whole file for one comment or trailing comma. */
function readAsAgent(path: string): SettingsFile {
  const settings = new SettingsFile(path);
  if (settings.value && settings.looseness)
    throw badSettings(path, `has ${settings.looseness}, so Claude Code ignores all of it, and would run no hook in it`);
  return settings;
}

function install(root: string, launcher: string): WiringReport {
  const settings = readAsAgent(join(root, LOCAL_SETTINGS));
  hooksIn(settings).set(Object.fromEntries(Object.keys(EVENTS).map((event) => [event, groupFor(launcher, event)])));
  addMod(settings, launcher);
  const [path, owner] = [join(root, COMMAND_FILE), ownerOfCommand(root)];
  const report: WiringReport = { changed: settings.write() ? [LOCAL_SETTINGS] : [], warnings: [] };
  if (owner === 'user') report.warnings.push(`${COMMAND_FILE} is your own, so /quicksave was left as you have it.`);
  else if (owner === 'edited') report.warnings.push(keptByInit(COMMAND_FILE));
  else if (owner === 'nobody' || readFileSync(path, 'utf8') !== SLASH_COMMAND) {
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, SLASH_COMMAND);
    report.changed.push(COMMAND_FILE);
  }
  return report;
}

function remove(root: string): string[] {
  const settings = new SettingsFile(join(root, LOCAL_SETTINGS));
  removeMod(settings);
  const changed = hooksIn(settings).removeAll() && settings.writeOrDelete() ? [LOCAL_SETTINGS] : [];
  if (ownerOfCommand(root) === 'us') {
    rmSync(join(root, COMMAND_FILE));
    changed.push(COMMAND_FILE);
  }
  if (changed.length > 0) removeEmptyFolders(root, ['.claude/commands', '.claude']);
  return changed;
}

/** The files besides ours whose settings apply, the one that wins first. */
const widerPaths = (root: string): string[] => [
  join(root, '.claude/settings.json'),
  join(configFolder(), 'settings.json'),
];

/** A broken one does not stop our hooks. */
function settingsAt(paths: string[]): SettingsFile[] {
  return paths.flatMap((path) => {
    try {
      return [readAsAgent(path)];
    } catch {
      return [];
    }
  });
}

function problems(root: string): string[] {
  try {
    const local = readAsAgent(join(root, LOCAL_SETTINGS));
    const deciding = [local, ...settingsAt(widerPaths(root))].find(({ value }) => 'disableAllHooks' in value);
    return deciding?.value.disableAllHooks ? [`${deciding.path} sets disableAllHooks. Take that out.`] : [];
  } catch (error) {
    return [`${messageOf(error)} Correct it, then run \`quicksave init\`.`];
  }
}

function hasPlugin(root: string): boolean {
  const plugins = settingsAt([join(root, LOCAL_SETTINGS), ...widerPaths(root)]).flatMap(({ value }) =>
    Object.entries(fieldsOf(value.enabledPlugins)),
  );
  return plugins.find(([name]) => name.startsWith('quicksave@'))?.[1] === true;
}

export const claudeCodeWiring: Wiring = {
  hasPlugin,
  settingsPath: LOCAL_SETTINGS,
  skillsFolder: '.claude/skills',
  ownServer,
  dryStart: ['claude', '--init-only'],
  install,
  remove,
  removalWarnings: (root) => (ownerOfCommand(root) === 'edited' ? [keptByUninstall(COMMAND_FILE)] : []),
  problems,
  gaps: (root) => hooksIn(readAsAgent(join(root, LOCAL_SETTINGS))).gaps(Object.keys(EVENTS), LOCAL_SETTINGS),
  owned: (root) =>
    ['user', 'edited'].includes(ownerOfCommand(root)) ? [LOCAL_SETTINGS] : [LOCAL_SETTINGS, COMMAND_FILE],
  startHook: (checkout, root) =>
    hooksIn(new SettingsFile(join(checkout, LOCAL_SETTINGS))).startHook(root, { CLAUDE_PROJECT_DIR: root }),
};
