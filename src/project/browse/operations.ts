import type { ProjectSite } from '../project-site.js';
import type { Browse } from './api.js';

export function browseOperations(site: ProjectSite): Browse {
  const browser = async (): Promise<Browse> => (await import('./browser.js')).browserOn(site);
  return {
    revision: async () => (await browser()).revision(),
    cards: async (query) => (await browser()).cards(query),
    turns: async (save, options) => (await browser()).turns(save, options),
    usage: async (save) => (await browser()).usage(save),
    changes: async (save, against) => (await browser()).changes(save, against),
  };
}
