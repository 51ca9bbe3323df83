import type { AgentAdapter } from '../model/agent.js';
import { claudeCode } from './claude-code/adapter.js';
import { codex } from './codex/adapter.js';

export const AGENTS: readonly AgentAdapter[] = [claudeCode, codex];
