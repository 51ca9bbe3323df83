import { ownsRefusal, stateAfter } from '../../effects/outcome.js';
import type { Effect, EffectState } from '../../model/effect.js';
import type { Plan } from '../../model/plan.js';
import { wordsOf } from '../../model/text.js';
import { commandOf, STILL_RUNNING } from '../../sessions/checks.js';
import type { Conversation } from '../../sessions/conversation.js';
import { mayMatch, mayMatter } from '../../shell/may-matter.js';
import { readPowerShell, readShell } from '../../shell/read-shell.js';
import { COMMAND_LENGTH, commandLine, effectLine } from '../effect-line.js';
import { inert, listOf } from '../layout.js';
import { isAlreadyTold, isCleanSlate, type Provider } from '../situation.js';

const RECENT_COMMANDS = 200;
const ID_LENGTH = 200;

/** Newest first, and repeats of the same thing once. */
function linesOf(effects: readonly Effect[]): string[] {
  const times = new Map<string, { effect: Effect; count: number }>();
  for (const effect of effects.toReversed()) {
    const seen = times.get(effect.fingerprint) ?? { effect, count: 0 };
    times.set(effect.fingerprint, { ...seen, count: seen.count + 1 });
  }
  return Array.from(
    times.values(),
    ({ effect, count }) => `- ${effectLine(effect)}${count > 1 ? ` (${count} times)` : ''}`,
  );
}

function group(lead: string, lines: readonly string[]): string[] {
  return lines.map((line, index) => (index === 0 ? `${lead}\n${line}` : line));
}

const isPowerShell = ({ name }: { name: string }): boolean => name.toLowerCase() === 'powershell';

/** What the transcript shows and the ledger lacks, as from before `init`. Newest first. */
function unrecorded(
  { turns }: Conversation,
  recorded: readonly Effect[],
  plan: Plan,
): Record<EffectState, Set<string>> {
  const known = new Set(recorded.map(({ command }) => wordsOf(command, COMMAND_LENGTH)));
  const calls = turns
    .flatMap(({ toolCalls }) => toolCalls)
    .filter(
      (call) =>
        call.kind === 'shell' &&
        call.status === 'done' &&
        (isPowerShell(call) || mayMatter(commandOf(call)) || mayMatch(commandOf(call), plan.effects)),
    );
  const lines = { done: new Set<string>(), 'in-doubt': new Set<string>(), failed: new Set<string>() };
  for (const call of calls.slice(-RECENT_COMMANDS).reverse()) {
    const [command, output] = [commandOf(call), call.output ?? ''];
    const outcome = STILL_RUNNING.test(output) ? 'running' : 'succeeded';
    for (const action of (isPowerShell(call) ? readPowerShell : readShell)(command, plan).actions) {
      if (known.has(wordsOf(action.command, COMMAND_LENGTH))) continue;
      const state = stateAfter({ outcome, exitCode: null, output }, action, ownsRefusal(action, command));
      lines[state].add(inert(`- ${state === 'in-doubt' ? 'IN DOUBT' : state}: ${commandLine(action)}`));
    }
  }
  return lines;
}

export const effectsSection: Provider = ({ effects: { own, abandoned, inDoubt }, occasion, conversation, plan }) => {
  const isNews = (effect: Effect): boolean => !isAlreadyTold(effectLine(effect), { occasion, conversation });
  const done = (effects: Effect[]): Effect[] => effects.filter((effect) => effect.state === 'done' && isNews(effect));
  const leftBehind = new Set(abandoned.map(({ id }) => id));
  const isOwnHidden = conversation && occasion !== 'resume' && !isCleanSlate(occasion);
  const more = isOwnHidden ? unrecorded(conversation, [...own, ...abandoned], plan) : null;
  const ownLines = more ? [...linesOf(done(own).filter(({ id }) => !leftBehind.has(id))), ...more.done] : [];
  const doubtLines = [...linesOf(inDoubt.filter(isNews)), ...(more?.['in-doubt'] ?? [])];
  const made = isOwnHidden
    ? [...conversation.turns, ...conversation.takenBack].flatMap(({ created }) => created ?? [])
    : [];
  const ids = [...new Set(made.reverse())].map((id) => inert(`- ${wordsOf(id, ID_LENGTH)}`));
  return listOf([
    ...group('These may or may not have happened. Find out before you repeat one:', doubtLines),
    ...group('A load or a rewind went back to before these. They were NOT undone:', linesOf(done(abandoned))),
    ...group('These now exist, so do not create them again:', ids),
    ...group('These are done, so do not repeat them unasked:', ownLines),
  ]);
};
