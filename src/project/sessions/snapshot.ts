import { statSync } from 'node:fs';
import { join } from 'node:path';
import { AGENTS } from '../../agents/registry.js';
import { PLAN_FILE } from '../../model/plan.js';
import { addSnapshot } from '../../sessions/snapshots.js';
import { readBlocks, sha256 } from '../../store/blocks.js';
import { withDraft } from '../../store/store-draft.js';
import { SHARED_POLICY_FILES } from '../path-rules.js';
import type { ProjectSite } from '../project-site.js';
import type { SnapshotOptions } from './api.js';

function fingerprintOf(root: string, paths: readonly string[]): string | null {
  const files = paths.filter((path) => statSync(join(root, path), { throwIfNoEntry: false })?.isFile());
  return files.length === 0
    ? null
    : sha256(files.map((path) => `${path} ${sha256(readBlocks(join(root, path)))}\n`)).slice(0, 16);
}

/** Records what the agent has just been told. Call with the store open. */
export function takeSnapshot(
  site: ProjectSite,
  session: { agent: string; id: string },
  {
    occasion,
    model,
    sections,
  }: { occasion: string; model: string | null; sections: Required<SnapshotOptions>['sections'] },
): Promise<void> {
  return withDraft(site.store(), async (draft) => {
    addSnapshot(draft, session, {
      at: new Date().toISOString(),
      occasion,
      save: site.timeline().head(),
      sections: sections.map(({ id, text, isCut = false }) => ({ id, characters: text.length, isCut })),
      memoryIds: sections.flatMap(({ memoryIds = [] }) => memoryIds),
      policyFingerprint: fingerprintOf(site.root, [
        ...SHARED_POLICY_FILES,
        ...AGENTS.flatMap(({ policyFiles }) => policyFiles),
      ]),
      planFingerprint: fingerprintOf(site.root, [PLAN_FILE]),
      model,
    });
    draft.commit(site.store());
  });
}
