// Every command asks these, so they import none of memory's own code.
import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { RECORDS_SCHEMA } from '../../app-state/lasting/records.js';
import { MEMORY_SCHEMA } from '../../memory/tables.js';
import { MEMORY_FOLDER } from '../../model/memory.js';
import type { Database } from '../../store/database.js';
import { hasStore } from '../../store/folder.js';
import { machineFolder } from '../../store/machine-folder.js';

export const userMemoryFolder = (): string => join(machineFolder(), 'memory');

export const userStoreFolder = (): string => join(machineFolder(), 'state');

export const USER_SCHEMAS = [MEMORY_SCHEMA, RECORDS_SCHEMA];

/** Beside the store, where git never looks. */
export const localMemoryFolder = (storeFolder: string): string => join(storeFolder, 'memory');

export function hasUserMemory(): boolean {
  return existsSync(userMemoryFolder()) || hasStore(userStoreFolder());
}

export function hasProjectMemory(root: string, store: Database): boolean {
  return (
    store.get('SELECT 1 FROM memory_entries LIMIT 1') !== undefined ||
    [join(root, MEMORY_FOLDER), localMemoryFolder(dirname(store.path))].some(existsSync)
  );
}
