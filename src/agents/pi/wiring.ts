import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import SOURCE from '../../../plugin/modules/pi.mjs';
import type { Wiring } from '../../model/hook.js';
import { readCache } from '../../store/cache-file.js';
import { moduleWiring } from '../module-wiring.js';
import { fieldsOf } from '../records.js';
import { EXTENSION } from './hooks.js';
import { agentFolder, settingsIn } from './layout.js';
import { isOlderPackage } from './setup.js';

/** As pi decides it: by the nearest folder that has a decision, or else by the user's default. */
function isTrusted(root: string): boolean {
  const decisions = fieldsOf(readCache(join(agentFolder(), 'trust.json')));
  for (let folder = root; ; folder = dirname(folder)) {
    if (typeof decisions[folder] === 'boolean') return decisions[folder] === true;
    if (dirname(folder) === folder) return settingsIn(agentFolder()).defaultProjectTrust === 'always';
  }
}

const wiring = moduleWiring('pi', EXTENSION, SOURCE);

function hiddenBy(root: string): string[] {
  const path = posix.join(EXTENSION, '../.gitignore');
  const isHidden =
    existsSync(join(root, path)) && /^\/?(quicksave\.js|\*(\.js)?)\s*$/m.test(readFileSync(join(root, path), 'utf8'));
  return isHidden
    ? [`${path} hides the extension from pi. Run \`quicksave init\`, or take that line out if it is yours.`]
    : [];
}

export const piWiring: Wiring = {
  ...wiring,
  ignoresIn: '.pi',
  problems: (root, ...rest) => [...wiring.problems(root, ...rest), ...hiddenBy(root)],
  dryStart: ['pi', '--offline', '--no-session', '--mode', 'rpc'],
  ifSilent: "pi finds the extension only when it is started in the project's top folder, and not with --no-extensions.",
  approvals: (root) =>
    isOlderPackage() || isTrusted(root)
      ? []
      : [
          'Start pi here and trust the project when it asks, or with /trust. Until then `pi -p` skips extensions silently.',
        ],
};
