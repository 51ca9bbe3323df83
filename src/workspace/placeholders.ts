// While a command runs in Claude Code's sandbox, stand-ins fill the paths that it must not create.
import type { Stats } from 'node:fs';
import type { Disk } from './disk.js';

const GUARDED = /(?<=^|\/)(\.[\w.-]+|\.claude\/[\w.-]+|HEAD|objects|refs|hooks|config)$/;
/** They come all together, and a project has none or few of these. */
const COMPANIONS = ['.zprofile', '.ripgreprc', '.bash_profile'];

/** Outside the sandbox one is an empty file that nobody may write, and inside it is /dev/null. */
const isBlank = (stats?: Stats | null): boolean =>
  !!stats && (stats.isCharacterDevice() || (stats.isFile() && stats.size === 0 && (stats.mode & 0o222) === 0));

export function isPlaceholder(path: string, stats: Stats, disk: Disk): boolean {
  if (!isBlank(stats) || !GUARDED.test(path) || /\.(git)?keep$/.test(path)) return false;
  return COMPANIONS.some((name) => isBlank(disk.stat(path.replace(GUARDED, name))));
}
