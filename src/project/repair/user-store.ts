// The store of the user's own memories. It is no project's, so every project's check covers it.
import { MEMORY_SCHEMA } from '../../memory/tables.js';
import { faultsOfDatabase, type Problem, problemsIn } from '../../saves/verify.js';
import { hasStore } from '../../store/folder.js';
import { openEmptyStore, openStore } from '../../store/open-store.js';
import { rebuildStore } from '../../store/salvage/rebuild.js';
import { copyTables } from '../../store/salvage/rows.js';
import { USER_SCHEMAS, userStoreFolder } from '../memory/places.js';

const PATIENCE_MS = 30_000;

export async function problemsOfUserStore(): Promise<Problem[]> {
  if (!hasStore(userStoreFolder())) return [];
  return problemsIn(null, async () => {
    const [store, empty] = [openStore(userStoreFolder(), USER_SCHEMAS, PATIENCE_MS), openEmptyStore(USER_SCHEMAS)];
    try {
      return faultsOfDatabase(store, empty).map((fault) => `The store ${store.path} is damaged: ${fault}.`);
    } finally {
      store.close();
      empty.close();
    }
  });
}

/** Null where there was no damage. */
export async function repairUserStore(): Promise<{ copy: string; incompleteTables: string[] } | null> {
  if ((await problemsOfUserStore()).length === 0) return null;
  const { derived = [], afterSalvage = '' } = MEMORY_SCHEMA;
  let incompleteTables: string[] = [];
  const copy = await rebuildStore(userStoreFolder(), USER_SCHEMAS, (pages, into) => {
    incompleteTables = copyTables(pages, into, derived).map((table) => `${table} (user)`);
    into.exec(afterSalvage);
  });
  return { copy, incompleteTables };
}
