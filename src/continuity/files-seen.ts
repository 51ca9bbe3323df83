// The files that a conversation's calls have touched.
import { posix } from 'node:path';
import type { ToolCall, Turn } from '../model/turn.js';
import { commandOf } from '../sessions/checks.js';
import type { Conversation } from '../sessions/conversation.js';
import { filesOf, readShell } from '../shell/read-shell.js';

/** Parsing takes time, and older commands would find no room. Those that may write are followed further back. */
const RECENT_COMMANDS = { any: 300, writing: 300 };
const MAX_PATH_LENGTH = 300;
const MAY_WRITE =
  /[^2&=-]>|\s-[a-z]*[iw]\b|--(write|fix|in-place)|\b(tee|touch|cp|mv|rm|black|isort|rustfmt|ruff|python[\d.]*|node)\s/;
/** Where agents put output that was too long to show. */
const SPILLED = /\/(tool-results|tool-outputs?)\/|\/tasks\/[\w-]+\.output$|\/pi-(bash|output)-\w+\.log$/;
const TEMPORARY = /^(\/private)?\/(tmp|var\/folders)\//;
const ABSOLUTE = /^([/~]|\w:\/)/;

type Work = Pick<Conversation, 'roots' | 'subfolder'> & { turns: readonly Pick<Turn, 'toolCalls' | 'files'>[] };

export interface Touch {
  path: string;
  how: 'read' | 'edited' | 'removed';
}

/** The latest first. A command that failed may have stopped short, unless it got as far as its tests. */
export function touchesOf(call: ToolCall): Touch[] {
  const command = commandOf(call);
  if (call.kind !== 'shell' || call.denied || call.status === 'open') return [];
  if (call.status === 'failed' && !(MAY_WRITE.test(command) && readShell(command).check)) return [];
  const { edits, named } = filesOf(command);
  return [
    ...edits.reverse().map(({ path, isRemoved }): Touch => ({ path, how: isRemoved ? 'removed' : 'edited' })),
    ...named.map((path): Touch => ({ path, how: 'read' })),
  ];
}

/** Gives a path as the project names it, or in full if it lies outside. */
export function namerOf({ roots, subfolder }: Work): (path: string, folder?: string) => string {
  const slashed = (path: string): string => path.replaceAll('\\', '/');
  const tops = roots.map((root) => `${slashed(root)}/`);
  return (path, folder = '.') => {
    const start = posix.join(tops[0] ?? '', subfolder);
    const whole = [folder, path].map(slashed).reduce((from, to) => (ABSOLUTE.test(to) ? to : `${from}/${to}`), start);
    const plain = posix.normalize(whole);
    const top = tops.find((root) => plain.startsWith(root));
    return top === undefined ? (ABSOLUTE.test(slashed(path)) ? path : plain) : plain.slice(top.length);
  };
}

/** The latest first. */
function* touchesIn(conversation: Work): Generator<Touch> {
  const nameOf = namerOf(conversation);
  const commands = { any: 0, writing: 0 };
  const parsed = new Set<string>();
  for (const { toolCalls, files } of conversation.turns.toReversed()) {
    for (const call of toolCalls.toReversed()) {
      const [{ kind, status, folder }, target] = [call, commandOf(call)];
      if (kind === 'edit' && target) yield { path: nameOf(target), how: status === 'done' ? 'edited' : 'read' };
      if (kind === 'read' && target && status !== 'failed') yield { path: nameOf(target), how: 'read' };
      const run = `${status} ${folder} ${target}`;
      // An earlier run of the same command adds nothing.
      if (kind !== 'shell' || parsed.has(run)) continue;
      parsed.add(run);
      if (
        ++commands.any <= RECENT_COMMANDS.any ||
        (MAY_WRITE.test(target) && ++commands.writing <= RECENT_COMMANDS.writing)
      )
        for (const { path, how } of touchesOf(call)) yield { path: nameOf(path, folder), how };
    }
    // A patch is aimed at only the first of its files.
    for (const path of files.toReversed()) yield { path: nameOf(path), how: 'edited' };
  }
}

/** Each list has the latest touched first, and what is temporary or was only removed last. `removed` are among the `edited`. */
export function filesSeen(conversation: Work): { edited: string[]; read: string[]; removed: Set<string> } {
  const states = new Map<string, Touch['how']>();
  const written = new Set<string>();
  for (const { path, how } of touchesIn(conversation)) {
    if ((states.get(path) ?? 'read') === 'read') states.set(path, how);
    if (how === 'edited') written.add(path);
  }
  const paths = [...states.keys()].filter((path) => path !== '' && path.length <= MAX_PATH_LENGTH);
  const isSpilled = (path: string): boolean => ABSOLUTE.test(path) && SPILLED.test(path);
  const rank = (path: string): number =>
    Number(states.get(path) === 'removed' && !written.has(path)) + 2 * Number(TEMPORARY.test(path));
  const listed = paths
    .filter((path) => !isSpilled(path) && !(TEMPORARY.test(path) && states.get(path) === 'removed'))
    .sort((a, b) => rank(a) - rank(b));
  return {
    edited: listed.filter((path) => states.get(path) !== 'read'),
    read: listed.filter((path) => states.get(path) === 'read'),
    removed: new Set(listed.filter((path) => states.get(path) === 'removed')),
  };
}
