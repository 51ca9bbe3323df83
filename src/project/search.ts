import { join } from 'node:path';
import { SessionCatalog } from '../sessions/catalog.js';
import { withIndex } from '../sessions/search/index-file.js';
import { queryIndex, type SearchHit } from '../sessions/search/query.js';
import { type Source, updateIndex } from '../sessions/search/update.js';
import { hasStore } from '../store/folder.js';
import { queryWords } from '../store/search-terms.js';
import type { StoreDraft } from '../store/store-draft.js';
import { worktreeFolders } from '../workspace/git/folders.js';
import { requireSearch } from './arguments.js';
import { storeFolder } from './location.js';
import type { ProjectSite } from './project-site.js';
import { SESSION_FORMATS } from './sessions/formats.js';

/** Null while there is no store to keep it beside. */
export function searchIndexPath({ root }: ProjectSite): string | null {
  return hasStore(storeFolder(root)) ? join(storeFolder(root), 'cache', 'search-1.db') : null;
}

/** The sessions of every worktree, so that the one index is the same from each. */
export function searchSources({ root }: ProjectSite, draft: StoreDraft): Source[] {
  return new SessionCatalog(SESSION_FORMATS, [...new Set([root, ...worktreeFolders(root)])], draft).sources();
}

export async function search(site: ProjectSite, text: string, limit = 10): Promise<SearchHit[]> {
  requireSearch(text, limit);
  const words = queryWords(text);
  if (words.length === 0) return [];
  return site.run('read', async (draft) =>
    withIndex(searchIndexPath(site), (index) => {
      updateIndex(index, searchSources(site, draft), draft.objects, site.onProgress);
      return queryIndex(index, words, limit);
    }),
  );
}
