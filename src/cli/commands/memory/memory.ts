import { text as readAll } from 'node:stream/consumers';
import type { Command } from 'commander';
import { MEMORY_EXPIRIES, MEMORY_SCOPES, MEMORY_TYPES } from '../../../model/memory.js';
import { shortId } from '../../../model/text.js';
import type { AddOptions, ImportOptions, ListOptions } from '../../../project/memory/api.js';
import { addCommand, ownFlags, perform, repeatable } from '../../command.js';
import { nameOf, printAdded, printDetails, printFound, printImported, printList } from './print.js';
import { addReview } from './review.js';

const TYPES = MEMORY_TYPES.join(', ');
const SCOPES = MEMORY_SCOPES.join(', ');

export function addMemory(program: Command): void {
  const memory = addCommand(program, 'memory', 'keep what the agent has learnt, for later sessions and other machines');
  const list = async ({ scope, type, all }: ListOptions, command: Command): Promise<void> => {
    await perform(command, (project) => project.memory.list({ scope, type, all }), printList);
  };
  memory.action(list);

  addCommand(memory, 'add <text...>', 'remember something; - reads it from standard input')
    .option('--title <title>', 'its subject; it supersedes a memory with the same title')
    .option('--type <type>', `${TYPES} (default fact)`)
    .option('--scope <scope>', `${SCOPES} (default project)`)
    .option('--file <path>', 'a file that it is about; it goes stale when that changes (repeatable)', repeatable)
    .option('--expires <when>', MEMORY_EXPIRIES.join(', '))
    .option('--supersedes <id>', 'a memory that it takes the place of')
    .action(async (words: string[], { file, ...options }: AddOptions & { file?: string[] }, command: Command) => {
      const text = words.join(' ') === '-' ? await readAll(process.stdin) : words.join(' ');
      await perform(command, (project) => project.memory.add(text, { ...ownFlags(options), files: file }), printAdded);
    });

  addCommand(memory, 'list', 'list the memories, newest first')
    .option('--scope <scope>', `only one of ${SCOPES}`)
    .option('--type <type>', `only one of ${TYPES}`)
    .option('--all', 'the superseded and forgotten too')
    .action(list);

  addCommand(memory, 'search <text...>', 'search the memories, best match first')
    .option('--limit <n>', 'the most to show (default 10)', Number)
    .option('--file <path>', "a file being worked on, from the project's top (repeatable)", repeatable)
    .option('--strict', 'show only what an agent would be told with this prompt')
    .action(
      async (
        words: string[],
        { limit, file, strict }: { limit?: number; file?: string[]; strict?: boolean },
        command: Command,
      ) => {
        await perform(
          command,
          (project) => project.memory[strict ? 'recall' : 'search'](words.join(' '), { limit, files: file }),
          printFound,
        );
      },
    );

  addCommand(memory, 'show <id>', 'show a memory, where it came from, and its history').action(
    async (id: string, _options: unknown, command: Command) => {
      await perform(command, (project) => project.memory.show(id), printDetails);
    },
  );

  const changes = [
    [
      'forget',
      'forget a memory; it stays in history',
      (id: string) => `is forgotten. \`quicksave memory restore ${id}\` brings it back.`,
    ],
    ['restore', 'bring back a forgotten or superseded memory', () => 'is back.'],
    ['confirm', 'say that a stale memory is still true', () => 'is fresh again.'],
  ] as const;
  for (const [name, description, outcome] of changes) {
    addCommand(memory, `${name} <id>`, description).action(async (id: string, _options: unknown, command: Command) => {
      await perform(
        command,
        (project) => project.memory[name](id),
        (out, changed) => out.line(`Memory ${nameOf(changed)} ${outcome(shortId(changed.id))}`),
      );
    });
  }

  addCommand(memory, 'import [folder]', "take in a folder of Markdown notes; by default, Claude Code's auto memory")
    .option('--scope <scope>', `for notes that give none: ${SCOPES} (default project)`)
    .action(async (folder: string | undefined, { scope }: ImportOptions, command: Command) => {
      await perform(command, (project) => project.memory.import(folder, { scope }), printImported);
    });
  addReview(memory);
}
