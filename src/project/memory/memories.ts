import { known } from '../known-options.js';
import type { ProjectSite } from '../project-site.js';
import type { Memories } from './api.js';

export function memoriesOf(site: ProjectSite): Memories {
  // Kept, since even an import that is already done costs a good part of a search.
  let reading: Promise<typeof import('./read.js')> | undefined;
  const read = () => {
    reading ??= import('./read.js');
    return reading;
  };
  return {
    add: async (text, options = {}) => (await import('./write.js')).add(site, text, known('memory.add', options)),
    list: async (options = {}) => (await read()).list(site, options),
    search: async (text, options = {}) => (await read()).search(site, text, options, false),
    recall: async (text, options = {}) => (await read()).search(site, text, options, true),
    show: async (id) => (await read()).show(site, id),
    edit: async (id, text, options = {}) => (await import('./write.js')).edit(site, id, text, options),
    forget: async (id) => (await import('./write.js')).forget(site, id),
    restore: async (id) => (await import('./write.js')).restore(site, id),
    confirm: async (id) => (await import('./write.js')).confirm(site, id),
    import: async (folder, options = {}) => (await import('./import.js')).importNotes(site, folder, options),
    review: async () => (await import('./review.js')).review(site),
    accept: async (ids) => (await import('./review.js')).accept(site, ids),
    dismiss: async (ids) => (await import('./review.js')).dismiss(site, ids),
  };
}
