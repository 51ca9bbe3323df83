import type { Command } from 'commander';
import { addCommand } from '../../command.js';
import { addFolderCommands } from './folder.js';
import { addSupervisorCommands } from './supervisor.js';

export function addRun(program: Command): void {
  const run = addCommand(program, 'run', 'keep a long job in a folder, and have an agent work through it unattended');
  addFolderCommands(run);
  addSupervisorCommands(run);
}
