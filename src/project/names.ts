import { PulledRefs } from '../saves/pulled.js';
import { remotesIn } from '../sync/tables.js';
import { ProjectSite } from './project-site.js';

export interface Names {
  slots: string[];
  pulled: string[];
  remotes: string[];
}

const PATIENCE_MS = 500;

/** For the Tab key. Unlike a command, it finishes no killed load and writes no memory file. */
export function namesIn(folder: string): Names {
  const site = new ProjectSite(folder, {}, { patienceMs: PATIENCE_MS });
  try {
    const store = site.storeNow('read');
    const names = (rows: { name: string }[]): string[] => rows.map(({ name }) => name);
    return {
      slots: names(site.timeline().slots()),
      pulled: names(new PulledRefs(store).all()),
      remotes: names(remotesIn(store)),
    };
  } finally {
    site.close();
  }
}
