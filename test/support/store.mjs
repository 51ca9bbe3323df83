import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { DatabaseSync } from '@photostructure/sqlite';

export function storeFolder(project) {
  return existsSync(project.at('.git')) ? project.at('.git/quicksave/state') : project.at('.quicksave/state');
}

export function sql(project, statement, ...values) {
  const database = new DatabaseSync(join(storeFolder(project), 'runtime.db'));
  try {
    return database
      .prepare(statement)
      .all(...values)
      .map((row) => ({ ...row }));
  } finally {
    database.close();
  }
}

export function bytesIn(folder) {
  const files = readdirSync(folder, { recursive: true }).map((name) => statSync(join(folder, name)));
  return files.reduce((sum, stats) => sum + (stats.isFile() ? stats.size : 0), 0);
}
