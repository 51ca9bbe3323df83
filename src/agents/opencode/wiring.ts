import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import SOURCE from '../../../plugin/modules/opencode.mjs';
import type { Wiring } from '../../model/hook.js';
import { readCache } from '../../store/cache-file.js';
import { moduleWiring } from '../module-wiring.js';
import { type Fields, fieldsOf } from '../records.js';
import { listFolder } from '../session-files.js';
import { PLUGIN } from './hooks.js';

/** What opencode writes into a `.opencode` folder that it finds, in the order of its ignore file. */
const GENERATED = ['node_modules', 'package.json', 'package-lock.json', 'bun.lock', '.gitignore'];

/** Whether the folder has only what opencode put there for our plugin's sake. */
function holdsOnlyGenerated(folder: string): boolean {
  const names = listFolder(folder).map(({ name }) => name);
  if (!names.includes('.gitignore') || names.some((name) => !GENERATED.includes(name))) return false;
  const { dependencies, ...others } = readCache<Fields>(join(folder, 'package.json')) ?? {};
  const declared = Object.keys({ ...fieldsOf(dependencies), ...others });
  const ignored = readFileSync(join(folder, '.gitignore'), 'utf8');
  return ignored === GENERATED.join('\n') && declared.every((name) => name === '@opencode-ai/plugin');
}

const wiring = moduleWiring('opencode', PLUGIN, SOURCE);

export const opencodeWiring: Wiring = {
  ...wiring,
  dryStart: ['opencode', 'debug', 'skill'],
  ifSilent: 'opencode skips the plugin if OPENCODE_PURE or OPENCODE_DISABLE_PROJECT_CONFIG is set.',
  remove(root) {
    const [removed, folder] = [wiring.remove(root), join(root, '.opencode')];
    if (removed.length > 0 && holdsOnlyGenerated(folder)) rmSync(folder, { recursive: true });
    return removed;
  },
};
