// What would keep Gemini CLI from running a project's hooks.
import { existsSync, realpathSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { relativeTo } from '../../model/paths.js';
import { type Fields, fieldsOf, listOf } from '../records.js';
import { SettingsFile } from '../settings-file.js';
import { geminiFolder, PROJECT_SETTINGS, userSettingsFile } from './layout.js';

export const HOOK_NAME = 'quicksave';

/** Gemini CLI complains loudly enough of a broken file of the user's. */
function settingsIn(path: string): Fields {
  try {
    return new SettingsFile(path).value;
  } catch {
    return {};
  }
}

function isTrusted(root: string): boolean {
  const { GEMINI_CLI_TRUST_WORKSPACE: forced, GEMINI_CLI_TRUSTED_FOLDERS_PATH: file } = process.env;
  if (forced === 'true' || forced === 'false') return forced === 'true';
  if (fieldsOf(fieldsOf(settingsIn(userSettingsFile()).security).folderTrust).enabled === false) return true;
  const [nearest] = Object.entries(settingsIn(file || join(geminiFolder(), 'trustedFolders.json')))
    .filter(([path, level]) => {
      const folder = level === 'TRUST_PARENT' ? dirname(path) : path;
      return existsSync(folder) && relativeTo(realpathSync.native(folder), root) !== null;
    })
    .sort(([a], [b]) => b.length - a.length);
  return nearest !== undefined && nearest[1] !== 'DO_NOT_TRUST';
}

export function approvals(root: string): string[] {
  return isTrusted(root)
    ? []
    : ['Start `gemini` in this folder, and trust the folder when it asks (or with /permissions).'];
}

export function switchedOff(root: string): string[] {
  const configs = [join(root, PROJECT_SETTINGS), userSettingsFile()].map((path) => ({
    path,
    config: fieldsOf(settingsIn(path).hooksConfig),
  }));
  const deciding = configs.find(({ config }) => 'enabled' in config);
  return [
    ...(deciding?.config.enabled === false
      ? [`${deciding.path} sets hooksConfig.enabled to false. Take that out.`]
      : []),
    ...configs
      .filter(({ config }) => listOf(config.disabled).includes(HOOK_NAME))
      .map(({ path }) => `${path} disables Quicksave's hooks. Run /hooks enable ${HOOK_NAME} in Gemini CLI.`),
  ];
}
