import { join } from 'node:path';
import type { CallEnd, CallStart, HookDetail, HookDialect, HookEvent } from '../../model/hook.js';
import { commandLineOf } from '../../store/processes.js';
import { callStart, callsQuicksave, readHookInput, removalBy, writeReply } from '../hook-input.js';
import { type Fields, fieldsOf, textOf } from '../records.js';
import { endingOf, hasJustCompacted } from './latest-records.js';

export const HOOKS_FILE = '.codex/hooks.json';

/** Each event that Quicksave takes. Codex gives those that are `isHurried` 1 second, or 3 if asked. */
export const EVENTS: Record<
  string,
  { matcher?: string; heardBy: ReturnType<HookDialect['audience']>; isHurried?: true }
> = {
  SessionStart: { heardBy: 'both' },
  UserPromptSubmit: { heardBy: 'both' },
  PreToolUse: { matcher: '^(Bash|apply_patch|mcp__.*)$', heardBy: 'both' },
  PostToolUse: { matcher: '^(Bash|apply_patch|mcp__.*)$', heardBy: 'both' },
  Stop: { heardBy: 'user' },
  Interrupt: { heardBy: 'nobody', isHurried: true },
  PreCompact: { heardBy: 'nobody' },
  SessionEnd: { heardBy: 'nobody', isHurried: true },
};

const START_CAUSES = { resume: 'resume', fork: 'resume', clear: 'clear', compact: 'compact' } as const;

function startOf(input: Fields): CallStart {
  const call = callStart(input, { canAsk: false });
  if (input.tool_name !== 'apply_patch') return call;
  // No hook follows a patch that fails.
  return { ...call, use: removalBy(textOf(fieldsOf(input.tool_input).command) ?? ''), hasNoEnd: true };
}

function callEnd(input: Fields): CallEnd {
  const { tool_name: tool, tool_response: response } = input;
  // Codex turns a shell command that only applies a patch into a call of that tool, and the command has no end of its own.
  const id = textOf(tool === 'apply_patch' ? (input.parent_tool_use_id ?? input.tool_use_id) : input.tool_use_id) ?? '';
  const call = { id, isSubagent: 'agent_id' in input, output: textOf(response) ?? JSON.stringify(response ?? '') };
  if (tool === 'Bash') return { ...call, ...endingOf(textOf(input.transcript_path) ?? '', id, call.output) };
  return { ...call, outcome: fieldsOf(response).isError ? 'failed' : 'succeeded', exitCode: null };
}

function detailOf(name: string, input: Fields): HookDetail | null {
  if (name === 'PreToolUse') return { type: 'before-call', call: startOf(input) };
  if (name === 'PostToolUse') return { type: 'after-calls', calls: [callEnd(input)] };
  // A subagent's prompts and compactions come under the user's session, and are none of its own.
  switch ('agent_id' in input ? null : name) {
    case 'SessionStart': {
      const cause = START_CAUSES[input.source as keyof typeof START_CAUSES] ?? 'startup';
      // A resumed thread that compacts at once starts twice, and one brief is enough.
      if (cause === 'resume' && hasJustCompacted(textOf(input.transcript_path) ?? '')) return null;
      return { type: 'session-start', cause, fork: input.source === 'fork' ? 'part' : null };
    }
    case 'UserPromptSubmit':
      return { type: 'prompt', text: textOf(input.prompt) ?? '', finished: [] };
    case 'Stop':
      return { type: 'turn-end', reply: textOf(input.last_assistant_message) ?? '', hasSubagents: false };
    case 'Interrupt':
      return { type: 'turn-end', reply: null, hasSubagents: false, isInterrupted: true };
    case 'PreCompact':
      return { type: 'before-compaction' };
    case 'SessionEnd':
      return { type: 'session-end', isCleared: false };
    default:
      return null;
  }
}

function read(input: string, name: string): HookEvent | null {
  const event = readHookInput(input, { agent: 'codex', name }, detailOf);
  if (event?.session.pid && commandLineOf(event.session.pid).includes('--managed-daemon'))
    event.session.screen = 'codex';
  return event;
}

export const codexHooks: HookDialect = {
  agent: 'codex',
  // The folder in a hook's input is that of the call, which may be anywhere.
  launchFolder: () => process.cwd(),
  read,
  audience: (name) => EVENTS[name]?.heardBy ?? 'nobody',
  write: writeReply,
  isWired: (root) => callsQuicksave(join(root, HOOKS_FILE), 'codex'),
  sandbox: {
    callId: () => process.env.CODEX_TOOL_CALL_ID || process.env.CODEX_THREAD_ID || null,
    variablesFor: ({ id }) => ({ CODEX_SESSION_ID: id }),
  },
};
