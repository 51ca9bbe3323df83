import { type Command, Option } from 'commander';
import { LAYERS } from '../../model/layers.js';
import { count, formatBytes } from '../../model/text.js';
import type { PushOptions, PushResult } from '../../project/remotes/api.js';
import { addCommand, invocationOf, ownFlags, perform, repeatable } from '../command.js';
import { printContents, printWayOut, reasons, SHORT_LIST, saveName } from '../format.js';
import { styled, type Terminal } from '../terminal.js';

type Flags = Omit<PushOptions, 'save' | 'layers'> & { layers?: string; automatic?: boolean };

function print(out: Terminal, { remote, pushed, bytesSent, withheld, redactions, warnings }: PushResult): void {
  const [first, ...others] = pushed;
  if (first) {
    out.line(
      styled('green', 'Pushed '),
      styled('bold', saveName(first.save)),
      ` to ${remote}, as ${first.name} (${formatBytes(bytesSent)} sent)`,
    );
    printContents(out, first.save);
  } else out.line(`${remote} has all of this already.`);
  if (redactions > 0) out.line('  Redacted      ', `secrets in ${count(redactions, 'place')}`);
  out.list(
    'Also pushed',
    others.map(({ name }) => name),
    SHORT_LIST,
  );
  out.list('Left out (--include PATH carries a withheld file anyway)', reasons(withheld), SHORT_LIST);
  printWayOut(out, redactions, withheld);
  out.warnings(warnings);
  if (first) out.line(styled('dim', 'On the other machine, in the project: quicksave pull'));
}

export function addPush(program: Command): void {
  addCommand(
    program,
    'push [slot]',
    'send saves to a remote, without their secrets; with none named, the present and all slots',
  )
    .option('--remote <name>', 'the remote (default: the first)')
    .option('--layers <list>', `send only some of ${LAYERS.join(',')}`)
    .option('--full', 'send the whole git history, so that the save loads into an empty folder')
    .option('--include <path>', 'send a file that would be withheld or ignored (repeatable)', repeatable)
    .option('--include-commits', 'send commits that you have not pushed even if they hold secrets')
    .option('--not-secret <value>', 'from now on, do not take this value for a secret (repeatable)', repeatable)
    .option('--user-memory', 'also send the memories that you have for all your projects')
    .option('--resend', 'send everything again, to mend a remote that is damaged or was rolled back')
    .addOption(new Option('--automatic').hideHelp())
    .action(async (save: string | undefined, { layers, automatic, ...options }: Flags, command: Command) => {
      if (automatic)
        await (await import('../../project/remotes/auto-push.js')).pushAutomatically(invocationOf(command).folder);
      else
        await perform(
          command,
          (project) => project.push({ ...ownFlags(options), save, layers: layers?.split(',') }),
          print,
        );
    });
}
