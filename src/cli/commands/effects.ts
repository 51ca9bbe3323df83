import { Argument, type Command } from 'commander';
import type { Effect } from '../../model/effect.js';
import { ago, oneLine, shortId } from '../../model/text.js';
import { addCommand, perform } from '../command.js';
import { andMore, styled, type Terminal } from '../terminal.js';

const NEWEST_SHOWN = 40;

function printList(out: Terminal, effects: Effect[]): void {
  const shown = effects.filter(({ state }, index) => index < NEWEST_SHOWN || state === 'in-doubt');
  const rows = shown.map(({ id, state, kind, startedAt, command, result }) => [
    ...[shortId(id), state, kind, ago(startedAt)],
    ...[oneLine(command, 70), oneLine(result ?? '', 40)],
  ]);
  if (rows.length === 0) out.line('Nothing has been done to the outside world yet.');
  else out.table([['EFFECT', 'STATE', 'KIND', 'WHEN', 'COMMAND', 'RESULT'], ...rows]);
  if (shown.length < effects.length) out.line(andMore(effects.length - shown.length, 'older'));
  if (shown.some(({ state }) => state === 'in-doubt'))
    out.line(
      styled('dim', 'Once you know how one in doubt came out, run `quicksave effects resolve ID done` or `… failed`.'),
    );
}

function printChange(said: string): (out: Terminal, effects: Effect[]) => void {
  return (out, effects) => {
    for (const { id, command } of effects) out.line(`Effect ${shortId(id)} ${said}: ${oneLine(command, 100)}`);
  };
}

export function addEffects(program: Command): void {
  const effects = addCommand(program, 'effects', 'list what was done to the outside world, or settle one effect');
  const list = async (_options: unknown, command: Command): Promise<void> => {
    await perform(command, (project) => project.effects.list(), printList);
  };
  effects.action(list);
  addCommand(effects, 'list', 'list the effects, newest first').action(list);
  addCommand(effects, 'resolve <id>', 'say how an effect in doubt came out')
    .addArgument(new Argument('[state]', 'whether it took effect').choices(['done', 'failed']).default('done'))
    .action(async (id: string, state: 'done' | 'failed', _options: unknown, command: Command) => {
      await perform(
        command,
        async (project) => [await project.effects.resolve(id, state)],
        printChange(`is recorded as ${state}`),
      );
    });
  addCommand(effects, 'allow <id>', 'let an effect be repeated without a question').action(
    async (id: string, _options: unknown, command: Command) => {
      await perform(command, async (project) => [await project.effects.allow(id)], printChange('may now be repeated'));
    },
  );
}
