// A text that `init` copies into a project carries its own checksum. So any version can tell another version's copy,
// which it may replace, from one that a person has edited.
import { lstatSync, readFileSync, statSync } from 'node:fs';
import { sha256 } from '../store/blocks.js';

const MARK = /(Written by Quicksave)(?: \((\w+)\))?/;
/** The checksums of the skill and the slash command that had none in them. */
const UNSTAMPED = ['495a0980c5c4', 'e456eed9f172'];

/** Git may have changed the line ends. */
export const stampFor = (text: string): string =>
  sha256([text.replaceAll('\r\n', '\n').replace(MARK, '$1')]).slice(0, 12);

export function authorOf(path: string): 'nobody' | 'us' | 'edited' | 'user' {
  if (!lstatSync(path, { throwIfNoEntry: false })) return 'nobody';
  const text = statSync(path, { throwIfNoEntry: false })?.isFile() ? readFileSync(path, 'utf8') : '';
  const mark = MARK.exec(text);
  if (!mark) return 'user';
  return [mark[2], ...UNSTAMPED].includes(stampFor(text)) ? 'us' : 'edited';
}

export const keptByInit = (path: string): string =>
  `${path} has your edits, so it was left as you have it. For Quicksave's own, delete it and run \`quicksave init\`.`;

export const keptByUninstall = (path: string): string => `${path} has your edits, so it was kept.`;
