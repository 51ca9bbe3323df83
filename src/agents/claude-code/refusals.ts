// Whether a call was refused before it ran, or stopped. Claude Code tells the model of both in the same words.
import type { ResultStep } from '../../model/step.js';
import type { ToolCall } from '../../model/turn.js';
import { type Fields, fieldsOf } from '../records.js';

const REFUSAL =
  /^(Permission to use |Claude requested permissions|This (Bash )?command .{0,80}requires? approval|PreToolUse:\S+ hook error|The user doesn't want to .{0,250}(the user said|reason for the rejection):)/s;
const REFUSED_OR_STOPPED = /^(The user doesn't want to|\[Request interrupted by user)/;

export const isRefusal = (output: string): boolean => REFUSAL.test(output.trim());

export function howItWasHalted(
  call: ToolCall,
  output: string,
  record: Fields,
): Pick<ResultStep, 'isDenied' | 'isStopped'> {
  const { decision } = fieldsOf(record.permissionDecision);
  if (record.toolCallEnded === 'stopped_during_run') return { isStopped: true };
  if (record.toolDenialBeforeRun === true || decision === 'reject') return { isDenied: true };
  if (decision === undefined && isRefusal(output)) return { isDenied: true };
  if (!('toolDenialKind' in record) && !REFUSED_OR_STOPPED.test(output.trim())) return {};
  // Older versions do not say which. The other tools take no time.
  const mayHaveRun = call.kind === 'shell' || call.kind === 'delegate' || call.name.startsWith('mcp__');
  return mayHaveRun ? { isStopped: true } : { isDenied: true };
}
