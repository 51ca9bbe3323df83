import type { Headless, Heard, Permissions } from '../../model/headless.js';
import { type Fields, fieldsOf, listOf, textOf, textsOf } from '../records.js';

function gapsOf({ writable }: Permissions): string[] {
  if (writable === 'project') return ['pi has no sandbox, so it can write outside the project and reach the network.'];
  return [
    ...(writable === 'nothing'
      ? []
      : [
          'pi cannot be held to one folder, so it gets no tool that writes or runs commands. It can only read and answer.',
        ]),
    'pi keeps the tools of your MCP servers.',
  ];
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
  traits: (permissions) => ({ cost: 'reported', gaps: gapsOf(permissions) }),
  launch: ({ resume, writable }) => ({
    argv: [
      ...['pi', '--mode', 'json'],
      ...(writable === 'project' ? [] : ['--tools', 'read,grep,find,ls']),
      ...(resume === null ? [] : ['--session', resume]),
      '-p',
    ],
  }),
  listen: () => read,
};
