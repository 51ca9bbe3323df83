import type { Command } from 'commander';
import type { InitResult } from '../../project/setup/init.js';
import { addCommand, perform, repeatable } from '../command.js';
import { reasons, SHORT_LIST, saveName } from '../format.js';
import { styled, type Terminal } from '../terminal.js';

const AGENT_FOLDER = /^\.(claude|codex|pi|gemini|opencode)\//;

function print(
  out: Terminal,
  { root, agents, isGuess, changed, launcher, approvals, save, warnings }: InitResult,
): void {
  const state = approvals.length > 0 ? 'set up' : 'on';
  out.line(
    styled('green', `Autosave ${changed.length > 0 ? 'is' : 'was already'} ${state}`),
    ` for ${agents.join(', ')} in ${root}`,
  );
  if (isGuess) out.line('No agent was found on this machine. If yours is another, name it with --agent.');
  out.list('Wrote', changed.length > 0 ? [...changed, `${launcher} (the launcher that hooks call)`] : []);
  out.line('The present is save ', styled('bold', saveName(save)), '.');
  out.list('Skipped', reasons(save.skipped.filter(({ path }) => !AGENT_FOLDER.test(path))), SHORT_LIST);
  out.warnings(warnings);
  out.list(
    'Autosave starts in these agents only once you approve it',
    approvals.map(({ agent, step }) => `${agent}: ${step}`),
  );
  out.line(
    styled(
      'dim',
      'Start your agent as usual, or restart it if it is open. `quicksave load` rewinds, and `quicksave doctor` tests the hooks.',
    ),
  );
}

export function addInit(program: Command): void {
  addCommand(program, 'init', 'turn on autosave, the resume brief and the effects guard in this project')
    .option('--agent <name>', 'set up this agent, and not all that are found (repeatable)', repeatable)
    .action(async ({ agent }: { agent?: string[] }, command: Command) => {
      await perform(command, (project) => project.init({ agents: agent }), print);
    });
}
