// Claude Code's own tools that act on a service. They are judged as MCP tools are, by the verb of what they do.
import type { CallStart } from '../../model/hook.js';
import { type Fields, listOf, textOf } from '../records.js';

/** Each tool, with what it does where its input does not say. */
export const SERVICE_TOOLS = new Map([
  ['Artifact', 'publish'],
  ['ArtifactComments', ''],
  ['ArtifactData', ''],
  ['ClaudeDesign', ''],
  ['DesignSync', ''],
  ['Projects', ''],
  ['PushNotification', 'send'],
  ['RemoteTrigger', ''],
  ['SendUserFile', 'send'],
  ['ShareOnboardingGuide', 'share'],
]);

export function serviceUse(server: string, input: Fields): CallStart['use'] {
  const usual = SERVICE_TOOLS.get(server);
  if (usual === undefined) return null;
  const action = textOf(input.action ?? input.method ?? input.operation) ?? usual;
  const named = [input.file_path, input.local_path, ...listOf(input.file_paths), ...listOf(input.files)];
  if (server === 'ShareOnboardingGuide') named.push('ONBOARDING.md');
  const files = named.filter((path) => typeof path === 'string');
  // Among MCP tools, `run` is as often a query.
  return { type: 'mcp', server, tool: action === 'run' ? 'start_run' : action, input, files };
}

/** These two tell of a failure in a result that counts as a success. */
export function hasServiceFailed(tool: unknown, { status, disabledReason, pushSent, localSent }: Fields): boolean {
  if (tool === 'RemoteTrigger') return Number(status) >= 400;
  return tool === 'PushNotification' && disabledReason !== undefined && !pushSent && !localSent;
}
