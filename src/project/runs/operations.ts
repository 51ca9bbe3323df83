import { known } from '../known-options.js';
import type { ProjectSite } from '../project-site.js';
import type { RunFolders, Runs, WorkQueue } from './api.js';

export function runOperations(site: ProjectSite): Runs {
  const folders = async (): Promise<RunFolders> => (await import('./folders.js')).runFolders(site);
  return {
    init: async (dir, options) => (await folders()).init(dir, known('runs.init', options)),
    trace: async (dir, entry) => (await folders()).trace(dir, entry),
    resume: async (dir) => (await folders()).resume(dir),
    check: async (dir) => (await folders()).check(dir),
    selfCheck: async () => (await folders()).selfCheck(),
    start: async (dir, options = {}) =>
      (await import('./supervision.js')).startRun(site, dir, known('runs.start', options)),
    evaluate: async (dir, options = {}) => (await import('./supervision.js')).evaluateRun(site, dir, options),
    status: async (dir) => (await import('./supervision.js')).runStatus(site, dir),
    stop: async (dir) => (await import('./supervision.js')).stopRun(site, dir),
    details: async (dir) => (await import('./details.js')).runDetails(site, dir),
    list: async () => (await import('./details.js')).listRuns(site),
  };
}

export function queueOperations(site: ProjectSite): WorkQueue {
  const queue = async (): Promise<WorkQueue> => (await import('./queue.js')).workQueue(site);
  return {
    add: async (prompt, options = {}) => (await queue()).add(prompt, known('queue.add', options)),
    list: async () => (await queue()).list(),
    rm: async (id) => (await queue()).rm(id),
    claim: async (options) => (await queue()).claim(options),
  };
}
