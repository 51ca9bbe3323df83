import type { Command } from 'commander';
import { ago, count, formatBytes, oneLine, shellCommand, shortId } from '../../model/text.js';
import type { Recap, Status } from '../../project/status.js';
import { addCommand, perform } from '../command.js';
import { printFailure, RESUME_IN_PROGRAM, reasons, saveName } from '../format.js';
import { styled, type Terminal } from '../terminal.js';

const SHOWN = 5;
/** A failure that has passed is old news after this long. */
const RECOVERED_SHOWN_MS = 24 * 3_600_000;

const carryOn = (resume: string[]): string =>
  resume.length > 0 ? `Carry on with: ${shellCommand(...resume)}` : RESUME_IN_PROGRAM;

function printRecap(out: Terminal, { session, lastTurn }: Recap): void {
  const when = lastTurn?.endedAt ? `, ${ago(lastTurn.endedAt)}` : '';
  out.line(styled('bold', 'You were working on'), ` (${count(session.turns, 'turn')} of ${session.agent}${when})`);
  if (session.title && session.title !== oneLine(lastTurn?.prompt ?? '', 200))
    out.line('  Task       ', oneLine(session.title, 200));
  if (lastTurn?.prompt) out.line('  You asked  ', oneLine(lastTurn.prompt, 300));
  if (lastTurn?.reply) out.line('  It said    ', oneLine(lastTurn.reply, 400));
}

function nextSteps({ recap, run, inDoubt, openSessions }: Status): string[] {
  const unfinished = {
    open: 'is unfinished',
    interrupted: 'was interrupted',
    failed: 'ended in an error',
    completed: '',
  };
  const ending = unfinished[recap?.lastTurn?.status ?? 'completed'];
  const isOpen = openSessions.some(({ id }) => id === recap?.session.id);
  const runCommand = run?.resume.length ? run.resume : ['quicksave', 'run', 'status'];
  const tasks =
    recap?.openTasks.map(
      ({ subject, status }) => `${status === 'pending' ? 'To do' : 'In progress'}: ${oneLine(subject, 200)}`,
    ) ?? [];
  return [
    ...inDoubt
      .slice(-SHOWN)
      .map(
        ({ id, command }) =>
          `Find out whether \`${oneLine(command, 80)}\` took effect, then: quicksave effects resolve ${shortId(id)} done|failed`,
      ),
    ...(run ? [`The run "${oneLine(run.title, 80)}" is not complete: ${shellCommand(...runCommand)}`] : []),
    ...(recap?.check?.passed === false ? [`The last check failed: ${oneLine(recap.check.command, 200)}`] : []),
    ...(ending && !isOpen ? [`The last turn ${ending}.`] : []),
    ...tasks.slice(0, SHOWN),
    ...(tasks.length > SHOWN ? [`and ${count(tasks.length - SHOWN, 'more task')}`] : []),
    ...(recap ? [isOpen ? 'The session is still open.' : carryOn(recap.resume)] : []),
  ];
}

function print(out: Terminal, status: Status): void {
  const { recap, head, autosave, obstacles, unsavedFiles, storeBytes, lastFailure, problem } = status;
  if (recap) printRecap(out, recap);
  const steps = nextSteps(status);
  if (steps.length > 0) out.line(styled('bold', 'Next'));
  for (const step of steps) out.line('  ', step);
  out.line(styled('bold', 'Saves'));
  const none = obstacles.length > 0 ? styled('red', 'needs attention') : 'not set up here; run `quicksave init`';
  out.line('  Autosave   ', autosave.length > 0 ? `on, for ${autosave.join(', ')}` : none);
  for (const { agent, detail } of obstacles) out.line('             ', `${agent}: ${detail}`);
  const setUp = [...autosave, ...obstacles.map(({ agent }) => agent)];
  // A session that no command resumes is a program's own, and has no hooks to set up.
  if (setUp.length > 0 && recap?.resume.length && !setUp.includes(recap.session.agent))
    out.line('             ', `not for ${recap.session.agent}: run \`quicksave init --agent ${recap.session.agent}\``);
  if (problem) out.line('  ', styled('red', problem));
  else {
    const since =
      unsavedFiles === 0
        ? 'no file has changed since, ignored ones aside'
        : `${count(unsavedFiles, 'file')} changed since`;
    out.line(
      '  Latest     ',
      head ? `${saveName(head)}, ${ago(head.createdAt)}; ${since}` : `none yet in ${status.root}`,
    );
    if (storeBytes > 0) out.line('  Store      ', formatBytes(storeBytes));
    if (storeBytes > status.storeCapBytes) {
      const warning = `That is over its cap of ${formatBytes(status.storeCapBytes)}. \`quicksave gc\` frees what it can, and names what it cannot.`;
      out.line('    ', styled('red', warning));
    }
    for (const { name, pushedAt, pushError } of status.remotes) {
      out.line('  Remote     ', `${name}, ${pushedAt ? `last push ${ago(pushedAt)}` : 'no push from here yet'}`);
      if (pushError) out.line('    ', styled('red', `The automatic push failed. ${pushError}`));
    }
  }
  out.list('Left out of saves or exports', reasons(status.unprotected), SHOWN);
  if (lastFailure && Date.now() - Date.parse(lastFailure.recoveredAt ?? new Date().toISOString()) < RECOVERED_SHOWN_MS)
    printFailure(out, lastFailure);
}

export function addStatus(program: Command): void {
  addCommand(program, 'status', 'recap what you were doing and what comes next, and whether it is saved').action(
    async (_options: unknown, command: Command) => {
      await perform(command, (project) => project.status(), print);
    },
  );
}
