// The tree of commands. Help, completion and the tests of the docs all read it.
import type { Command } from 'commander';
import { withCommonOptions } from './command.js';
import { addBrief } from './commands/brief.js';
import { addCompletion } from './commands/completion.js';
import { addDiff } from './commands/diff.js';
import { addDoctor } from './commands/doctor.js';
import { addEffects } from './commands/effects.js';
import { addExport } from './commands/export.js';
import { addGc } from './commands/gc.js';
import { addHelp } from './commands/help.js';
import { addInit } from './commands/init.js';
import { addKey } from './commands/key.js';
import { addList } from './commands/list.js';
import { addLoad } from './commands/load.js';
import { addMcp } from './commands/mcp.js';
import { addMemory } from './commands/memory/memory.js';
import { addOnce } from './commands/once.js';
import { addPlan } from './commands/plan.js';
import { addPull } from './commands/pull.js';
import { addPush } from './commands/push.js';
import { addQueue } from './commands/queue.js';
import { addRelay } from './commands/relay.js';
import { addRemote } from './commands/remote.js';
import { addReport } from './commands/report.js';
import { addRm } from './commands/rm.js';
import { addRun } from './commands/run/run.js';
import { addSave } from './commands/save.js';
import { addSearch } from './commands/search.js';
import { addSessions } from './commands/sessions.js';
import { addShow } from './commands/show.js';
import { addStatus } from './commands/status.js';
import { addTrust } from './commands/trust.js';
import { addUi } from './commands/ui.js';
import { addUndo } from './commands/undo.js';
import { addUninstall } from './commands/uninstall.js';
import { addVerify } from './commands/verify.js';
import { GuidingCommand } from './guiding-command.js';

const GROUPS: Record<string, ((program: Command) => void)[]> = {
  'Save and go back:': [addInit, addStatus, addSave, addList, addLoad, addUndo],
  'Look into saves:': [addShow, addDiff, addUi, addReport, addBrief, addSearch, addSessions],
  'Move to another machine:': [addRemote, addPush, addPull, addExport, addKey, addTrust],
  'Equip the agent:': [addMemory, addPlan, addEffects, addOnce, addMcp],
  'Work unattended:': [addRun, addQueue],
  'Upkeep:': [addDoctor, addVerify, addRm, addGc, addUninstall, addCompletion, addHelp, addRelay],
};

export function buildProgram(version: string): Command {
  const program = withCommonOptions(new GuidingCommand('quicksave'))
    .description('Save states for coding agents: the files and the conversation, together.')
    .version(version)
    .enablePositionalOptions()
    .exitOverride();
  for (const [heading, commands] of Object.entries(GROUPS)) {
    program.commandsGroup(heading);
    for (const add of commands) add(program);
  }
  return program;
}
