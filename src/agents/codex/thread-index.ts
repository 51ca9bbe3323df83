// Codex indexes its threads by id. It trusts a row over the files, even once the rollout that it names has been deleted.
import { join, resolve } from 'node:path';
import { QuicksaveError } from '../../model/errors.js';
import { Database } from '../../store/database.js';
import { textOf } from '../records.js';
import { listFolder } from '../session-files.js';
import { configAt, userConfigPath } from './config.js';
import { codexHome } from './layout.js';

const PATIENCE_MS = 2000;

function lists(path: string, id: string): boolean {
  let index: Database | undefined;
  try {
    index = new Database(path, PATIENCE_MS, { isReadOnly: true });
    return index.get('SELECT 1 FROM threads WHERE id = ?', id) !== undefined;
  } catch (error) {
    // A fault of Codex's index must not stop a load.
    if (error instanceof QuicksaveError) return false;
    throw error;
  } finally {
    index?.close();
  }
}

export function isIndexed(id: string): boolean {
  const chosen = textOf(configAt(userConfigPath()).sqlite_home);
  const folder = chosen ? resolve(codexHome(), chosen) : process.env.CODEX_SQLITE_HOME || codexHome();
  return listFolder(folder).some(({ name }) => /^state_\d+\.sqlite$/.test(name) && lists(join(folder, name), id));
}
