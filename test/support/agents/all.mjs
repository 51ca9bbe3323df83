import { claudeCode } from './claude-code.mjs';
import { codex } from './codex.mjs';
import { gemini } from './gemini.mjs';
import { opencode } from './opencode.mjs';
import { pi } from './pi.mjs';

export const AGENTS = [claudeCode, codex, pi, gemini, opencode];

/** Fails the test unless the agent finished, and the API took every request. */
export function succeeded(result) {
  if (!result.ok || result.rejections.length > 0) throw new Error(`${result.rejections.join('\n')}\n${result.output}`);
  return result;
}
