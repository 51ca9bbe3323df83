// The extension for pi, under either of its package names.
import { harmless, Link, MCP_COMMAND, pathWithQuicksave } from './link.mjs';

/** The guard has no use for these, but a save in the middle of a turn has. */
const WRITING_TOOLS = new Set(['edit', 'write']);
const NOTE = { customType: 'quicksave', display: false };

function useOf({ toolName, input }) {
  if (toolName === 'bash' || toolName === 'powershell')
    return { command: input.command, isPowerShell: toolName === 'powershell' };
  const [, server, tool] = /^mcp__(.+?)__(.+)$/.exec(toolName) ?? [];
  return server ? { server, tool, input } : null;
}

function endOf({ result, isError }) {
  const output = (result?.content ?? []).map(({ text = '' }) => text).join('\n');
  if (!isError) return { outcome: 'succeeded', output };
  const code = /Command exited with code (\d+)\s*$/.exec(output)?.[1];
  if (code) return { outcome: 'failed', exitCode: Number(code), output };
  return { outcome: /abort|timed? ?out|connection closed/i.test(output.slice(-200)) ? 'unknown' : 'failed', output };
}

function causeOf(reason, sessionManager) {
  // The reason is "startup" also where pi was started on an earlier session.
  if (sessionManager.getEntries().some(({ type }) => type === 'message')) return 'resume';
  return reason === 'new' ? 'clear' : 'startup';
}

/** The calls on the branches of the session's tree that it is not on. A branch can start in the middle of a turn. */
function leftCallsIn(sessionManager) {
  const branch = new Set(sessionManager.getBranch().map(({ id }) => id));
  return sessionManager.getEntries().flatMap(({ id, message }) => (branch.has(id) ? [] : (message?.toolCallId ?? [])));
}

export default function quicksave(pi) {
  /** Kept for the session's end, since a rewind with no prompt after it leaves no mark in the file. */
  let leftCalls = [];
  /** Holds all that it needs of `ctx`, which throws once pi has begun to shut down. */
  let link;
  const open = new Set();
  const on = (event, handler) => pi.on(event, harmless(handler));

  process.env.PATH = pathWithQuicksave(process.env.PATH);
  const [command, ...args] = MCP_COMMAND;
  void harmless(() => pi.registerMcpServer?.('quicksave', { command, args, exposure: 'direct' }))();

  on('session_start', async ({ reason }, { sessionManager, cwd, hasUI, ui }) => {
    const [id, transcript = ''] = [sessionManager.getSessionId(), sessionManager.getSessionFile()];
    const tell = (text) => (hasUI ? ui.notify(text, 'warning') : console.error(text));
    link = new Link({ agent: 'pi', id, transcript, folder: cwd, tell });
    // The renamed pi gives its shell this by itself.
    process.env.PI_SESSION_FILE = transcript;
    const cause = causeOf(reason, sessionManager);
    // Not waited for: the first prompt's hook comes after it in any case.
    void link.send('session-start', { cause, isFork: reason === 'fork' });
  });

  on('before_agent_start', async ({ prompt = '' }, { model, sessionManager }) => {
    link.model = model?.id ?? null;
    const content = await link.prompt(prompt, leftCallsIn(sessionManager));
    return content === '' ? undefined : { message: { ...NOTE, content } };
  });

  on('session_tree', (_, { sessionManager }) => {
    leftCalls = leftCallsIn(sessionManager);
  });

  on('context', async ({ messages }) => {
    const asMessage = (content) => ({ role: 'custom', ...NOTE, content, timestamp: Date.now() });
    const isResult = (message) => message?.role === 'toolResult';
    return (await link.addNotes(messages, asMessage, isResult)) ? { messages } : undefined;
  });

  on('tool_call', async (event, { hasUI, ui }) => {
    const [use, call] = [useOf(event), { id: event.toolCallId, isSubagent: Boolean(event.parentToolCallId) }];
    if (!use) return;
    const reason = await link.send('before-call', { ...call, use, canAsk: hasUI });
    if (!reason || (hasUI && (await harmless(() => ui.confirm('Run this again?', reason))())))
      return void open.add(call.id);
    if (hasUI) await link.send('after-calls', { ...call, outcome: 'not-run' });
    return { block: true, reason };
  });

  // Not waited for, since pi 0.73 writes nothing more to the session until a handler returns.
  on('tool_execution_end', (event) => {
    const call = { id: event.toolCallId, isSubagent: Boolean(event.parentToolCallId) };
    if (open.delete(call.id)) void link.send('after-calls', { ...call, ...endOf(event) });
    else if (WRITING_TOOLS.has(event.toolName)) void link.send('after-calls', call);
  });

  on('agent_end', ({ messages }) => {
    const { stopReason } = messages.at(-1) ?? {};
    return link.send('turn-end', { hasFailed: stopReason === 'error', isInterrupted: stopReason === 'aborted' });
  });
  on('session_before_compact', async () => void (await link.send('before-compaction')));
  on('session_compact', () => link.compacted());

  on('session_shutdown', async ({ reason }) => {
    // With `-p`, pi 0.73 gets here before it has handed out the last events of the run.
    await new Promise((resolve) => setImmediate(resolve));
    const ending = link;
    link = undefined;
    await ending.send('session-end', { isCleared: reason === 'new', leftCalls });
  });
}
