import type { Save, Trigger } from '../model/save.js';
import { ago, oneLine, shortId } from '../model/text.js';
import type { TimelineEntry } from '../project/history.js';

const OCCASIONS: Record<Trigger, string> = {
  init: 'set-up',
  'session-start': 'session start',
  prompt: 'prompt',
  'mid-turn': 'mid-turn',
  'before-destructive': 'mid-turn',
  'turn-end': 'turn end',
  'turn-failed': 'turn failed',
  interrupt: 'interrupted',
  'own-undo': 'before rewind',
  'before-compaction': 'compaction',
  'session-end': 'session end',
  checkpoint: 'checkpoint',
  run: 'run',
};

/** Lines beyond these share the last column. */
const MAX_LANES = 8;

export const TREE_HEADINGS = ['SAVE', 'SLOT', 'KIND', 'WHEN', 'BRANCH', 'FILES', 'TURN', 'ABOUT'];

function kindOf({ imported, kind, trigger }: Save): string {
  if (imported) return 'imported';
  return trigger !== null && Object.hasOwn(OCCASIONS, trigger) ? OCCASIONS[trigger] : kind;
}

export function cellsOf(save: Save): string[] {
  const { id, slot, createdAt, workspace, session, message, prompt, check } = save;
  const counts = [workspace?.changedFiles, session?.turns].map((amount) => String(amount ?? '-'));
  const tests = check ? `[tests ${check.passed ? 'pass' : 'fail'}] ` : '';
  const about = tests + oneLine(message ?? prompt ?? '', 60 - tests.length);
  return [shortId(id), slot ?? '', kindOf(save), ago(createdAt), workspace?.branch ?? '-', ...counts, about];
}

/** One row of the tree for each entry. A lane runs down from a save to the one that it follows; `*` is the head. */
export function drawTree(entries: readonly TimelineEntry[]): string[] {
  const lanes: (string | null)[] = [];
  const freeLane = (): number => {
    const free = lanes.indexOf(null);
    return free === -1 ? lanes.push(null) - 1 : free;
  };
  return entries.map(({ save: { id }, follows: [first = null, ...others], isHead }) => {
    const own = lanes.includes(id) ? lanes.indexOf(id) : freeLane();
    const cells: string[] = lanes.map((lane) => (lane === null ? ' ' : lane === id ? '┘' : '│'));
    const joined = [own, ...[...lanes.keys()].filter((lane) => lanes[lane] === id)];
    lanes[own] = first ?? id;
    for (const parent of others) {
      const lane = freeLane();
      lanes[lane] = parent;
      cells[lane] = lane < own ? '┌' : '┐';
      joined.push(lane);
    }
    for (const lane of lanes.keys()) if (lanes[lane] === id) lanes[lane] = null;
    const [left, right] = [Math.min(...joined), Math.max(...joined)];
    const crossings: Record<string, string> = { ' ': '─', '│': '┼', '┘': '┴', '┐': '┬', '┌': '┬' };
    const drawn = cells.map((cell, lane) => {
      const mark = lane === own ? (isHead ? '*' : 'o') : lane > left && lane < right ? crossings[cell] : cell;
      return `${mark}${lane >= left && lane < right ? '─' : ' '}`;
    });
    while (lanes.at(-1) === null) lanes.pop();
    const last = drawn[Math.max(own, MAX_LANES - 1)] ?? '';
    return [...drawn.slice(0, MAX_LANES - 1), last].join('').trimEnd();
  });
}
