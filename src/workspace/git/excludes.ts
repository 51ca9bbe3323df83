// A repository's ignore rules from outside its tree.
import { join, resolve } from 'node:path';
import { withoutRulesUntilEdited } from '../until-edited.js';
import { readIfPresent } from './folders.js';
import { type Repository, userRulesFile } from './repository.js';

/** The user's own, then `.git/info/exclude`. */
export function excludesIn({ folder, commonFolder }: Repository, userFile: string): string {
  return [userFile, join(commonFolder, 'info', 'exclude')]
    .map((file) => withoutRulesUntilEdited(readIfPresent(resolve(folder, file)) ?? ''))
    .join('\n')
    .replace(/^#.*\n?/gm, '');
}

export async function excludesNow(repository: Repository): Promise<string> {
  const configured = await repository.git.lookUp(['config', '--get', 'core.excludesFile']);
  return excludesIn(repository, userRulesFile(configured ?? undefined, 'ignore'));
}
