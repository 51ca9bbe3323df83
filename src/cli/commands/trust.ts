import type { Command } from 'commander';
import type { Trust } from '../../keys/trust.js';
import { QuicksaveError } from '../../model/errors.js';
import type { Project } from '../../project/project.js';
import { addCommand, perform } from '../command.js';
import type { Terminal } from '../terminal.js';

function print(out: Terminal, { required, signers }: Trust): void {
  if (signers.length === 0) out.line("No other machine's key is trusted.");
  else out.table([['TRUSTED KEY', 'NAME'], ...signers.map(({ key, name }) => [key, name ?? ''])]);
  out.line(
    required
      ? 'A save from elsewhere is refused unless a trusted key signed it.'
      : 'An unknown signer is pointed out. `quicksave trust --require` refuses its saves.',
  );
}

export function addTrust(program: Command): void {
  addCommand(program, 'trust [key]', "trust another machine's signing key, or list those that are trusted")
    .option('--name <name>', 'what to call that machine')
    .option('--remove', 'stop trusting the key')
    .option('--require', 'refuse saves that no trusted key has signed')
    .option('--no-require', 'only point out an unknown signer')
    .action(
      async (
        key: string | undefined,
        flags: { name?: string; remove?: boolean; require?: boolean },
        command: Command,
      ) => {
        if (key === undefined && (flags.remove || flags.name !== undefined))
          throw new QuicksaveError(
            'bad-argument',
            '--name and --remove need a key.',
            '`quicksave key` on that machine shows it.',
          );
        const change = async ({ keys }: Project): Promise<Trust> => {
          if (key !== undefined) await (flags.remove ? keys.distrust(key) : keys.trust(key, flags.name));
          return flags.require === undefined ? keys.trusted() : keys.requireTrust(flags.require);
        };
        await perform(command, change, print, { needsStore: false });
      },
    );
}
