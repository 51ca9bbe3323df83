// A drive that is not mounted leaves its path free on the local disk, where saves would seem to be safe and not be.
import { existsSync, mkdirSync, readdirSync, statSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { QuicksaveError } from '../../model/errors.js';
import { shellCommand } from '../../model/text.js';
import { readIfPresent } from '../../workspace/git/folders.js';
import type { Target } from './backend.js';

/** Made before anything is written. An empty mount point, which has the drive's path, lacks it. */
const SIGN = 'heads';

/** Where Linux and macOS put drives: /mnt, /Volumes, /media, and /media/USER. */
function holdsDrives(folder: string): boolean {
  const isOfUser =
    basename(dirname(folder)) === 'media' && basename(folder) === (process.env.USER ?? process.env.LOGNAME);
  return isOfUser || /^(mnt|media|Volumes)$/.test(basename(folder));
}

/** Whether a drive belongs at this folder, and is not there. */
function lacksItsDrive(folder: string): boolean {
  const stats = statSync(folder, { throwIfNoEntry: false });
  if (folder === dirname(folder)) return false;
  if (stats && (stats.dev !== statSync(dirname(folder)).dev || readdirSync(folder).length > 0)) return false;
  const mountPoints = (readIfPresent('/etc/fstab') ?? '')
    .split('\n')
    .map((line) => /^\s*[^#\s]+\s+(\S+)/.exec(line)?.[1]);
  return holdsDrives(dirname(folder)) || mountPoints.includes(folder.replaceAll(' ', '\\040'));
}

function notMounted({ subject }: Pick<Target, 'subject'>, cause: string, otherwise: string): QuicksaveError {
  const hint = `Nothing was written. If it is on a drive, mount that and try again. Otherwise ${otherwise}.`;
  return new QuicksaveError('not-found', `The folder of ${subject} is not there: ${cause}.`, hint);
}

/** Makes the remote's own folder, and never one above it: that may be where a drive should be. */
export function makeFolder(target: Pick<Target, 'url' | 'subject'>): void {
  const { url } = target;
  if (existsSync(join(url, SIGN))) return;
  const parent = dirname(url);
  const byHand = (folder: string): string => `make it with \`${shellCommand('mkdir', '-p', folder)}\``;
  if (!existsSync(parent)) throw notMounted(target, `${parent} does not exist`, byHand(url));
  const mountPoint = [url, parent].find(lacksItsDrive);
  if (mountPoint) throw notMounted(target, `no drive is mounted at ${mountPoint}`, byHand(join(url, SIGN)));
  mkdirSync(join(url, SIGN), { recursive: true });
}

export function requireFolder(target: Target): void {
  if (![SIGN, 'config'].some((name) => existsSync(join(target.url, name))))
    throw notMounted(target, 'it has gone since it was added', 'remove the remote, and add it again');
}
