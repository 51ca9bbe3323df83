import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import HOLD_TO_FOLDERS from '../../../plugin/modules/pi-folders.mjs';
import type { Headless, Heard, Permissions } from '../../model/headless.js';
import { type Fields, fieldsOf, listOf, textOf, textsOf } from '../records.js';

const READING_TOOLS = 'read,grep,find,ls';

function gapsOf({ writable }: Permissions): string[] {
  if (writable === 'project') return ['pi has no sandbox, so it can write outside the project and reach the network.'];
  return ['pi can run no commands, and so has no way to read the web. It keeps the tools of your MCP servers.'];
}

function permissionArguments({ writable }: Permissions, scratch: string): string[] {
  if (writable === 'project') return [];
  if (writable === 'nothing') return ['--tools', READING_TOOLS];
  const extension = join(scratch, 'folders.js');
  writeFileSync(extension, HOLD_TO_FOLDERS);
  return ['--tools', `${READING_TOOLS},write,edit`, '--extension', extension];
}

/** It exits 0 even where the API refused. */
function read(event: Fields): Heard {
  if (event.type === 'session') return { session: String(event.id) };
  const { role, content, stopReason, errorMessage } = fieldsOf(event.message);
  if (event.type !== 'message_end' || role !== 'assistant') return {};
  const reply = textsOf(listOf(content).map(fieldsOf)).join('\n');
  const hasFailed = stopReason === 'error' || stopReason === 'aborted';
  return {
    trouble: hasFailed ? { message: textOf(errorMessage) ?? `The request ended as ${stopReason}.` } : null,
    isFinished: stopReason !== 'toolUse',
    ...(reply && { reply }),
  };
}

export const piHeadless: Headless = {
  traits: (permissions) => ({
    cost: 'reported',
    isConfined: permissions.writable !== 'project',
    gaps: gapsOf(permissions),
  }),
  launch: (request, scratch) => ({
    argv: [
      ...['pi', '--mode', 'json'],
      ...permissionArguments(request, scratch),
      ...(request.model === null ? [] : ['--model', request.model]),
      ...(request.resume === null ? [] : ['--session', request.resume]),
      '-p',
    ],
    env: { QUICKSAVE_RUN_FOLDERS: JSON.stringify(fieldsOf(request.writable).folders ?? []) },
  }),
  listen: () => read,
};
