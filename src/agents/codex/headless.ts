import { relative } from 'node:path';
import type { Headless, Heard, Permissions, TurnRequest } from '../../model/headless.js';
import { type Fields, fieldsOf, textOf } from '../records.js';

const PROFILE = 'quicksave-run';

/** The usual sandbox would leave all of /tmp writable, and all of the folder that the session is in. */
function profileFor({ writable, allowsNetwork, root }: TurnRequest, scratch: string): string {
  const write = (path: string): string => `${JSON.stringify(path)}="write"`;
  const entries = ['":root"="read"'];
  if (writable !== 'nothing') {
    // From the project's top, since Codex takes a path with brackets in it for a pattern, and refuses that.
    const folders = writable === 'project' ? ['.'] : writable.folders.map((folder) => relative(root, folder));
    entries.push(`":workspace_roots"={${folders.map(write).join(',')}}`, write(scratch));
  }
  return `{filesystem={${entries.join(',')}},network={enabled=${allowsNetwork}}}`;
}

function gapsOf({ writable, allowsNetwork }: Permissions): string[] {
  return [
    "Codex's sandbox does not hold your MCP servers, or commands that your own rules allow.",
    ...(writable === 'project' ? ["Codex's sandbox keeps .git read-only, so it cannot commit."] : []),
    ...(allowsNetwork ? ["Codex's sandbox leaves the whole network open, whichever effects the contract allows."] : []),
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
  traits: (permissions) => ({ cost: 'none', isConfined: true, gaps: gapsOf(permissions) }),
  launch: (request, scratch) => ({
    argv: [
      ...['codex', 'exec', '--json', '--skip-git-repo-check', '-C', request.root],
      ...['-c', 'approval_policy="never"', '-c', `default_permissions="${PROFILE}"`],
      ...['-c', `permissions.${PROFILE}=${profileFor(request, scratch)}`],
      ...(request.model === null ? [] : [`--model=${request.model}`]),
      ...(request.resume === null ? [] : ['resume', request.resume]),
      '-',
    ],
    // The relay for `quicksave` commands has its mailbox there.
    env: { TMPDIR: scratch },
  }),
  listen: () => read,
};
