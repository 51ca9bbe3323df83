import type { AgentAdapter } from '../model/agent.js';
import { claudeCode } from './claude-code/adapter.js';
import { codex } from './codex/adapter.js';
import { gemini } from './gemini/adapter.js';
import { opencode } from './opencode/adapter.js';
import { pi } from './pi/adapter.js';

export const AGENTS: readonly AgentAdapter[] = [claudeCode, codex, pi, gemini, opencode];
