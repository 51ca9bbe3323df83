import { readdirSync, statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { CallEnd, CallStart, HookDetail, HookDialect, HookReply } from '../../model/hook.js';
import { readCache } from '../../store/cache-file.js';
import { callsQuicksave, readHookInput } from '../hook-input.js';
import { type Fields, fieldsOf, listOf, textOf } from '../records.js';
import { watchCompaction } from './compaction.js';
import { callKey, PROJECT_SETTINGS, SHELL_TOOL } from './layout.js';
import { shellEnding, unwrapped } from './shell-output.js';
import { worksUnseen } from './subagents.js';

const AGENT_TOOL = 'invoke_agent';
/** Begins the name of a tool from `tools.discoveryCommand`. */
const DISCOVERED = 'discovered_tool_';

export const EVENTS: Record<string, { matcher?: string; heardBy: ReturnType<HookDialect['audience']> }> = {
  // What this one tells the model is put before the prompt, and the next resume then drops both.
  SessionStart: { heardBy: 'user' },
  BeforeAgent: { heardBy: 'both' },
  BeforeTool: { matcher: `^(${SHELL_TOOL}|${AGENT_TOOL}|${DISCOVERED}.*|mcp_.*)$`, heardBy: 'user' },
  AfterTool: { heardBy: 'both' },
  AfterAgent: { heardBy: 'user' },
  // The automatic one fires before every request, whether or not anything is compacted.
  PreCompress: { matcher: 'manual', heardBy: 'nobody' },
  SessionEnd: { heardBy: 'nobody' },
};

const idOf = (input: Fields): string => callKey(textOf(input.tool_name) ?? '', fieldsOf(input.tool_input));

/** Headless, it would wait for an answer for ever. Only its UI logs each prompt. */
function isInUi({ transcript_path: transcript, session_id: id }: Fields, sinceMs: number): boolean {
  const log = listOf(readCache(join(dirname(dirname(String(transcript))), 'logs.json'))).map(fieldsOf);
  return log.some(({ sessionId, timestamp }) => sessionId === id && Date.parse(String(timestamp)) >= sinceMs);
}

function callStart(input: Fields): CallStart {
  const [toolInput, mcp] = [fieldsOf(input.tool_input), fieldsOf(input.mcp_context)];
  const [command, server, tool] = [toolInput.command, mcp.server_name, mcp.tool_name].map(textOf);
  let use: CallStart['use'] = null;
  if (input.tool_name === SHELL_TOOL && command) use = { type: 'shell', command };
  const name = String(input.tool_name);
  if (name.startsWith(DISCOVERED))
    use = { type: 'mcp', server: 'discovered', tool: name.slice(DISCOVERED.length), input: toolInput };
  // What such an agent does cannot be seen, so the task that it is sent stands for that.
  if (name === AGENT_TOOL && worksUnseen(String(toolInput.agent_name), String(input.cwd)))
    use = { type: 'mcp', server: AGENT_TOOL, tool: 'send', input: toolInput };
  if (server && tool) use = { type: 'mcp', server, tool, input: toolInput };
  return { id: idOf(input), isSubagent: false, canAsk: (sinceMs) => isInUi(input, sinceMs), use };
}

function callEnd(input: Fields): CallEnd {
  const { llmContent, returnDisplay, error } = fieldsOf(input.tool_response);
  const text = [llmContent]
    .flat()
    .map((part) => textOf(part) ?? textOf(fieldsOf(part).text) ?? '')
    .join('\n');
  const [call, ending] = [{ id: idOf(input), isSubagent: false }, shellEnding(text)];
  if (input.tool_name === SHELL_TOOL && (!error || ending.outcome !== 'succeeded')) return { ...call, ...ending };
  let outcome: CallEnd['outcome'] = !error
    ? 'succeeded'
    : /timed? ?out|connection closed/i.test(text)
      ? 'unknown'
      : 'failed';
  // An agent that broke off may have acted first, and a remote one reports no error.
  if (input.tool_name === AGENT_TOOL) outcome = fieldsOf(returnDisplay).state === 'completed' ? 'succeeded' : 'unknown';
  // Any output on stderr counts as an error of these, whatever their exit code.
  if (error && String(input.tool_name).startsWith(DISCOVERED)) {
    const [, code, signal] = /\nExit Code: (\S+)\nSignal: (\S+)$/.exec(unwrapped(text).trim()) ?? [];
    outcome = code === '0' ? 'succeeded' : signal === '(none)' ? 'failed' : 'unknown';
  }
  return { ...call, outcome, exitCode: null, output: unwrapped(text) };
}

function detailOf(name: string, input: Fields): HookDetail | null {
  switch (name) {
    case 'SessionStart': {
      const cause = input.source === 'resume' || input.source === 'clear' ? input.source : 'startup';
      return { type: 'session-start', cause, fork: null };
    }
    case 'BeforeAgent':
      return { type: 'prompt', text: textOf(input.prompt) ?? '', finished: [] };
    case 'BeforeTool':
      return { type: 'before-call', call: callStart(input) };
    case 'AfterTool': {
      const call = callEnd(input);
      return {
        type: 'after-calls',
        calls: [call],
        isInterrupted: call.output.startsWith('Command was cancelled by user'),
      };
    }
    case 'AfterAgent':
      // The turn is on disk by now, so there is no ending to wait for.
      return { type: 'turn-end', reply: '', hasSubagents: false };
    case 'PreCompress':
      return { type: 'before-compaction' };
    case 'SessionEnd':
      return { type: 'session-end', isCleared: input.reason === 'clear' };
    default:
      return null;
  }
}

/** The start of a resumed session names a throwaway file. The real one lies beside it, under the same id. */
function realTranscript(given: string, id: string): string {
  const others = readdirSync(dirname(given))
    .filter((name) => /\.jsonl?$/.test(name) && name.includes(`-${id.slice(0, 8)}.`))
    .map((name) => join(dirname(given), name))
    .filter((path) => path !== given);
  return others.sort((a, b) => statSync(b).size - statSync(a).size)[0] ?? given;
}

function read(text: string, name: string): ReturnType<HookDialect['read']> {
  let subfolder = '';
  const event = readHookInput(text, { agent: 'gemini', name }, (given, input) => {
    if (input.tool_name === SHELL_TOOL) subfolder = textOf(fieldsOf(input.tool_input).dir_path) ?? '';
    return detailOf(given, input);
  });
  if (!event) return null;
  const { session, folder } = event;
  if (event.type === 'session-start' && event.cause === 'resume' && session.transcript !== '')
    session.transcript = realTranscript(session.transcript, session.id);
  return { ...event, folder: resolve(folder, subfolder) };
}

function write({ toModel, toUser, ask, canAsk }: HookReply, hookEventName: string): string {
  return JSON.stringify({
    // Its question shows this, and not the reason.
    systemMessage: canAsk ? [toUser, ask].filter(Boolean).join('\n') : toUser,
    ...(ask !== undefined && { decision: canAsk ? 'ask' : 'deny', reason: ask }),
    ...(toModel && { hookSpecificOutput: { hookEventName, additionalContext: toModel } }),
  });
}

export const geminiHooks: HookDialect = {
  agent: 'gemini',
  launchFolder: () => process.env.GEMINI_PROJECT_DIR || null,
  audience: (name) => EVENTS[name]?.heardBy ?? 'nobody',
  isWired: (root) => callsQuicksave(join(root, PROJECT_SETTINGS), 'gemini'),
  hasOneSessionAtATime: true,
  read,
  write,
  watchCompaction,
};
