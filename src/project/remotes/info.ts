import { kindOf } from '../../sync/backends/registry.js';
import type { RemoteRow } from '../../sync/tables.js';
import type { RemoteInfo } from './api.js';

export function infoOf({ name, url, encrypted, authority, autoPush, pushedAt, pushError }: RemoteRow): RemoteInfo {
  return { name, url, kind: kindOf(url).name, encrypted, authority, autoPush, pushedAt, pushError };
}
