import type { Headless, Heard, Permissions } from '../../model/headless.js';
import { OUR_SERVER } from '../../model/plan.js';
import { readBlocks } from '../../store/blocks.js';
import { type Fields, fieldsOf, listOf, recordsIn, textOf, textsOf } from '../records.js';
import { findById } from './find.js';
import { blocksOf } from './records.js';

function permissionArguments({ writable }: Permissions): string[] {
  if (writable === 'nothing')
    return ['--permission-mode', 'dontAsk', '--tools', 'Read,Grep,Glob', '--strict-mcp-config'];
  // A rule is a gitignore pattern, and two slashes begin an absolute one.
  const rule = writable === 'project' ? 'Bash' : `Edit(/${writable.folder.replace(/[\\*?[\]]/g, '\\$&')}/**)`;
  // As settings, since `--allowedTools` splits at commas and spaces.
  const settings = {
    permissions: { allow: [rule, `mcp__${OUR_SERVER}`] },
    // A user's sandbox would let any command run, and write all of the project.
    ...(writable !== 'project' && { sandbox: { autoAllowBashIfSandboxed: false } }),
  };
  return [
    '--permission-mode',
    writable === 'project' ? 'acceptEdits' : 'dontAsk',
    '--settings',
    JSON.stringify(settings),
  ];
}

function gapsOf({ writable, allowsEffects }: Permissions): string[] {
  if (writable === 'nothing') return [];
  if (writable !== 'project')
    return [
      'Claude Code runs only commands that it knows to be read-only, but whatever your own settings allow stays allowed.',
    ];
  const reach = allowsEffects ? 'write outside the project' : 'write outside the project and reach the network';
  return [`Claude Code's commands can ${reach}, unless you have turned its sandbox on.`];
}

/** A resumed session goes on counting from here. */
function costSoFar(id: string | null): number {
  const session = id === null ? null : findById(id);
  let usd = 0;
  for (const record of session ? recordsIn(readBlocks(session.path)) : [])
    if (record.type === 'cost-state') usd = Number(record.totalCostUSD) || 0;
  return usd;
}

function resultOf(event: Fields, earlierUsd: number): Heard {
  const reportedUsd = Math.max((Number(event.total_cost_usd) || 0) - earlierUsd, 0);
  if (!event.is_error) return { reportedUsd, isFinished: true, trouble: null, reply: textOf(event.result) ?? '' };
  const message = textOf(event.result) || listOf(event.errors).join(' ') || String(event.subtype);
  const isOverBudget = event.subtype === 'error_max_budget_usd';
  return { reportedUsd, trouble: { message, status: Number(event.api_error_status), isOverBudget } };
}

function read(event: Fields, earlierUsd: number): Heard {
  if (event.type === 'result') return resultOf(event, earlierUsd);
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
        message: `API error ${event.error_status ?? ''} (${event.error})`,
        status: Number(event.error_status),
      },
    };
  return event.subtype === 'init' ? { session: String(event.session_id) } : {};
}

export const claudeCodeHeadless: Headless = {
  traits: (permissions) => ({ cost: 'enforced', gaps: gapsOf(permissions) }),
  launch: (request) => ({
    argv: [
      ...['claude', '-p', '--output-format', 'stream-json', '--verbose'],
      ...permissionArguments(request),
      ...(request.resume === null ? [] : [`--resume=${request.resume}`]),
      ...(request.budgetUsd === null ? [] : [`--max-budget-usd=${request.budgetUsd}`]),
    ],
    // It would wait for a server that it had started in the background, and never end the turn.
    env: { CLAUDE_CODE_DISABLE_BACKGROUND_TASKS: '1' },
  }),
  listen({ resume }) {
    const earlierUsd = costSoFar(resume);
    return (event) => read(event, earlierUsd);
  },
};
