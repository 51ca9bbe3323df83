// Wiring that is one file, wholly ours, which the agent loads into its own process.
import { existsSync, lstatSync, readFileSync, rmSync } from 'node:fs';
import { dirname, join, posix } from 'node:path';
import LINK from '../../plugin/modules/link.mjs';
import { QuicksaveError } from '../model/errors.js';
import type { Wiring } from '../model/hook.js';
import { shellCommand } from '../model/text.js';
import { replaceFile } from '../store/replace-file.js';
import { makeSettingsFolder } from './edited-text.js';
import { removeEmptyFolders } from './hook-settings.js';
import { isOurModule, MODULE_MARK } from './module-hooks.js';

export function withLauncher(source: string, launcher: string): string {
  return source.replace(
    /^const LAUNCHER = .*$/m,
    () => `const LAUNCHER = ${JSON.stringify(launcher.replaceAll('\\', '/'))};`,
  );
}

/** One file, since these agents take every file in the folder for a module, and opencode every export for a plugin. */
function moduleText(source: string, launcher: string): string {
  const link = withLauncher(LINK.replace(/^export /gm, ''), launcher);
  const own = source.replace(/^import .*\/link\.mjs';\r?\n/m, '');
  return `${MODULE_MARK} \`quicksave uninstall\` removes it.\n${link}\n${own}`;
}

function launcherIn(path: string): string | null {
  const literal = isOurModule(path) ? /^const LAUNCHER = (".*");/m.exec(readFileSync(path, 'utf8'))?.[1] : undefined;
  return literal === undefined ? null : (JSON.parse(literal) as string);
}

export function moduleWiring(agent: string, modulePath: string, source: string): Wiring {
  const folder = posix.dirname(modulePath);
  return {
    settingsPath: modulePath,
    owned: (root) => (isOurModule(join(root, modulePath)) ? [modulePath] : []),

    install(root, launcher) {
      const [path, text] = [join(root, modulePath), moduleText(source, launcher)];
      makeSettingsFolder(dirname(path));
      if (lstatSync(path, { throwIfNoEntry: false }) && !isOurModule(path))
        throw new QuicksaveError(
          'bad-settings',
          `${modulePath} is not Quicksave's, so it was left as it is.`,
          'Give it another name, and run `quicksave init` again.',
        );
      if (existsSync(path) && readFileSync(path, 'utf8') === text) return { changed: [], warnings: [] };
      replaceFile(path, text);
      return { changed: [modulePath], warnings: [] };
    },

    remove(root) {
      if (!isOurModule(join(root, modulePath))) return [];
      rmSync(join(root, modulePath));
      removeEmptyFolders(root, [folder, posix.dirname(folder)]);
      return [modulePath];
    },

    problems(root) {
      const path = join(root, modulePath);
      if (!isOurModule(path)) return [];
      const isCurrent = readFileSync(path, 'utf8') === moduleText(source, launcherIn(path) ?? '');
      return isCurrent ? [] : [`${modulePath} was edited, or is from another version. Run \`quicksave init\`.`];
    },

    startHook(checkout, root) {
      const launcher = launcherIn(join(checkout, modulePath));
      if (launcher === null) return null;
      const command = shellCommand('sh', launcher, 'hook', agent, 'session-start');
      return { command, input: JSON.stringify({ session_id: 'doctor', cwd: root }), env: {} };
    },
  };
}
