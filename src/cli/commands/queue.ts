import { text } from 'node:stream/consumers';
import type { Command } from 'commander';
import type { QueueItem } from '../../model/queue.js';
import { ago, oneLine, shortId } from '../../model/text.js';
import type { QueueAddOptions } from '../../project/runs/api.js';
import { addCommand, ownFlags, perform } from '../command.js';
import { parseNumber } from '../parse.js';
import { andMore, type Terminal } from '../terminal.js';

const DONE_SHOWN = 10;

function printList(out: Terminal, items: QueueItem[]): void {
  const hidden = new Set(items.filter(({ state }) => state === 'done').slice(0, -DONE_SHOWN));
  const rows = items
    .filter((item) => !hidden.has(item))
    .map(({ id, state, priority, attempts, addedAt, run, prompt }) => [
      shortId(id),
      state,
      String(priority),
      String(attempts),
      ago(addedAt),
      run ?? '-',
      oneLine(prompt, 70),
    ]);
  if (rows.length === 0)
    out.line('The queue is empty. `quicksave queue add PROMPT` adds work for `quicksave run start`.');
  else out.table([['ITEM', 'STATE', 'PRIORITY', 'ATTEMPTS', 'ADDED', 'RUN', 'PROMPT'], ...rows]);
  if (hidden.size > 0) out.line(andMore(hidden.size, 'more that are done'));
}

export function addQueue(program: Command): void {
  const queue = addCommand(program, 'queue', 'add, list or remove work for unattended runs');
  const list = async (_options: unknown, command: Command): Promise<void> => {
    await perform(command, (project) => project.queue.list(), printList);
  };
  queue.action(list);
  addCommand(queue, 'add <prompt>', 'add an item; "-" reads it from standard input')
    .option('--run <dir>', 'the run that it is for (default: whichever is started in this worktree)')
    .option('--priority <n>', "higher goes first (default 0, after the run's own items)", parseNumber)
    .option('--key <key>', 'adding the same key again adds nothing')
    .option('--max-attempts <n>', 'give up after so many failures (default 5)', parseNumber)
    .action(async (given: string, options: QueueAddOptions, command: Command) => {
      const prompt = given === '-' ? await text(process.stdin) : given;
      await perform(
        command,
        (project) => project.queue.add(prompt, ownFlags(options)),
        (out, { id, isNew, state }) =>
          out.line(isNew ? `Added item ${shortId(id)}.` : `Item ${shortId(id)} already has that key, and is ${state}.`),
      );
    });
  addCommand(queue, 'list', 'list the items, oldest first').action(list);
  addCommand(queue, 'rm <id>', 'take an item out, by its id or key').action(
    async (id: string, _options: unknown, command: Command) => {
      await perform(
        command,
        (project) => project.queue.rm(id),
        (out, item) => out.line(`Removed item ${shortId(item.id)}: ${oneLine(item.prompt, 70)}`),
      );
    },
  );
}
