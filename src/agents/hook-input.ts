// What the agents that run hooks as shell commands have in common. The hook of every tool call loads this.
import { existsSync, readFileSync, statSync } from 'node:fs';
import type { CallStart, HookDetail, HookEvent, HookReply } from '../model/hook.js';
import { type Fields, fieldsOf, textOf } from './records.js';

/** Our hook commands set this to the process that runs them. */
export const PID_VARIABLE = 'QUICKSAVE_AGENT_PID';

export function isOurCommand(text: string, agent: string): boolean {
  return new RegExp(`quicksave.{0,9} hook ${agent} `).test(text);
}

export function callsQuicksave(settingsFile: string, agent: string): boolean {
  // In Claude Code's sandbox, a device that cannot be opened stands in for one that is missing.
  return (
    existsSync(settingsFile) &&
    statSync(settingsFile).isFile() &&
    isOurCommand(readFileSync(settingsFile, 'utf8'), agent)
  );
}

export function readHookInput(
  text: string,
  given: { agent: string; name: string; pidVariable?: string },
  detailOf: (name: string, input: Fields) => HookDetail | null,
): HookEvent | null {
  const input = fieldsOf(JSON.parse(text));
  const [id, name] = [textOf(input.session_id), textOf(input.hook_event_name) ?? given.name];
  if (!id) throw new Error('it names no session');
  const detail = detailOf(name, input);
  const pid = Number(process.env[given.pidVariable ?? PID_VARIABLE]) || null;
  return (
    detail && {
      ...detail,
      name,
      session: { agent: given.agent, id, transcript: textOf(input.transcript_path) ?? '', pid },
      folder: textOf(input.cwd) ?? process.cwd(),
      model: textOf(input.model),
      promptId: textOf(input.prompt_id),
    }
  );
}

/** Null for a patch that deletes no file. */
export function removalBy(patch: string): CallStart['use'] {
  const paths = Array.from(patch.matchAll(/^\s*\*\*\* Delete File: (.+)/gm), ([, path = '']) => path.trim());
  return paths.length > 0 ? { type: 'removal', tool: `apply_patch, deleting ${paths.join(', ')}`, paths } : null;
}

/** For Claude Code's `PreToolUse`, whose form Codex has taken over. */
export function callStart(input: Fields, { canAsk }: { canAsk: boolean }): CallStart {
  const [tool, toolInput] = [textOf(input.tool_name) ?? '', fieldsOf(input.tool_input)];
  const [command, mcp] = [textOf(toolInput.command), /^mcp__(.+?)__(.+)$/.exec(tool)];
  let use: CallStart['use'] = null;
  if (/^(Bash|Monitor|PowerShell)$/.test(tool) && command !== null)
    use = { type: 'shell', command, isPowerShell: tool === 'PowerShell' };
  if (tool === 'ExitWorktree' && toolInput.action === 'remove') use = { type: 'removal', tool };
  if (mcp) use = { type: 'mcp', server: mcp[1] ?? '', tool: mcp[2] ?? '', input: toolInput };
  return { id: textOf(input.tool_use_id) ?? '', isSubagent: 'agent_id' in input, canAsk: () => canAsk, use };
}

/** Likewise, a hook's output. */
export function writeReply({ toModel, toUser, ask, canAsk }: HookReply, hookEventName: string): string {
  const permissionDecision = canAsk ? 'ask' : 'deny';
  const decision = ask === undefined ? {} : { permissionDecision, permissionDecisionReason: ask };
  const specific = toModel || ask ? { hookEventName, additionalContext: toModel, ...decision } : undefined;
  return JSON.stringify({ systemMessage: toUser, hookSpecificOutput: specific });
}
