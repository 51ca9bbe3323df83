import type { Command } from 'commander';
import { ago, count } from '../../model/text.js';
import type { RemoteAddOptions, RemoteInfo } from '../../project/remotes/api.js';
import { addCommand, EXIT_CODES, ownFlags, perform, repeatable } from '../command.js';
import { printProblems } from '../failure.js';
import { styled, type Terminal } from '../terminal.js';

type Flags = Omit<RemoteAddOptions, 'recipients'> & { recipient?: string[]; url?: string };

function settingsOf({ encrypted, authority, autoPush }: RemoteInfo): string {
  return [encrypted ? 'encrypted' : 'NOT encrypted', authority ? 'authority' : [], autoPush ? 'automatic push' : []]
    .flat()
    .join(', ');
}

function printList(out: Terminal, remotes: RemoteInfo[]): void {
  const rows = remotes.map((one) => [one.name, one.url, settingsOf(one), one.pushedAt ? ago(one.pushedAt) : 'never']);
  if (rows.length === 0) out.line('No remotes yet. Add one with `quicksave remote add NAME URL`.');
  else out.table([['REMOTE', 'URL', 'SETTINGS', 'PUSHED'], ...rows]);
  out.warnings(
    remotes.flatMap(({ name, pushError }) => (pushError ? `The automatic push to ${name} failed. ${pushError}` : [])),
  );
}

function withSettings(command: Command): Command {
  return command
    .option(
      '--recipient <age>',
      'let this age public key open it, as `quicksave key` prints it (repeatable)',
      repeatable,
    )
    .option('--authority', 'decide `once` keys and run leases there (S3 or PostgreSQL)')
    .option('--auto-push', 'push in the background after each save');
}

function addUpkeep(remote: Command): void {
  addCommand(remote, 'prune [name]', 'delete from a remote what no head or slot needs; others may push meanwhile')
    .option(
      '--drop <name>',
      "first take off a head or slot of this project's, or another machine (repeatable)",
      repeatable,
    )
    .action(async (name: string | undefined, options: { drop?: string[] }, command: Command) => {
      await perform(
        command,
        (project) => project.remotes.prune(name, ownFlags(options)),
        (out, { remote: pruned, dropped, packsBefore, packsAfter }) => {
          out.line(styled('green', 'Pruned '), `${pruned} from ${count(packsBefore, 'pack')} to ${packsAfter}`);
          out.list('Dropped', dropped);
        },
      );
    });
  addCommand(remote, 'verify [name]', 'download and check every save on a remote').action(
    async (name: string | undefined, _options: unknown, command: Command) => {
      const { problems } = await perform(
        command,
        (project) => project.remotes.verify(name),
        (out, { remote: checked, ok, saves }) =>
          out.line(
            ok ? styled('green', 'Sound: ') : styled('red', 'Not sound: '),
            `${count(saves, 'save')} on ${checked} read back whole.`,
          ),
      );
      printProblems(problems);
      if (problems.length > 0) process.exitCode = EXIT_CODES.damaged;
    },
  );
}

export function addRemote(program: Command): void {
  const remote = addCommand(program, 'remote', 'list, add or look after the places that saves are pushed to');
  const list = async (_options: unknown, command: Command): Promise<void> => {
    await perform(command, (project) => project.remotes.list(), printList);
  };
  remote.action(list);
  withSettings(
    addCommand(remote, 'add <name> <url>', 'add a folder, git+origin, git+URL, s3://BUCKET/PREFIX or postgres://…'),
  )
    .option('--no-encrypt', 'let whoever can read the remote read the saves')
    .action(async (name: string, url: string, { recipient: recipients, ...options }: Flags, command: Command) => {
      await perform(
        command,
        (project) => project.remotes.add(name, url, { ...ownFlags(options), recipients }),
        (out, added) => {
          out.line(styled('green', 'Added '), styled('bold', added.name), `: ${added.url} (${settingsOf(added)})`);
          out.warnings(added.warnings);
        },
      );
    });
  withSettings(addCommand(remote, 'set <name>', "change a remote's settings"))
    .option('--url <url>', 'its new address, or the old one with a new password')
    .option('--no-authority', 'decide them on this machine again')
    .option('--no-auto-push', 'push only when asked')
    .action(async (name: string, { recipient: recipients, ...options }: Flags, command: Command) => {
      await perform(
        command,
        (project) => project.remotes.set(name, { ...ownFlags(options), recipients }),
        (out, changed) => {
          printList(out, [changed]);
          out.list('These can now open it', recipients ?? []);
        },
      );
    });
  addCommand(remote, 'list', 'list the remotes; the first is the default').action(list);
  addCommand(remote, 'rm <name>', 'forget a remote; its content and your saves stay').action(
    async (name: string, _options: unknown, command: Command) => {
      await perform(
        command,
        (project) => project.remotes.rm(name),
        (out, removed) => out.line(`Removed ${removed.name}. Nothing was deleted from ${removed.url}.`),
      );
    },
  );
  addUpkeep(remote);
}
