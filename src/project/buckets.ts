import { AGENTS } from '../agents/registry.js';
import { appRecordsBucket } from '../app-state/lasting/bucket.js';
import { appStateBucket } from '../app-state/rewinding/bucket.js';
import { effectsBucket } from '../effects/bucket.js';
import { agentNotesBucket } from '../memory/agent-notes/bucket.js';
import { memoryBucket } from '../memory/bucket.js';
import type { Bucket } from '../model/bucket.js';
import type { LastingBucket } from '../model/lasting.js';
import type { PathRules } from '../model/layers.js';
import type { CaptureLimits } from '../model/limits.js';
import { planBucket } from '../plan/bucket.js';
import { queueBucket } from '../runs/queue/bucket.js';
import { runRecordsBucket } from '../runs/records/bucket.js';
import type { Site } from '../saves/site.js';
import type { Timeline } from '../saves/timeline.js';
import { sessionsBucket } from '../sessions/bucket.js';
import { notesBucket } from '../sessions/notes/bucket.js';
import { threadsBucket } from '../threads/bucket.js';
import { workspaceBucket } from '../workspace/bucket.js';
import { userItemsBucket } from './items/user-bucket.js';
import { mainCheckout, runList, watchFile } from './location.js';
import type { ProjectShelves } from './memory/shelves.js';
import { SESSION_FORMATS } from './sessions/formats.js';
import { worktreeNames } from './worktree-names.js';

type Owner = Pick<Site, 'root' | 'store'> & {
  rules: PathRules;
  timeline(): Timeline;
  shelves(): Promise<ProjectShelves>;
};

export interface Registry {
  workspace: Bucket;
  sessions: Bucket;
  buckets: readonly Bucket[];
  lasting: readonly LastingBucket[];
}

export function bucketsOf(site: Owner, limits: CaptureLimits): Registry {
  const { root, rules } = site;
  const workspace = workspaceBucket({ rules, limits, runList: () => runList(root), watchFile: () => watchFile(root) });
  const sessions = sessionsBucket(SESSION_FORMATS);
  return {
    workspace,
    sessions,
    // A load plans them in this order and applies them in reverse. The workspace's git runs while the later ones capture.
    buckets: [appStateBucket(() => site.store()), workspace, sessions],
    lasting: [
      effectsBucket,
      notesBucket,
      queueBucket(() => worktreeNames(root)),
      appRecordsBucket,
      runRecordsBucket,
      threadsBucket((id) => site.timeline().readIfSound(id)?.envelope),
      planBucket(AGENTS),
      memoryBucket(() => site.shelves()),
      userItemsBucket(() => site.shelves()),
      agentNotesBucket(AGENTS, () => mainCheckout(root)),
    ],
  };
}
