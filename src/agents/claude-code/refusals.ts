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
/** From this patch on, the output of a command that failed starts with its exit code. */
const FIRST_WITH_EXIT_CODE = 30;
/** What the program itself writes outside `<tool_use_error>`. `Error` alone stands for no output. */
const OWN_ERROR =
  /^(Error$|Exit code \d|E[A-Z]{3,}: |spawn \S+ E[A-Z]+|File has been unexpectedly modified\.|Cannot edit file: |[^\n]+\. Failed to apply edit\.$)/;
const OTHERS_THAT_ASK = /^(mcp__|Web(Fetch|Search)$)/;
const MOST_TYPED_LINES = 3;

/**
 * An error that is, or may be, the reason that someone typed on refusing the call. Outside the terminal, these versions
 * record one with no words of their own. It is certain where the tool's own errors have a form that this one lacks.
 */
export type BareReason = 'certain' | 'possible' | null;

export function bareReason({ kind, name }: ToolCall, output: string, record: Fields): BareReason {
  const patch = HAS_BARE_REASONS.exec(textOf(record.version) ?? '')?.[1];
  if (patch === undefined || record.toolUseResult !== `Error: ${output}`) return null;
  if (OWN_ERROR.test(output) || isRefusal(output) || REFUSED_OR_STOPPED.test(output) || output.trim() === '')
    return null;
  if (kind === 'edit' || name === 'ExitPlanMode') return 'certain';
  if (kind === 'shell' && Number(patch) >= FIRST_WITH_EXIT_CODE) return 'certain';
  const isPrinted = /[^\P{Cc}\r\n]/u.test(output) || output.trim().split(/\n\s*/).length > MOST_TYPED_LINES;
  return (kind === 'shell' || OTHERS_THAT_ASK.test(name)) && !isPrinted ? 'possible' : null;
}

export function howItWasHalted(
  call: ToolCall,
  output: string,
  record: Fields,
  bare: BareReason,
): Pick<ResultStep, 'isDenied' | 'isStopped'> {
  if (bare) return bare === 'certain' ? { isDenied: true } : { isStopped: true };
  const { decision } = fieldsOf(record.permissionDecision);
  if (record.toolCallEnded === 'stopped_during_run') return { isStopped: true };
  if (record.toolDenialBeforeRun === true || decision === 'reject') return { isDenied: true };
  if (decision === undefined && isRefusal(output)) return { isDenied: true };
  const isHalted = 'toolDenialKind' in record || REFUSED_OR_STOPPED.test(output.trim());
  if (!isHalted) return {};
  // Older versions do not say which. The other tools take no time.
  const mayHaveRun = call.kind === 'shell' || call.kind === 'delegate' || call.name.startsWith('mcp__');
  return mayHaveRun ? { isStopped: true } : { isDenied: true };
}
