import { remotesIn } from '../../sync/tables.js';
import { known } from '../known-options.js';
import type { ProjectSite } from '../project-site.js';
import type { Remotes } from './api.js';

export function remoteOperations(site: ProjectSite): Remotes {
  return {
    add: async (name, url, options = {}) =>
      (await import('./configure.js')).addRemote(site, name, url, known('remotes.add', options)),
    set: async (name, settings) =>
      (await import('./configure.js')).setRemote(site, name, known('remotes.set', settings)),
    list: () => site.run('read', async () => remotesIn(site.store()).map((await import('./info.js')).infoOf)),
    rm: async (name) => (await import('./configure.js')).removeRemote(site, name),
    prune: async (name, options = {}) =>
      (await import('./upkeep.js')).pruneRemote(site, name, known('remotes.prune', options).drop ?? []),
    verify: async (name) => (await import('./upkeep.js')).verifyRemote(site, name),
  };
}
