import { existsSync } from 'node:fs';
import { QuicksaveError } from '../../model/errors.js';
import { indexPath, operationUnderWay, type Repository } from '../git/repository.js';

export function requireIdle(repository: Repository): void {
  const operation = operationUnderWay(repository);
  if (operation) {
    const hint = `Finish it, or run \`git ${operation} --abort\`, then load again.`;
    throw new QuicksaveError('busy', `A ${operation} is under way in ${repository.folder}.`, hint);
  }
  const lock = `${indexPath(repository)}.lock`;
  if (existsSync(lock)) {
    const hint = `Wait for it to finish. If no git command is running, delete ${lock}.`;
    throw new QuicksaveError('busy', `Git is working in ${repository.folder}.`, hint);
  }
}
