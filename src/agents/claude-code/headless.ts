import type { Denial, Headless, Heard, Permissions, Traits } from '../../model/headless.js';
import { OUR_SERVER } from '../../model/plan.js';
import { RUN_VARIABLES } from '../../model/run.js';
import { readBlocks } from '../../store/blocks.js';
import { type Fields, fieldsOf, listOf, recordsIn, textOf, textsOf } from '../records.js';
import { findById } from './find.js';
import { blocksOf } from './records.js';
import { sandboxFor, variablesInSandbox } from './sandbox.js';

/** What a doer needs to keep its folder. `mkdir` can leave no more than an empty folder elsewhere. */
const FOLDER_COMMANDS = ['mkdir', 'quicksave run trace', 'quicksave run check', 'quicksave run resume'];

function permissionArguments({ writable }: Permissions, sandbox: Fields): string[] {
  if (writable === 'nothing')
    return ['--permission-mode', 'dontAsk', '--tools', 'Read,Grep,Glob', '--strict-mcp-config'];
  const rules =
    writable === 'project'
      ? ['Bash']
      : [
          // A rule is a gitignore pattern, and two slashes begin an absolute one.
          ...writable.folders.map((folder) => `Edit(/${folder.replace(/[\\*?[\]]/g, '\\$&')}/**)`),
          ...FOLDER_COMMANDS.map((command) => `Bash(${command} *)`),
        ];
  // As settings, since `--allowedTools` splits at commas and spaces.
  const settings = {
    permissions: { allow: [...rules, 'WebFetch', 'WebSearch', `mcp__${OUR_SERVER}`] },
    // That would let any command run, and write all of the project.
    sandbox: { ...sandbox, autoAllowBashIfSandboxed: false },
  };
  return [
    '--permission-mode',
    writable === 'project' ? 'acceptEdits' : 'dontAsk',
    '--settings',
    JSON.stringify(settings),
  ];
}

function confinementOf(permissions: Permissions): Omit<Traits, 'cost'> {
  const { writable } = permissions;
  if (writable === 'nothing') return { isConfined: true, gaps: [] };
  if (writable !== 'project')
    return {
      isConfined: true,
      gaps: [
        'Claude Code runs no scripts or builds. An edit elsewhere that your own settings allow is not prevented, and ends the run.',
      ],
    };
  const sandbox = sandboxFor(permissions);
  const gap =
    typeof sandbox === 'string'
      ? `Claude Code's commands can write outside the project and reach the network, since ${sandbox}.`
      : "Claude Code's sandbox does not hold your MCP servers, or the hosts and commands that your own settings open.";
  return { isConfined: typeof sandbox !== 'string', gaps: [gap] };
}

/** A resumed session goes on counting from here. */
function costSoFar(id: string | null): number {
  const session = id === null ? null : findById(id);
  let usd = 0;
  for (const record of session ? recordsIn(readBlocks(session.path)) : [])
    if (record.type === 'cost-state') usd = Number(record.totalCostUSD) || 0;
  return usd;
}

function denialOf({ tool_use_id: id, tool_name: name, tool_input: input }: Fields): Denial {
  const { command, file_path: path } = fieldsOf(input);
  const kind = /^(Write|Edit)$/.test(String(name)) ? 'edit' : undefined;
  return { id: String(id), name: String(name), target: textOf(command ?? path) ?? '', kind, denied: true };
}

function resultOf(event: Fields, earlierUsd: number): Heard {
  const reportedUsd = Math.max((Number(event.total_cost_usd) || 0) - earlierUsd, 0);
  if (!event.is_error) return { reportedUsd, isFinished: true, trouble: null, reply: textOf(event.result) ?? '' };
  const message = textOf(event.result) || listOf(event.errors).join(' ') || String(event.subtype);
  const isOverBudget = event.subtype === 'error_max_budget_usd';
  return { reportedUsd, trouble: { message, status: Number(event.api_error_status), isOverBudget } };
}

function read(event: Fields, earlierUsd: number): Heard {
  if (event.type === 'result')
    return { ...resultOf(event, earlierUsd), denials: listOf(event.permission_denials).map(fieldsOf).map(denialOf) };
  if (event.type === 'rate_limit_event') {
    const { status, resetsAt } = fieldsOf(event.rate_limit_info);
    return { retryAtMs: (status === 'rejected' && Number(resetsAt) * 1000) || null };
  }
  if (event.type === 'assistant' && !event.error) {
    const reply = event.parent_tool_use_id ? '' : textsOf(blocksOf(event)).join('\n');
    return { trouble: null, ...(reply && { reply }) };
  }
  if (event.subtype === 'api_retry')
    return {
      trouble: {
        message: event.error_status ? `API error ${event.error_status} (${event.error})` : 'Connection error.',
        status: Number(event.error_status),
      },
    };
  return event.subtype === 'init' ? { session: String(event.session_id) } : {};
}

export const claudeCodeHeadless: Headless = {
  traits: (permissions) => ({ cost: 'enforced', ...confinementOf(permissions) }),
  launch(request, scratch) {
    const sandbox = request.writable === 'nothing' ? 'it runs no commands' : sandboxFor(request);
    return {
      argv: [
        ...['claude', '-p', '--output-format', 'stream-json', '--verbose'],
        ...permissionArguments(request, fieldsOf(sandbox)),
        ...(request.model === null ? [] : [`--model=${request.model}`]),
        ...(request.resume === null ? [] : [`--resume=${request.resume}`]),
        ...(request.budgetUsd === null ? [] : [`--max-budget-usd=${request.budgetUsd}`]),
      ],
      env: {
        // It would wait for a server that it had started in the background, and never end the turn.
        CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1',
        ...(typeof request.writable === 'object' && { [RUN_VARIABLES.plainCommands]: '1' }),
        ...(typeof sandbox !== 'string' && variablesInSandbox(request.root, scratch)),
      },
    };
  },
  listen({ resume }) {
    const earlierUsd = costSoFar(resume);
    return (event) => read(event, earlierUsd);
  },
};
