// Apart from the registry of adapters, so that the hook of an ordinary tool call loads none of those.
import type { HookDialect } from '../model/hook.js';
import { claudeCodeHooks } from './claude-code/hooks.js';
import { codexHooks } from './codex/hooks.js';
import { geminiHooks } from './gemini/hooks.js';
import { opencodeHooks } from './opencode/hooks.js';
import { piHooks } from './pi/hooks.js';

export const HOOK_DIALECTS: readonly HookDialect[] = [claudeCodeHooks, codexHooks, piHooks, opencodeHooks, geminiHooks];
