// Where Gemini CLI keeps its settings and sessions.
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

export const PROJECT_SETTINGS = '.gemini/settings.json';
export const SHELL_TOOL = 'run_shell_command';
/** The model's answer to a summary. It is the one mark that a compaction leaves. */
export const SUMMARY_TAKEN = 'Got it. Thanks for the additional context!';

export function geminiFolder(): string {
  return resolve(process.env.GEMINI_CLI_HOME || homedir(), '.gemini');
}

export function userSettingsFile(): string {
  return join(geminiFolder(), 'settings.json');
}

export function resumeCommand(id: string): string[] {
  return ['gemini', '--resume', id];
}

/** Hooks are told no id for a call, so both they and the turns name it by what it does. */
export function callKey(name: string, input: Record<string, unknown>): string {
  const text = name === SHELL_TOOL ? String(input.command) : JSON.stringify(input);
  // Loading `node:crypto` would cost the hook of every call more than all the rest of it.
  let [low, high] = [0, 1];
  for (let index = 0; index < text.length; index++) {
    low = Math.imul(low ^ text.charCodeAt(index), 0x01000193);
    high = Math.imul(high + text.charCodeAt(index), 0x5bd1e995) ^ (high >>> 15);
  }
  return `${name.slice(0, 40)}-${(low >>> 0).toString(36)}${(high >>> 0).toString(36)}`;
}
