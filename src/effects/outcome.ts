import type { EffectKind, OutsideAction } from '../model/action.js';
import type { EffectState } from '../model/effect.js';
import type { CallEnd } from '../model/hook.js';
import type { PushTrace } from './push.js';

type Ending = Pick<CallEnd, 'outcome' | 'exitCode' | 'output'>;

/** `timeout` exits with the first, and a shell reports a signal as more than the second. */
const [TIMED_OUT, SIGNALLED] = [124, 128];
const MAX_SIGNAL = 64;

/** Agents often pipe a command through `tail`, which hides its exit code. So these say how a program is named, and how it gives up. */
const REFUSALS: Partial<Record<EffectKind, { program: RegExp; words: RegExp }>> = {
  push: {
    program: /\b(push|pull|fetch|clone|ls-remote)\b/g,
    words:
      /^error: failed to push|^fatal: (Could not read from remote|unable to access|Authentication failed|could not read Username|The current branch .* has no upstream)/m,
  },
  http: { program: /\bcurl\b/g, words: /^curl: \((3|6|7|35|60)\) /m },
  publish: { program: /\bnp[mx]\b/g, words: /^npm (ERR!|error) code /m },
};

/** It did not start, did not get through, or was turned away. */
const NOT_SENT = [
  /^(ModuleNotFound|Import|Indentation|FileNotFound)Error|^SyntaxError(?!.*JSON)|Cannot find (module|package)|: (command )?not found$|^usage:/im,
  /Connection refused|ECONNREFUSED|ENOTFOUND|EAI_AGAIN|Name or service not known|failure in name resolution/,
  /\b(HTTP Error|status code|returned error:) 4\d\d\b|\b4\d\d Client Error/,
  ...Object.values(REFUSALS).map(({ words }) => words),
];

const showsNothingSent = (output: string): boolean => NOT_SENT.some((words) => words.test(output));

/** Whether a refusal in the call's output can only be this action's, and of all of it. */
export function ownsRefusal({ kind, ifCallFails }: OutsideAction, wholeCommand: string): boolean {
  const program = REFUSALS[kind]?.program;
  const isOneTry = ifCallFails !== 'in-doubt' && !/--retry|\b(for|while|until|xargs)\b/.test(wholeCommand);
  return program !== undefined && isOneTry && wholeCommand.match(program)?.length === 1;
}

/** A push of several refs can fail for one and succeed for the rest. */
function mayBePartial({ push }: OutsideAction, output: string): boolean {
  return push !== undefined && push.refspecs.length + 2 * push.modes.length > 1 && /failed to push/.test(output);
}

/** Whether an exit code says that the program was stopped, which may have been after it had acted. */
export const wasStopped = (code: number): boolean =>
  code === TIMED_OUT || (code > SIGNALLED && code <= SIGNALLED + MAX_SIGNAL);

export function stateAfter(
  { outcome, exitCode, output }: Ending,
  action: OutsideAction,
  isRefusalItsOwn: boolean,
): EffectState {
  if (outcome === 'not-run') return 'failed';
  const code = exitCode ?? 1;
  if (outcome !== 'succeeded' && (outcome !== 'failed' || wasStopped(code) || action.doubtfulExitCodes.includes(code)))
    return 'in-doubt';
  if (mayBePartial(action, output)) return 'in-doubt';
  if (isRefusalItsOwn && REFUSALS[action.kind]?.words.test(output)) return 'failed';
  if (outcome !== 'succeeded') return action.isCode && !showsNothingSent(output) ? 'in-doubt' : action.ifCallFails;
  return action.ifCallSucceeds === 'in-doubt' ? 'in-doubt' : 'done';
}

/** Git's words for a push that reached the remote, and for one that lost it midway. */
const [REACHED, CUT_OFF] = [
  /^(Everything up-to-date|To \S+$)/m,
  /hung up unexpectedly|unexpected disconnect|RPC failed/,
];

/** Whether the exit code leaves open if a push went through. */
export function isUnproven(state: EffectState, { ifCallSucceeds }: OutsideAction): boolean {
  return state === 'in-doubt' || (state === 'done' && ifCallSucceeds === 'ran');
}

/** Settles such a push by what the repository shows. */
export function stateByTrace(
  state: EffectState,
  trace: PushTrace | null,
  { outcome, exitCode, output }: Ending,
  action: OutsideAction,
): EffectState {
  if (trace === 'sent') return 'done';
  // The remote may have taken a push whose answer git never recorded.
  const mayBeUnrecorded =
    outcome === 'unknown' || wasStopped(exitCode ?? 0) || action.isDetached || CUT_OFF.test(output);
  if (trace === null || mayBeUnrecorded) return state;
  if (trace === 'current') return state === 'done' || REACHED.test(output) ? 'done' : 'failed';
  return REACHED.test(output) && !/failed to push/.test(output) ? state : 'failed';
}
