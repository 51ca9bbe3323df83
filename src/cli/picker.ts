import { isCancel, select } from '@clack/prompts';
import type { TimelineEntry } from '../project/history.js';
import { aligned, inert } from './terminal.js';
import { cellsOf, drawTree } from './tree.js';

const MOST_OFFERED = 500;
/** What the prompt draws to the left of each choice. */
const MARGIN = 8;

/** The id of the save that the user picks, or null if they back out. */
export async function pickSave(timeline: readonly TimelineEntry[]): Promise<string | null> {
  const entries = timeline.slice(0, MOST_OFFERED);
  const tree = drawTree(entries);
  const rows = aligned(
    entries.map(({ save }, index) => {
      const [id = '', slot = '', kind = '', when = '', , , turn = '', about = ''] = cellsOf(save);
      return [tree[index] ?? '', id, kind, when, turn === '-' ? '' : `turn ${turn}`, `${slot && `(${slot}) `}${about}`];
    }),
  );
  const width = (process.stderr.columns || 80) - MARGIN;
  const choice = await select({
    message: 'Load which save? What is here now is saved first.',
    options: entries.map(({ save }, index) => ({
      value: save.id,
      label: [...inert(rows[index] ?? '')].slice(0, width).join(''),
    })),
    initialValue: entries.find(({ isHead }) => isHead)?.save.id,
    maxItems: 15,
    output: process.stderr,
  });
  return isCancel(choice) ? null : choice;
}
