import type { Command } from 'commander';
import { addCommand, invocationOf, printJson } from '../command.js';
import { parsePort } from '../parse.js';
import { styled, Terminal } from '../terminal.js';

export function addMcp(program: Command): void {
  addCommand(program, 'mcp', 'serve saves, memory and effects to an agent over MCP (`init` sets this up)')
    .option('--http <port>', 'listen on this loopback port, in place of standard input', parsePort)
    .action(async ({ http }: { http?: number }, command: Command) => {
      const { folder, json } = invocationOf(command);
      const server = await (await import('../../mcp/main.js')).serveMcp(folder, http);
      if (server && json) printJson(server);
      else if (server) new Terminal(process.stdout).line(server.url);
      const advice = server
        ? 'Keep that address secret. The token can also go in an "Authorization: Bearer" header. Ctrl-C stops the server.'
        : 'This is an MCP server, waiting for an agent on standard input. Ctrl-C stops it.';
      if (server || process.stdin.isTTY) new Terminal(process.stderr).line(styled('dim', advice));
    });
}
