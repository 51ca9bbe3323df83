import { join } from 'node:path';
import { AGENTS } from '../../agents/registry.js';
import type { SessionFormat } from '../../model/agent.js';
import { customSessions } from '../../sessions/custom/adapter.js';
import { storeFolder } from '../location.js';
import { worktreeName } from '../worktree-names.js';

export const customSessionFolder = (root: string): string => join(storeFolder(root), 'sessions', worktreeName(root));

export const CUSTOM_SESSIONS = customSessions(customSessionFolder);

/** Every kind of session that can be saved. */
export const SESSION_FORMATS: readonly SessionFormat[] = [...AGENTS, CUSTOM_SESSIONS];
