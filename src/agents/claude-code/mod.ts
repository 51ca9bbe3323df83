// Our mod lies beside the launcher, as a marketplace of one plugin, and the settings that hold the hooks turn it on.
// So it is loaded wherever they are. One among the project's skills would be missed in a subfolder or a worktree.
import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import SOURCE from '../../../plugin/hooks/mod.mjs';
import { replaceFile } from '../../store/replace-file.js';
import { withLauncher } from '../module-wiring.js';
import { fieldsOf } from '../records.js';
import type { SettingsFile } from '../settings-file.js';

const [MARKET, NAME] = ['quicksave-init', 'quicksave-mod'];

const entriesFor = (folder: string): [section: string, key: string, value: unknown][] => [
  ['extraKnownMarketplaces', MARKET, { source: { source: 'directory', path: folder } }],
  ['enabledPlugins', `${NAME}@${MARKET}`, true],
];

export function addMod(settings: SettingsFile, launcher: string): void {
  const folder = join(launcher, '../../claude-code');
  const plugin = { name: NAME, description: "Tells Quicksave of Claude Code's own rewinds" };
  const market = { name: MARKET, owner: { name: 'Quicksave' }, plugins: [{ ...plugin, source: './mod' }] };
  for (const [path, text] of Object.entries({
    '.claude-plugin/marketplace.json': JSON.stringify(market),
    'mod/.claude-plugin/plugin.json': JSON.stringify(plugin),
    'mod/hooks/hooks.json': JSON.stringify({ modules: ['./mod.mjs'] }),
    'mod/hooks/mod.mjs': withLauncher(SOURCE, launcher),
  })) {
    mkdirSync(dirname(join(folder, path)), { recursive: true, mode: 0o700 });
    replaceFile(join(folder, path), text);
  }
  for (const [section, key, value] of entriesFor(folder)) {
    const present = fieldsOf(settings.value[section])[key];
    if (present === undefined) settings.add([section, key], value);
    // False is the user's choice.
    else if (present !== false && !isDeepStrictEqual(present, value)) settings.replace([section, key], value);
  }
}

export function removeMod(settings: SettingsFile): void {
  for (const [section, key] of entriesFor('')) {
    const keys = Object.keys(fieldsOf(settings.value[section]));
    if (keys.includes(key)) settings.remove(keys.length === 1 ? [section] : [section, key]);
  }
}
