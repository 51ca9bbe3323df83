import type { ProjectSite } from '../project-site.js';
import type { RunFolders } from './api.js';

export function runFolderOperations(site: ProjectSite): RunFolders {
  const folders = async (): Promise<RunFolders> => (await import('./folders.js')).runFolders(site);
  return {
    init: async (dir, options) => (await folders()).init(dir, options),
    trace: async (dir, entry) => (await folders()).trace(dir, entry),
    resume: async (dir) => (await folders()).resume(dir),
    check: async (dir) => (await folders()).check(dir),
    selfCheck: async () => (await folders()).selfCheck(),
  };
}
