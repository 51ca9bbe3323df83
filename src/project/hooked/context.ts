import type { HookEvent, HookReply } from '../../model/hook.js';
import type { Presence } from '../../sessions/presence.js';
import type { Faults } from '../faults.js';
import type { ProjectSite } from '../project-site.js';

/** One run of a hook. */
export interface HookRun {
  root: string;
  event: HookEvent;
  presence: Presence;
  faults: Faults;
  /** Filled in as the hook goes, so that what is ready is still said if a later step runs out of time. */
  reply: HookReply;
  /** A load has left this conversation behind, and the user has not prompted it since. */
  isRewound?: boolean;
  /** Runs one step. A fault in it is recorded, and the hook goes on. */
  attempt(step: () => unknown): Promise<void>;
}

export interface Hooked extends HookRun {
  site: ProjectSite;
}
