import { HOOK_DIALECTS } from '../../agents/hook-registry.js';
import { HOOK_DEADLINE_MS, outOfTime } from '../../model/hook.js';
import { MIB } from '../../model/limits.js';
import { ProjectSite } from '../project-site.js';
import { limitsFromEnvironment } from '../settings.js';
import type { Hooked } from './context.js';

/** For each of the two locks. Together they stay inside the deadline. */
const PATIENCE_MS = 3000;
/** About a second's work. What is left over waits for the next hook. */
const FRESH_BYTES = 96 * MIB;

export function openSite(root: string, agent: string | null, onNotice?: (text: string) => void): ProjectSite {
  // No timer fires while files are being hashed, so the work checks the clock as it reports progress.
  const onProgress = (): void => {
    if (process.uptime() * 1000 > HOOK_DEADLINE_MS - 1000) throw outOfTime();
  };
  const isForSandbox = HOOK_DIALECTS.some((dialect) => dialect.agent === agent && dialect.sandbox);
  const options = {
    onProgress,
    onNotice,
    limits: { ...limitsFromEnvironment(), freshBytes: FRESH_BYTES, isForSandbox },
  };
  return new ProjectSite(root, options, { isRoot: true, isHook: true, patienceMs: PATIENCE_MS });
}

/** Runs part of a hook in another worktree of the repository. */
export async function inWorktree(hooked: Hooked, root: string, use: (there: Hooked) => Promise<void>): Promise<void> {
  const site = openSite(root, hooked.event.session.agent);
  try {
    await use({ ...hooked, root, site, presence: site.presence() });
  } finally {
    site.close();
  }
}
