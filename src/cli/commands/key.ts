import type { Command } from 'commander';
import { shellCommand } from '../../model/text.js';
import type { MachineKeys } from '../../project/keys.js';
import { addCommand, perform } from '../command.js';
import { styled, type Terminal } from '../terminal.js';

function print(out: Terminal, { machine, signingKey, recipient, identityFile }: MachineKeys): void {
  out.line(styled('bold', machine), "'s public keys, which are safe to share");
  out.line('  Signs as      ', signingKey);
  out.line('  Encrypt to    ', recipient);
  out.line(
    styled(
      'dim',
      `To trust its saves on another machine: ${shellCommand('quicksave', 'trust', signingKey, '--name', machine)}`,
    ),
  );
  out.line(styled('dim', `What is encrypted to it opens only with ${identityFile}, so back that up.`));
}

export function addKey(program: Command): void {
  addCommand(program, 'key', "show this machine's public keys, for signing and for encryption").action(
    async (_options: unknown, command: Command) => {
      await perform(command, (project) => project.keys.own(), print, { needsStore: false });
    },
  );
}
