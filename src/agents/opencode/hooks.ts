import { join } from 'node:path';
import type { HookDialect } from '../../model/hook.js';
import { copiesFolder } from '../../store/machine-folder.js';
import { moduleDialect } from '../module-hooks.js';

export const PLUGIN = '.opencode/plugins/quicksave.js';

/** opencode keeps no transcript, so this file of ours stands for one. */
export function copyOf(sessionId: string): string {
  return join(copiesFolder(), `opencode-${encodeURIComponent(sessionId)}.jsonl`);
}

const dialect = moduleDialect('opencode', PLUGIN);

export const opencodeHooks: HookDialect = {
  ...dialect,
  read(input, name) {
    const event = dialect.read(input, name);
    return event && { ...event, session: { ...event.session, transcript: copyOf(event.session.id) } };
  },
};
