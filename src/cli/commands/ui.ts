import type { Command } from 'commander';
import { addCommand, invocationOf, printJson } from '../command.js';
import { parsePort } from '../parse.js';
import { styled, Terminal } from '../terminal.js';

export function addUi(program: Command): void {
  addCommand(program, 'ui', 'browse, compare and load saves in your browser')
    .option('--port <port>', 'listen on this loopback port (default: any that is free)', parsePort)
    .option('--no-open', 'only print the address')
    .action(async ({ port = 0, open }: { port?: number; open: boolean }, command: Command) => {
      const { folder, json } = invocationOf(command);
      const errors = new Terminal(process.stderr);
      const server = await (await import('../../ui/server.js')).serveUi(folder, port, (text) =>
        errors.warnings([text]),
      );
      if (json) printJson(server);
      else new Terminal(process.stdout).line(server.url);
      errors.line(
        styled('dim', 'Keep that address to yourself: it can read and load your saves. Ctrl-C stops the server.'),
      );
      if (!open) return;
      const opening = (await import('open')).default(server.url);
      await opening.catch(() => errors.warnings(['No browser could be started. Open the address in yours.']));
    });
}
