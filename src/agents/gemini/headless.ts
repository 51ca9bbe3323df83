import { writeFileSync } from 'node:fs';
import { join, relative } from 'node:path';
import { stringify } from 'smol-toml';
import type { Headless, Heard, Permissions, TurnRequest } from '../../model/headless.js';
import { OUR_SERVER } from '../../model/plan.js';
import { escapeRegExp } from '../../model/text.js';
import { type Fields, fieldsOf, textOf } from '../records.js';
import { MAX_TEXT_LENGTH } from '../turn-log.js';

const EDITING_TOOLS = ['write_file', 'replace'];

/** A pattern is matched against a call's arguments as JSON, with a NUL around each. */
function rulesFor({ writable, root }: TurnRequest): Fields[] {
  const denial = { toolName: [...EDITING_TOOLS, 'run_shell_command'], decision: 'deny', priority: 900 };
  if (typeof writable === 'string') return [denial];
  const inJson = (path: string): string => escapeRegExp(JSON.stringify(path).slice(1, -1));
  const edits = (path: string, decision: string, priority: number): Fields => ({
    toolName: EDITING_TOOLS,
    argsPattern: `\\x00"file_path":"${path}`,
    decision,
    priority,
  });
  return [
    denial,
    ...writable.folders
      .flatMap((folder) => [folder, relative(root, folder)])
      .map((folder) => edits(`${inJson(folder)}/`, 'allow', 901)),
    { toolName: ['web_fetch', 'google_web_search'], decision: 'allow', priority: 901 },
    // Ways back out of the folder: two dots, plain, encoded, or split by a character that Gemini CLI drops.
    ...['/\\.\\./', '%2[eEfF]', '\\\\u0000'].map((way) => edits(`[^\\x00]*${way}`, 'deny', 902)),
    { toolName: '*', mcpName: OUR_SERVER, decision: 'allow', priority: 901 },
  ];
}

function permissionArguments(request: TurnRequest, scratch: string): string[] {
  if (request.writable === 'project') return ['--approval-mode', 'yolo'];
  const policy = join(scratch, 'policy.toml');
  writeFileSync(policy, stringify({ rule: rulesFor(request) }));
  // With `--policy`, the user's own policies would be left out.
  return ['--approval-mode', 'default', '--admin-policy', policy];
}

function gapsOf({ writable }: Permissions): string[] {
  if (writable === 'project')
    return [
      "Gemini CLI's commands can write outside the project and reach the network, unless you have turned on its container or Seatbelt sandbox.",
    ];
  return ['Gemini CLI can run no commands, but keeps the MCP tools that your own settings allow.'];
}

function listen(): (event: Fields, earlier: Heard) => Heard {
  let reply = '';
  return (event, earlier) => {
    if (event.type === 'init') return { session: String(event.session_id) };
    if (event.type === 'tool_use') reply = '';
    if (event.type === 'message' && event.role === 'assistant') {
      reply = (reply + (textOf(event.content) ?? '')).slice(-MAX_TEXT_LENGTH);
      return { reply, trouble: null };
    }
    if (event.type === 'error' && event.severity === 'error') return { trouble: { message: String(event.message) } };
    if (event.type !== 'result') return {};
    if (event.status === 'success') return { isFinished: true };
    return {
      trouble: { message: textOf(fieldsOf(event.error).message) ?? earlier.trouble?.message ?? 'The turn failed.' },
    };
  };
}

export const geminiHeadless: Headless = {
  traits: (permissions) => ({
    cost: 'none',
    isConfined: permissions.writable !== 'project',
    gaps: gapsOf(permissions),
  }),
  launch: (request, scratch) => ({
    argv: [
      ...['gemini', '--output-format', 'stream-json'],
      ...permissionArguments(request, scratch),
      ...(request.model === null ? [] : [`--model=${request.model}`]),
      ...(request.resume === null ? [] : [`--resume=${request.resume}`]),
    ],
  }),
  listen,
  retryIn: (line) => /^Attempt \d+ failed.*Retrying/.exec(line)?.[0] ?? null,
};
