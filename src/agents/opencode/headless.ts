import { relative } from 'node:path';
import type { Headless, Heard, Permissions, TurnRequest } from '../../model/headless.js';
import { type Fields, fieldsOf, textOf } from '../records.js';

/** It retries a limit for as long as that lasts, and says so only in its log. */
const LOG_ERRORS = ['--print-logs', '--log-level', 'ERROR'];

/** The last rule that matches wins. A question that nobody answers would end the turn, where a denial does not. */
function rulesFor({ writable, root }: TurnRequest): Fields {
  // Paths are from the top of the repository, or from / where there is none.
  const folders = (typeof writable === 'string' ? [] : writable.folders).flatMap((folder) =>
    [root, '/'].map((top) => relative(top, folder)),
  );
  const edit = { '*': 'deny', ...Object.fromEntries(folders.map((folder) => [`${folder}/*`, 'allow'])) };
  return { edit: folders.length > 0 ? edit : 'deny', bash: 'deny', external_directory: 'deny' };
}

function gapsOf({ writable }: Permissions): string[] {
  if (writable === 'project')
    return ['opencode has no sandbox, so it can write outside the project and reach the network.'];
  return [
    'opencode can run no commands, but keeps your MCP tools, and what your own settings allow for a path or an agent.',
  ];
}

function read(event: Fields): Heard {
  const part = fieldsOf(event.part);
  const heard: Heard = typeof event.sessionID === 'string' ? { session: event.sessionID } : {};
  if (event.type === 'text') return { ...heard, reply: textOf(part.text) ?? '' };
  if (event.type === 'error') {
    const { name, data } = fieldsOf(event.error);
    const { message = name, statusCode } = fieldsOf(data);
    return { ...heard, trouble: { message: String(message), status: Number(statusCode) } };
  }
  if (event.type !== 'step_finish') return heard;
  return { ...heard, trouble: null, isFinished: part.reason !== 'tool-calls' };
}

export const opencodeHeadless: Headless = {
  traits: (permissions) => ({
    cost: 'reported',
    isConfined: permissions.writable !== 'project',
    gaps: gapsOf(permissions),
  }),
  launch(request) {
    const argv = [
      'opencode',
      'run',
      '--format',
      'json',
      ...LOG_ERRORS,
      ...(request.model === null ? [] : [`--model=${request.model}`]),
      ...(request.resume === null ? [] : [`--session=${request.resume}`]),
    ];
    if (request.writable === 'project') return { argv: [...argv, '--auto'] };
    return { argv, env: { OPENCODE_PERMISSION: JSON.stringify(rulesFor(request)) } };
  },
  listen: () => read,
  retryIn: (line) => /message="stream error".* small=false .*error\.error="(.*)"/.exec(line)?.[1] ?? null,
};
