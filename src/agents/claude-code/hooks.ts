import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import type { CallEnd, HookDetail, HookDialect } from '../../model/hook.js';
import { shellCommand } from '../../model/text.js';
import { callStart, callsQuicksave, readHookInput, writeReply } from '../hook-input.js';
import { type Fields, fieldsOf, listOf, textOf } from '../records.js';
import { isAutomatic } from './prompts.js';
import { isRefusal } from './refusals.js';
import { hasServiceFailed, SERVICE_TOOLS, serviceUse } from './services.js';

export const LOCAL_SETTINGS = '.claude/settings.local.json';

/** Other tools change neither the outside world nor files in ways that Claude Code cannot tell us of afterwards. */
const WATCHED_TOOLS = `^(Bash|Monitor|PowerShell|ExitWorktree|${[...SERVICE_TOOLS.keys()].join('|')}|mcp__.*)$`;

/** Each event that Quicksave takes, with its matcher and who hears what the hook says. */
export const EVENTS: Record<string, { matcher?: string; heardBy: ReturnType<HookDialect['audience']> }> = {
  SessionStart: { heardBy: 'both' },
  UserPromptSubmit: { heardBy: 'both' },
  PreToolUse: { matcher: WATCHED_TOOLS, heardBy: 'both' },
  PreSkillShellCommand: { heardBy: 'user' },
  PostToolUse: { matcher: WATCHED_TOOLS, heardBy: 'both' },
  PostToolUseFailure: { matcher: WATCHED_TOOLS, heardBy: 'both' },
  PostToolBatch: { heardBy: 'both' },
  Stop: { heardBy: 'user' },
  StopFailure: { heardBy: 'nobody' },
  Interrupt: { heardBy: 'nobody' },
  // Whatever this one prints is added to the instructions for the summary.
  PreCompact: { heardBy: 'nobody' },
  SessionEnd: { heardBy: 'nobody' },
};

const SENT_TO_BACKGROUND = /moved to the background as task ([\w-]+)/;
const START_CAUSES = { resume: 'resume', fork: 'resume', clear: 'clear', compact: 'compact' } as const;

function callEnd(input: Fields, how: Pick<CallEnd, 'outcome'> & Partial<CallEnd>): CallEnd {
  return { id: textOf(input.tool_use_id) ?? '', isSubagent: 'agent_id' in input, exitCode: null, output: '', ...how };
}

function succeeded(input: Fields): CallEnd {
  const [response, isMcp] = [fieldsOf(input.tool_response), String(input.tool_name).startsWith('mcp__')];
  if (response.backgroundTaskId || (response.taskId && !isMcp)) return callEnd(input, { outcome: 'running' });
  const output =
    'stdout' in response
      ? [response.stdout, response.stderr].filter(Boolean).join('\n')
      : (textOf(input.tool_response) ?? JSON.stringify(input.tool_response ?? ''));
  const task = isMcp ? SENT_TO_BACKGROUND.exec(output)?.[1] : undefined;
  if (task) return callEnd(input, { outcome: 'running', task });
  if (hasServiceFailed(input.tool_name, response)) return callEnd(input, { outcome: 'failed', output });
  return callEnd(input, { outcome: response.interrupted ? 'unknown' : 'succeeded', output });
}

function failed(input: Fields): CallEnd {
  const output = textOf(input.error) ?? '';
  const code = /^Exit code (\d+)/.exec(output)?.[1];
  const wasCutShort = input.is_interrupt || (code === undefined && /timed? ?out|connection closed/i.test(output));
  return callEnd(input, { outcome: wasCutShort ? 'unknown' : 'failed', exitCode: code ? Number(code) : null, output });
}

function backgroundEnds(prompt: string): CallEnd[] {
  return (prompt.startsWith('<task-notification>') ? prompt.split('<task-notification>') : []).flatMap((note) => {
    const field = (tag: string): string => new RegExp(`<${tag}>([^<]*)<`).exec(note)?.[1] ?? '';
    const [id, status, output] = [
      field('tool-use-id') || field('task-id'),
      field('status'),
      field('result') || field('summary'),
    ];
    const code = /exit (?:code )?(\d+)\)?$/.exec(field('summary'))?.[1];
    const outcome = status === 'completed' ? 'succeeded' : status === 'failed' ? 'failed' : 'unknown';
    // A monitor's every line of output comes this way too, with no status.
    return id && status ? [{ id, isSubagent: false, outcome, exitCode: code ? Number(code) : null, output }] : [];
  });
}

/** Whether any may still be at work. */
function hasSubagents({ background_tasks: tasks }: Fields): boolean {
  return !Array.isArray(tasks) || tasks.some((task) => !/^(shell|monitor|MCP task)$/.test(String(fieldsOf(task).type)));
}

function detailOf(name: string, input: Fields): HookDetail | null {
  switch (name) {
    case 'SessionStart':
      return {
        type: 'session-start',
        cause: START_CAUSES[input.source as keyof typeof START_CAUSES] ?? 'startup',
        fork: input.source === 'fork' ? 'whole' : null,
      };
    case 'UserPromptSubmit': {
      const prompt = textOf(input.prompt) ?? '';
      return { type: 'prompt', text: isAutomatic(prompt) ? '' : prompt, finished: backgroundEnds(prompt) };
    }
    case 'PreToolUse': {
      const call = callStart(input, { canAsk: true });
      const use = call.use ?? serviceUse(String(input.tool_name), fieldsOf(input.tool_input));
      return { type: 'before-call', call: { ...call, use } };
    }
    // A command in the text of a skill is no tool call. Like a subagent's, it is not in the transcript.
    case 'PreSkillShellCommand':
      return {
        type: 'before-call',
        call: { ...callStart(input, { canAsk: false }), isSubagent: true, hasNoEnd: true },
      };
    case 'PostToolUse':
      return { type: 'after-calls', calls: [succeeded(input)] };
    case 'PostToolUseFailure':
      return { type: 'after-calls', calls: [failed(input)] };
    case 'PostToolBatch': {
      // A call that ran to its end has had its own event by now.
      const calls = listOf(input.tool_calls).map(fieldsOf);
      const end = (call: Fields): CallEnd => {
        const output = textOf(call.tool_response) ?? '';
        return callEnd({ ...input, ...call }, { outcome: isRefusal(output) ? 'not-run' : 'unseen', output });
      };
      return { type: 'after-calls', calls: calls.map(end) };
    }
    case 'Stop':
      return { type: 'turn-end', reply: textOf(input.last_assistant_message) ?? '', hasSubagents: hasSubagents(input) };
    case 'StopFailure':
      return { type: 'turn-end', reply: null, hasSubagents: hasSubagents(input) };
    case 'Interrupt':
      return 'agent_id' in input
        ? null
        : { type: 'turn-end', reply: null, hasSubagents: hasSubagents(input), isInterrupted: true };
    case 'PreCompact':
      return { type: 'before-compaction' };
    case 'SessionEnd':
      return { type: 'session-end', isCleared: input.reason === 'clear' };
    // These two are our mod's.
    case 'BeforeRewind':
      return { type: 'own-undo' };
    case 'Rewound':
      return { type: 'own-rewind', firstLeft: textOf(input.first_left) ?? '' };
    default:
      return null;
  }
}

export const claudeCodeHooks: HookDialect = {
  agent: 'claude-code',
  launchFolder: () => process.env.CLAUDE_PROJECT_DIR || null,
  audience: (name) => EVENTS[name]?.heardBy ?? 'nobody',
  write: writeReply,
  read: (text, name) => readHookInput(text, { agent: 'claude-code', name, pidVariable: 'CLAUDE_PID' }, detailOf),
  isWired: (root) => callsQuicksave(join(root, LOCAL_SETTINGS), 'claude-code'),

  offerPrograms(folder) {
    const file = process.env.CLAUDE_ENV_FILE;
    if (file) appendFileSync(file, `export PATH="$PATH":${shellCommand(folder)}\n`);
  },
};
