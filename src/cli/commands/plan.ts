import type { Command } from 'commander';
import { count } from '../../model/text.js';
import type { PlanApplyResult } from '../../project/plan/apply.js';
import type { PlanCheckOptions, PlanCheckResult } from '../../project/plan/check.js';
import type { PlanImportResult } from '../../project/plan/import.js';
import { addCommand, EXIT_CODES, invocationOf, ownFlags, perform, printJson } from '../command.js';
import { isConfirmed } from '../confirm.js';
import { LACKS_HEADING, reasons } from '../format.js';
import { canAsk, styled, Terminal } from '../terminal.js';

interface ApplyFlags {
  agent?: string;
  setup?: boolean;
  dryRun?: boolean;
}

function printCheck(out: Terminal, { file, problems, missing, warnings }: PlanCheckResult): void {
  for (const { message, hint } of problems) {
    out.line(styled('red', 'Error: '), message);
    out.line('  ', hint);
  }
  if (problems.length > 0) return;
  if (file === null)
    out.line(
      'This project has no plan, so the defaults apply. `quicksave plan import` starts one from its MCP servers.',
    );
  else out.line(`${file} is valid.`);
  if (missing.length === 0) out.line(styled('green', 'This machine lacks nothing.'));
  out.list(LACKS_HEADING, reasons(missing));
  if (missing.some(({ kind }) => kind === 'skill' || kind === 'instructions'))
    out.line(styled('dim', 'Copy those files by hand, or run `quicksave plan check --dismiss` to do without them.'));
  out.warnings(warnings);
}

function printImport(out: Terminal, result: PlanImportResult): void {
  const { file, added, kept, variables, dropped, text, backup, dryRun } = result;
  const servers = count(added.length, 'server');
  if (text === null && kept.length + dropped.length === 0) {
    out.line("Found nothing to import: your agents have no MCP server for this project, apart from Quicksave's.");
    out.line(
      `A plan is optional. To name tools or set-up commands, write ${file}; \`quicksave plan schema\` has its keys.`,
    );
  } else if (text === null) out.line(`Found nothing to add to ${file}.`);
  else if (dryRun) out.line(styled('bold', 'Dry run: '), `nothing was changed. This would add ${servers} to ${file}:`);
  else out.line(styled('green', `Added ${servers}`), ` to ${file}`);
  for (const { server, from } of added) out.line(`  ${server}, from ${from}`);
  if (dryRun && text !== null) out.list('The plan would be', text.trimEnd().split(/\r?\n/));
  out.list(
    'Already in the plan, and left as it has them',
    kept.map(({ server, from }) => `${server}, also in ${from}`),
  );
  out.list(
    'These credentials became variables. Set them where you start the agent, and read the plan for any that were missed',
    variables.map(
      ({ name, key, from }) => `${name}: the credential at ${key} in ${from === file ? (backup ?? from) : from}`,
    ),
  );
  out.list(
    'Not imported',
    dropped.map(({ from, key, reason }) => `${key} in ${from}: ${reason}`),
  );
  out.warnings(result.warnings);
  if (backup) out.line(`The Holaboss file is kept at ${backup}`);
  if (text !== null && !dryRun)
    out.line(styled('dim', "`quicksave plan apply` writes the agent's configuration from it."));
}

function printIntent(out: Terminal, { agent, file, changes, setup }: PlanApplyResult, flags: ApplyFlags): void {
  out.line(changes.length === 0 ? `${file} already agrees with the plan.` : `Changes to ${file}, for ${agent}`);
  for (const { server, action, keys, entry } of changes) {
    const details = keys.map((change) => `${change.action} ${change.key}`).join(', ');
    out.line(
      '  ',
      styled('bold', `${action} ${server}`),
      details && ` (${details})`,
      entry ? '' : ', which is not enabled',
    );
    for (const [key, value] of Object.entries(entry ?? {})) out.line(`    ${key}: ${JSON.stringify(value)}`);
  }
  out.list(
    flags.setup ? 'Set-up commands to run' : 'Set-up commands, which run only with --setup',
    setup.map(({ command }) => command),
  );
}

function printOutcome(
  out: Terminal,
  { file, written, backup, setup, missing, warnings, dryRun }: PlanApplyResult,
): void {
  if (dryRun) out.line(styled('bold', 'Dry run: '), 'nothing was changed.');
  if (written) out.line(styled('green', 'Wrote '), `${file}. Restart the agent if it is open.`);
  if (backup) out.line(`The file as it was, with any credentials in it, is kept at ${backup}`);
  for (const { command, exitCode } of setup) {
    if (exitCode === 0) out.line(styled('green', 'Ran '), command);
    else if (exitCode !== null) out.line(styled('red', 'Stopped: '), `${command} exited with ${exitCode}.`);
  }
  out.list(LACKS_HEADING, reasons(missing));
  out.warnings(warnings);
}

async function apply(flags: ApplyFlags, command: Command): Promise<void> {
  const { json } = invocationOf(command);
  let answer: boolean | undefined;
  const confirm = async (intended: PlanApplyResult): Promise<boolean> => {
    const mayAsk = canAsk() && !json;
    const out = new Terminal(json || mayAsk ? process.stderr : process.stdout);
    printIntent(out, intended, flags);
    // A server that works now stops working if its credential becomes a variable that is not set.
    if (mayAsk) out.list(LACKS_HEADING, reasons(intended.missing));
    answer = !mayAsk || (await isConfirmed('Go ahead?'));
    return answer;
  };
  const { setup } = await perform(
    command,
    (project) => project.plan.apply({ ...ownFlags(flags), confirm }),
    (out, result) => {
      if (answer === undefined) printIntent(out, result, flags);
      if (answer === false) out.line('Nothing was changed.');
      else printOutcome(out, result);
    },
  );
  if (answer === false) process.exitCode = EXIT_CODES.refused;
  else if (setup.some(({ exitCode }) => exitCode)) process.exitCode = EXIT_CODES.failed;
}

export function addPlan(program: Command): void {
  const plan = addCommand(
    program,
    'plan',
    'check, apply or import what the agent runs with (.quicksave/workspace.yaml)',
  );
  addCommand(plan, 'check', 'check the plan, and say what this machine lacks for it')
    .option('--dismiss', 'stop expecting the user-level instructions and skills that another machine had')
    .action(async (options: PlanCheckOptions, command: Command) => {
      const { ok } = await perform(command, (project) => project.plan.check(options), printCheck);
      if (!ok) process.exitCode = EXIT_CODES.failed;
    });
  addCommand(plan, 'apply', "show, then write, the agent's MCP configuration")
    .option('--agent <name>', "the agent to configure, in place of the plan's")
    .option('--setup', "also run the plan's set-up commands")
    .option('--dry-run', 'show what would change, and change nothing')
    .action(apply);
  addCommand(plan, 'import [file]', "add the project's MCP servers, or those in a file, to the plan")
    .option('--dry-run', 'show the plan that this would give, and change nothing')
    .action(async (file: string | undefined, { dryRun }: { dryRun?: boolean }, command: Command) => {
      await perform(command, (project) => project.plan.import({ file, dryRun }), printImport);
    });
  addCommand(plan, 'schema', "print the plan's JSON Schema").action(async (_options: unknown, command: Command) => {
    await perform(
      command,
      (project) => project.plan.schema(),
      (_out, schema) => printJson(schema),
    );
  });
}
