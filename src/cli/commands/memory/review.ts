import type { Command } from 'commander';
import type { Proposal } from '../../../memory/mining/proposal.js';
import type { Memory } from '../../../model/memory.js';
import { count, shortId } from '../../../model/text.js';
import type { Project } from '../../../project/project.js';
import { addCommand, invocationOf, perform } from '../../command.js';
import { canAsk, styled, Terminal } from '../../terminal.js';
import { nameOf } from './print.js';

interface Verdicts {
  accept?: string[];
  dismiss?: string[];
}

function printProposal(out: Terminal, { id, type, body, evidence }: Proposal): void {
  out.line(styled('cyan', shortId(id)), styled('dim', `  ${type}  `), styled('bold', body));
  for (const { session, turn, text } of evidence)
    out.line('  ', styled('dim', `session ${shortId(session.id)}, turn ${turn}: `), text);
}

function printProposals(out: Terminal, proposals: Proposal[]): void {
  for (const proposal of proposals) printProposal(out, proposal);
  if (proposals.length === 0) out.line('Past sessions suggest nothing new.');
  else
    out.line(
      styled('dim', 'None is recalled until you accept it: quicksave memory review --accept ID… (or --dismiss ID…)'),
    );
}

async function askAbout(proposals: Proposal[]): Promise<Verdicts> {
  const { isCancel, select } = await import('@clack/prompts');
  const verdicts: Required<Verdicts> = { accept: [], dismiss: [] };
  const options = [
    { value: 'later', label: 'Not now' },
    { value: 'accept', label: 'Remember it' },
    { value: 'dismiss', label: 'Never propose it again' },
  ] as const;
  for (const proposal of proposals) {
    printProposal(new Terminal(process.stderr), proposal);
    const answer = await select({ message: 'Remember this?', options: [...options], output: process.stderr });
    if (isCancel(answer)) break;
    if (answer !== 'later') verdicts[answer].push(proposal.id);
  }
  return verdicts;
}

async function settle(
  { memory }: Project,
  { accept = [], dismiss = [] }: Verdicts,
): Promise<{ accepted: Memory[]; dismissed: Proposal[] }> {
  return {
    accepted: accept.length > 0 ? await memory.accept(accept) : [],
    dismissed: dismiss.length > 0 ? await memory.dismiss(dismiss) : [],
  };
}

export function addReview(parent: Command): void {
  addCommand(parent, 'review', 'propose memories from past sessions, with their evidence')
    .option('--accept <id...>', 'remember these proposals')
    .option('--dismiss <id...>', 'never propose these again')
    .action(async (given: Verdicts, command: Command) => {
      const mayAsk = canAsk() && !invocationOf(command).json;
      const review = async (project: Project) => {
        if (given.accept || given.dismiss) return settle(project, given);
        const proposals = await project.memory.review();
        return mayAsk && proposals.length > 0 ? settle(project, await askAbout(proposals)) : proposals;
      };
      await perform(command, review, (out, result) => {
        if (Array.isArray(result)) return printProposals(out, result);
        for (const memory of result.accepted) out.line(styled('green', 'Remembered '), nameOf(memory));
        if (result.dismissed.length > 0) out.line(`Dismissed ${count(result.dismissed.length, 'proposal')}.`);
      });
    });
}
