import { existsSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { DatabaseSync } from '@photostructure/sqlite';
import { machines } from './machine.mjs';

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

/** A store holds no commits, so those come from the save file. */
export function withFrozenStore(fixture) {
  const { a, b } = machines();
  a.folder().quicksave('load', fixture('task.qsave'));
  return b
    .clone(a.folder())
    .write({ '.git/quicksave/state/runtime.db': gunzipSync(readFileSync(fixture('runtime.db.gz'))) });
}

export function bytesIn(folder) {
  const files = readdirSync(folder, { recursive: true }).map((name) => statSync(join(folder, name)));
  return files.reduce((sum, stats) => sum + (stats.isFile() ? stats.size : 0), 0);
}
