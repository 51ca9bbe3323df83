import type { OnProgress } from '../model/save.js';
import type { Database } from '../store/database.js';
import type { Mirror } from './mirror.js';
import type { Pointers } from './pointer.js';
import type { Remote, RemoteDamage } from './remote.js';
import type { RemoteRow } from './tables.js';

/** A store and one of its remotes, while no other process of the store is using that remote. */
export interface Link {
  row: RemoteRow;
  remote: Remote;
  store: Database;
  mirror: Mirror;
  pointers: Pointers;
  onProgress: OnProgress;
  /** Damage that was met, and stopped nothing. */
  harmless: RemoteDamage[];
}
