// While a command runs in Claude Code's sandbox, stand-ins fill the paths that it must not create.
import type { Stats } from 'node:fs';

const GUARDED = /(^|\/)(\.[\w.-]+|\.claude\/[\w.-]+|HEAD|objects|refs|hooks|config)$/;

/** Outside the sandbox one is an empty file that nobody may write, and inside it is /dev/null. */
export function isPlaceholder(path: string, stats: Stats): boolean {
  const isBlank = stats.isCharacterDevice() || (stats.isFile() && stats.size === 0 && (stats.mode & 0o222) === 0);
  return isBlank && GUARDED.test(path) && !/\.(git)?keep$/.test(path);
}
