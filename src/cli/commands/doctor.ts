import type { Command } from 'commander';
import type { DoctorResult } from '../../project/setup/doctor.js';
import { addCommand, EXIT_CODES, perform } from '../command.js';
import { printFailure } from '../format.js';
import { styled, type Terminal } from '../terminal.js';

function print(out: Terminal, { checks, lastFailure }: DoctorResult): void {
  const width = Math.max(...checks.map(({ name }) => name.length));
  const isOfSeveral = new Set(checks.flatMap(({ agent }) => agent ?? [])).size > 1;
  for (const [at, { name, agent, ok, detail }] of checks.entries()) {
    if (isOfSeveral && agent && agent !== checks[at - 1]?.agent) out.line(styled('bold', agent));
    const verdict = ok === null ? styled('yellow', '?   ') : ok ? styled('green', 'ok  ') : styled('red', 'FAIL');
    out.line(verdict, `  ${name.padEnd(width)}  ${detail}`);
  }
  if (lastFailure) printFailure(out, lastFailure);
  else out.line('No hook has reported a fault.');
}

export function addDoctor(program: Command): void {
  addCommand(program, 'doctor', 'prove that the hooks fire, and show the last failure').action(
    async (_options: unknown, command: Command) => {
      if (!(await perform(command, (project) => project.doctor(), print)).ok) process.exitCode = EXIT_CODES.failed;
    },
  );
}
