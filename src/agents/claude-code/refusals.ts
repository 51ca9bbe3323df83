// Whether a call was refused before it ran, or stopped. Claude Code tells the model of both in the same words.
import type { ResultStep } from '../../model/step.js';
import type { ToolCall } from '../../model/turn.js';
import { type Fields, fieldsOf, textOf } from '../records.js';

const REFUSAL =
  /^(Permission to use |Claude requested permissions|This (Bash )?command .{0,80}requires? approval|PreToolUse:\S+ hook error|The user doesn't want to .{0,250}(the user said|reason for the rejection):)/s;
const REFUSED_OR_STOPPED = /^(The user doesn't want to|\[Request interrupted by user)/;

export const isRefusal = (output: string): boolean => REFUSAL.test(output.trim());

/** From the first extension for VS Code, to the last that is not known to put words of its own before a reason. */
const HAS_BARE_REASONS = /^2\.0\.([1-3]?\d|4[01])$/;
const SPOKEN = /\b(I|[Ww]e|[Ll]et['’]?s)\b(?![/.-]\w)|^(please|don['’]?t|i) |^([Nn]o|[Ww]ait|[Aa]ctually),/;
const PRINTED =
  /[\n\t<]|: |^\W|\b(error|fail\w*|fatal|invalid|unable|cannot|could ?n[o'’]t|not found|no such|denied|missing|required?|usage|log ?in|try again)\b/i;

/**
 * The reason that the user seems to have typed on refusing a call. These versions record one exactly as they do the output
 * of a command that failed, so only its wording tells: one line, in a person's voice and with nothing of a program's.
 */
export function bareReason({ kind }: ToolCall, output: string, record: Fields): string | null {
  const mayBeBare =
    (kind === 'shell' || kind === 'edit') &&
    HAS_BARE_REASONS.test(textOf(record.version) ?? '') &&
    record.toolUseResult === `Error: ${output}`;
  return mayBeBare && SPOKEN.test(output) && !PRINTED.test(output) ? output : null;
}

export function howItWasHalted(
  call: ToolCall,
  output: string,
  record: Fields,
): Pick<ResultStep, 'isDenied' | 'isStopped'> {
  const { decision } = fieldsOf(record.permissionDecision);
  if (record.toolCallEnded === 'stopped_during_run') return { isStopped: true };
  if (record.toolDenialBeforeRun === true || decision === 'reject') return { isDenied: true };
  if (decision === undefined && isRefusal(output)) return { isDenied: true };
  const isHalted =
    'toolDenialKind' in record || REFUSED_OR_STOPPED.test(output.trim()) || bareReason(call, output, record) !== null;
  if (!isHalted) return {};
  // Older versions do not say which. The other tools take no time.
  const mayHaveRun = call.kind === 'shell' || call.kind === 'delegate' || call.name.startsWith('mcp__');
  return mayHaveRun ? { isStopped: true } : { isDenied: true };
}
