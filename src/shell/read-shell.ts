import type { OutsideAction, ShellReading } from '../model/action.js';
import { type CommandPatterns, DEFAULT_PLAN } from '../model/plan.js';
import { type Effect, within } from './call.js';
import { testRunner } from './checks.js';
import { destroyedPaths } from './destroys.js';
import { effectsOf } from './effects.js';
import { decidesExitCode, ifCallFails, ifCallSucceeds, type Step } from './flow.js';
import { readGit, refChange } from './git.js';
import { onlyRehearses } from './options.js';
import { matchingPattern, plannedEffects } from './planned.js';
import { stepsOf } from './script.js';
import { type ReadScript, scriptEffects } from './scripts.js';
import { taskFolder } from './tasks.js';
import { followWrites, textAfter } from './writes.js';

export { filesOf } from './edits.js';
export { opaqueCommandIn } from './plain-commands.js';

const SHOWN_LENGTH = 200;

const unique = (paths: string[]) => [...new Set(paths)];

const unread = (command: string): ShellReading => ({
  actions: [],
  destroys: { command: command.slice(0, SHOWN_LENGTH), paths: [] },
  check: null,
});

function actionOf(effect: Effect, step: Step): OutsideAction {
  const { call } = step;
  const { elsewhere } = call;
  return {
    ...effect,
    command: call.text,
    target: elsewhere ? `${elsewhere.name}: ${effect.target}` : effect.target,
    // Another host's folder and files cannot be looked at, so their names have to stand in for them.
    payload: elsewhere ? [effect.payload, ...(effect.files ?? [])].join('\n') : effect.payload,
    files: elsewhere ? [] : unique((effect.files ?? []).map((path) => within('.', path))),
    folder: elsewhere ? '.' : (readGit(call)?.folder ?? taskFolder(call)),
    ifCallSucceeds: ifCallSucceeds(step),
    isDetached: step.isDetached,
    ifCallFails: ifCallFails(step),
    doubtfulExitCodes: [...(effect.doubtfulExitCodes ?? []), ...(elsewhere?.mayShareFiles === false ? [255] : [])],
  };
}

function readSteps(steps: Step[], patterns: CommandPatterns, readScript?: ReadScript): ShellReading {
  const reading: ShellReading = { actions: [], destroys: null, check: null };
  const refChanges: string[] = [];
  const real = steps.filter(({ call }) => !onlyRehearses(call));
  const withWrites = followWrites(real);
  for (const [at, step] of real.entries()) {
    const { call } = step;
    const effects = call.recordsItself ? [] : effectsOf(call, refChanges);
    if (effects.length === 0 && !call.recordsItself) effects.push(...plannedEffects(call, patterns.effects));
    for (const effect of effects) reading.actions.push(withWrites(actionOf(effect, step), at));
    if (readScript && effects.length === 0 && !call.recordsItself)
      // It may have taken a branch that sends nothing.
      for (const effect of scriptEffects(call, (path) => textAfter(real.slice(0, at), path, readScript)))
        reading.actions.push(withWrites({ ...actionOf(effect, step), ifCallSucceeds: 'in-doubt' }, at));
    const change = refChange(call);
    if (change) refChanges.push(change);
    const paths = destroyedPaths(call);
    if (paths) reading.destroys ??= { command: call.text, paths: [] };
    for (const path of paths ?? []) reading.destroys?.paths.push(path);
    const runner = testRunner(call) ?? matchingPattern(call, patterns.checks);
    if (runner) reading.check = { runner, decidesExitCode: decidesExitCode(step) };
  }
  if (reading.destroys) reading.destroys.paths = unique(reading.destroys.paths);
  return reading;
}

function read(
  command: string,
  patterns: CommandPatterns,
  isPowerShell: boolean,
  readScript?: ReadScript,
): ShellReading {
  try {
    return readSteps(stepsOf(command, isPowerShell), patterns, readScript);
  } catch {
    return unread(command);
  }
}

/**
 * What a shell command is about to do, as far as its text tells. Nothing is run, and only `readScript` reads.
 * A command past the bounds in limits.ts is not read, and is taken to destroy work.
 */
export const readShell = (
  command: string,
  patterns: CommandPatterns = DEFAULT_PLAN,
  readScript?: ReadScript,
): ShellReading => read(command, patterns, false, readScript);

export const readPowerShell = (command: string, patterns: CommandPatterns = DEFAULT_PLAN): ShellReading =>
  read(command, patterns, true);
