import { relative } from 'node:path';
import type { Headless, Heard, Permissions, TurnRequest } from '../../model/headless.js';
import { type Fields, fieldsOf, textOf } from '../records.js';

const PROFILE = 'quicksave-run';

/** The usual sandbox would leave all of /tmp writable, and all of the folder that the session is in. */
function profileFor({ writable, allowsEffects, root }: TurnRequest, scratch: string): string {
  const write = (path: string): string => `${JSON.stringify(path)}="write"`;
  const entries = ['":root"="read"'];
  if (writable !== 'nothing') {
    // From the project's top, since Codex takes a path with brackets in it for a pattern, and refuses that.
    const folder = (writable !== 'project' && relative(root, writable.folder)) || '.';
    entries.push(`":workspace_roots"={${write(folder)}}`, write(scratch));
  }
  return `{filesystem={${entries.join(',')}},network={enabled=${allowsEffects}}}`;
}

function gapsOf({ writable, allowsEffects }: Permissions): string[] {
  return [
    "Codex's sandbox does not hold your MCP servers, or commands that your own rules allow.",
    ...(writable === 'project' ? ["Codex's sandbox keeps .git read-only, so it cannot commit."] : []),
    ...(allowsEffects
      ? ["Codex's sandbox leaves the whole network open, since the contract allows an outside effect."]
      : []),
  ];
}

function read(event: Fields): Heard {
  const item = fieldsOf(event.item);
  switch (event.type) {
    case 'thread.started':
      return { session: String(event.thread_id) };
    case 'item.started':
    case 'item.completed':
      // An item of this type is only a warning.
      if (item.type === 'error') return {};
      return { trouble: null, ...(item.type === 'agent_message' && { reply: textOf(item.text) ?? '' }) };
    case 'turn.completed':
      return { trouble: null, isFinished: true };
    case 'error':
    case 'turn.failed':
      return { trouble: { message: String(event.message ?? fieldsOf(event.error).message) } };
    default:
      return {};
  }
}

export const codexHeadless: Headless = {
  traits: (permissions) => ({ cost: 'none', gaps: gapsOf(permissions) }),
  launch: (request, scratch) => ({
    argv: [
      ...['codex', 'exec', '--json', '--skip-git-repo-check', '-C', request.root],
      ...['-c', 'approval_policy="never"', '-c', `default_permissions="${PROFILE}"`],
      ...['-c', `permissions.${PROFILE}=${profileFor(request, scratch)}`],
      ...(request.resume === null ? [] : ['resume', request.resume]),
      '-',
    ],
    // The relay for `quicksave` commands has its mailbox there.
    env: { TMPDIR: scratch },
  }),
  listen: () => read,
};
