import type { Command } from 'commander';
import { addCommand } from '../../command.js';
import { addFolderCommands } from './folder.js';

export function addRun(program: Command): void {
  const run = addCommand(program, 'run', 'keep a long job in a folder, so that it can be resumed');
  addFolderCommands(run);
}
